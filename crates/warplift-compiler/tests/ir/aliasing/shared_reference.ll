; A `&` loses its promises everywhere, as a cast may write through it. A kernel's own are kept.
; run: aliasing
; kernel: kernel
; unchanged: @kernel

; check: @reads(ptr %x)
define void @reads(ptr noalias readonly captures(none) %x) {
  load i32, ptr %x
  ret void
}

define void @kernel(ptr noalias readonly byval([16 x i8]) %value) {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}
