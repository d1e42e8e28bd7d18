; A function is entered by part of a block if the pointer to it differs.
; run: uniformity
; kernel: caller
define void @caller(i1 %flag) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %low = icmp ult i32 %thread, 16
  %common = select i1 %flag, ptr @by_flag, ptr null
; unordered: barrier in @by_flag: Grid.
  call void %common()
  %own = select i1 %low, ptr @by_index, ptr @idle
; unordered: barrier in @by_index: Thread, from %own %low %thread.
  call void %own(i32 0)
  ret void
}

define void @by_flag() {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

define void @by_index(i32 %unused) {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

define void @idle(i32 %unused) {
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
