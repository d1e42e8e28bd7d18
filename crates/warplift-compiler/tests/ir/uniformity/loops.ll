; Threads that leave a loop in different iterations have different counts, even of a uniform step.
; A `continue` leaves the count uniform.
; run: uniformity
; kernel: loops
define void @loops(i32 %n) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  br label %uneven
uneven:
; check: %count: Thread, from
  %count = phi i32 [ 0, %entry ], [ %more, %uneven ]
  %more = add i32 %count, 1
  %again = icmp ult i32 %more, %thread
  br i1 %again, label %uneven, label %even
even:
; check: %step: Grid.
  %step = phi i32 [ 0, %uneven ], [ %next, %body ], [ %next, %rest ]
  %next = add i32 %step, 1
  %is_done = icmp eq i32 %step, %n
  br i1 %is_done, label %end, label %body
body:
; check: barrier in @loops: Grid.
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  %skips = icmp eq i32 %step, %thread
  br i1 %skips, label %even, label %rest
rest:
  br label %even
end:
; check: barrier in @loops: Grid.
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
