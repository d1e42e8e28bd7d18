; Under a condition that each thread loads, barriers lose `.aligned`, and so do those after them.
; A helper is copied, so that another kernel keeps `bar.sync` in it.
; run: barriers
; kernel: undecided
; kernel: proven
; unchanged: @proven @wait
define void @undecided(ptr %x) {
entry:
; check: @llvm.nvvm.barrier.cta.sync.aligned.all(
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() #0
  %address = getelementptr i8, ptr %x, i32 %thread
  %flag = load i1, ptr %address
  br i1 %flag, label %then, label %join
then:
; check: @llvm.nvvm.barrier.cta.sync.all(
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  br label %join
join:
; check: barrier.red.popc
  %count = call i32 asm sideeffect "bar.red.popc.u32 $0, 0, 1;", "=r"() #4
; check: unaligned
  call void @wait()
  ret void
}

define void @proven() {
  call void @wait()
  ret void
}

define void @wait() {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) #2
  ret void
}
; check: unaligned
; nextln: @llvm.nvvm.barrier.cta.sync.all(

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
attributes #0 = { "warplift-op"="threadIdx_x result=ThreadX" }
attributes #2 = { "warplift-op"="sync_threads scope=Block aligned waits" }
attributes #4 = { "warplift-op"="sync_and_count scope=Block aligned waits result=PerBlock" }
