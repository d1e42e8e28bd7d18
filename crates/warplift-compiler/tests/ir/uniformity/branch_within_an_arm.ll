; A branch whose ways all bring one value to a phi does not decide it. One that can bring another does.
; run: uniformity
; kernel: arm
define void @arm(i32 %n, ptr %out) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %is_first = icmp eq i32 %thread, 0
  %is_long = icmp ugt i32 %n, 100
  br i1 %is_long, label %long, label %join
long:
  br i1 %is_first, label %first, label %join
first:
  store i32 0, ptr %out
  br label %join
join:
; check: %same: Grid.
  %same = phi i32 [ 1, %entry ], [ 2, %long ], [ 2, %first ]
; check: %mixed: Thread, from
  %mixed = phi i32 [ 1, %entry ], [ 1, %long ], [ 2, %first ]
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #1
  br i1 %is_first, label %outer, label %end
outer:
  br i1 %is_long, label %inner, label %end
inner:
  store i32 0, ptr %out
  br label %end
end:
; check: %gated: Thread, from
  %gated = phi i32 [ 1, %join ], [ 2, %outer ], [ 2, %inner ]
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #1
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #1 = { "warplift-op"="sync_threads scope=Block aligned waits" }
