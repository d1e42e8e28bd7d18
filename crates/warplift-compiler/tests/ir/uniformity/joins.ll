; Where a divergent branch joins, a phi of constants differs. The code after it is uniform again.
; run: uniformity
; kernel: diamond
define void @diamond(i32 %n) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %low = icmp ult i32 %thread, 16
  br i1 %low, label %then, label %join
then:
  br label %join
join:
; check: %picked: Thread, from %picked %low %thread.
  %picked = phi i32 [ 1, %then ], [ 2, %entry ]
; check: %same: Grid.
  %same = phi i32 [ %n, %then ], [ undef, %entry ]
; check: barrier in @diamond: Grid.
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
