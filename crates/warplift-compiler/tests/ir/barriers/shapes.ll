; A condition divides a block only if the kernel's bounds allow a block that wide.
; run: barriers
; kernel: any_block
; kernel: stated block=64,1,1
; kernel: bounded max_threads=64
; kernel: wide max_threads=1024
define void @any_block() {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %low = icmp ult i32 %thread, 64
  br i1 %low, label %then, label %join ; note: this condition depends
then:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2 ; error: can wait at different barriers
  br label %join
join:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

define void @stated() {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %low = icmp ult i32 %thread, 64
  br i1 %low, label %then, label %join
then:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  br label %join
join:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

define void @bounded() {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %low = icmp ult i32 %thread, 64
  br i1 %low, label %then, label %join
then:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  br label %join
join:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

define void @wide() {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %low = icmp ult i32 %thread, 512
  br i1 %low, label %then, label %join ; note: this condition depends
then:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2 ; error: can wait at different barriers
  br label %join
join:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
