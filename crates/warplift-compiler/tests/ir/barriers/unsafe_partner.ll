; The user's assembly may be the other half of a barrier, so this is not refused.
; run: barriers
; kernel: halves
; check: @llvm.nvvm.barrier.cta.sync.all(
define void @halves() {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %low = icmp ult i32 %thread, 32
  br i1 %low, label %then, label %else
then:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  br label %join
else:
  call void asm sideeffect "barrier.sync 0;", ""() #5
  br label %join
join:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
attributes #5 = { "warplift-op"="ptx_asm scope=Unknown" }
