; `no_fmad` covers all that a function calls, through a pointer too.
; run: contraction
; kernel: exact
; unchanged: @called @pointed_to

declare void @warplift.no_contraction()

define float @called(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

define float @pointed_to(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

; check: @exact(
; not: no_contraction
; check: ret void
define void @exact(float %a, float %b, float %c, ptr %slot) {
  call void @warplift.no_contraction()
  call float @called(float %a, float %b, float %c)
  store ptr @pointed_to, ptr %slot
  %pointer = load ptr, ptr %slot
  call float %pointer(float %a, float %b, float %c)
  ret void
}
