; A `&mut` loses `noalias` in each function that can reach a barrier, and only there.
; run: aliasing
; unchanged: @alone

; check: @waits(ptr %x)
define void @waits(ptr noalias %x) {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) "warplift-op"="sync_threads scope=Block aligned waits"
  ret void
}

; check: @calls(ptr %x)
; nextln: @waits(ptr %x)
define void @calls(ptr noalias %x) {
  call void @waits(ptr noalias %x)
  ret void
}

define void @alone(ptr noalias %x) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  store i32 %thread, ptr %x
  ret void
}
