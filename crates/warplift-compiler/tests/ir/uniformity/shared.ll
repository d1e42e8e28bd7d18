; A shared cell is uniform in its block, unless it is written between the same two barriers.
; run: uniformity
; kernel: cells
@flag = addrspace(3) global i32 undef
@other = addrspace(3) global i32 undef

define void @cells() {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  store i32 %thread, ptr addrspace(3) @flag
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
; check: %settled: Block.
  %settled = load i32, ptr addrspace(3) @flag
; check: %racy: Thread.
  %racy = load i32, ptr addrspace(3) @other
  store i32 %thread, ptr addrspace(3) @other
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
