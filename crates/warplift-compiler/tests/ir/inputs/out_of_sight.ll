; No promise is made of an input that escapes, or that expects another thread's writes.
; run: inputs
; kernel: stored %x=input
; kernel: volatile %x=input
; kernel: atomic %x=input
; kernel: assembly %x=input
; unchanged: all

define void @stored(ptr %x, ptr %slot) {
  store ptr %x, ptr %slot
  ret void
}

define void @volatile(ptr %x) {
  load volatile i32, ptr %x
  ret void
}

define void @atomic(ptr %x) {
  load atomic i32, ptr %x monotonic, align 4
  ret void
}

define void @assembly(ptr %x) {
  call void asm sideeffect "prefetch.L1 [$0];", "l"(ptr %x)
  ret void
}
