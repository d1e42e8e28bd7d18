; Threads that return or panic divide nobody, even in a loop that has no other way out.
; run: uniformity
; kernel: strided
define void @strided(i32 %n) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %fits = icmp ult i32 %thread, 256
  br i1 %fits, label %header, label %panic
header:
  %at = phi i32 [ %thread, %entry ], [ %next, %body ]
; check: %iteration: Grid.
  %iteration = phi i32 [ 0, %entry ], [ %following, %body ]
  %inside = icmp ult i32 %at, %n
  br i1 %inside, label %body, label %end
body:
; check: barrier in @strided: Grid.
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  %next = add i32 %at, 256
  %following = add i32 %iteration, 1
  br label %header
end:
  ret void
panic:
  unreachable
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
