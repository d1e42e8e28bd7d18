; A value is as uniform as the least uniform thing that it comes from. What is loaded by an index is
; not said to come from it, since the data may all be equal.
; run: uniformity
; kernel: values
define void @values(ptr %x, i32 %n) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1
; check: %twice: Grid.
  %twice = shl i32 %n, 1
; check: %first: Block, from %first %block.
  %first = mul i32 %block, %twice
; check: %index: Thread, from %index %thread.
  %index = add i32 %first, %thread
; check: %common: Grid.
  %common = load i32, ptr %x
  %address = getelementptr i32, ptr %x, i32 %index
; check: %own: Thread.
  %own = load i32, ptr %address
; check: %polled: Thread.
  %polled = load atomic i32, ptr %x monotonic, align 4
  %is_zero = icmp eq i32 %own, 0
; check: %votes: Subgroup.
  %votes = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %is_zero) #3
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.vote.ballot.sync(i32, i1)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #1 = { "warplift-op"="blockIdx_x result=PerBlock" }
attributes #3 = { "warplift-op"="ballot_sync scope=Subgroup mask=0 result=PerSubgroup" }
