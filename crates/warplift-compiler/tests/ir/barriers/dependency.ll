; A barrier in a dependency is shown at the user's call.
; run: barriers
; kernel: caller
define void @caller() {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %low = icmp ult i32 %thread, 16
  br i1 %low, label %then, label %join ; note: this condition depends
then:
  call void @"dependency::wait"() ; error: can wait at different barriers
  br label %join
join:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

define void @"dependency::wait"() {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2 ; note: the call itself is at
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
