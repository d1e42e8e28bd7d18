; A product with another use is not fused, nor is a difference of two products. What is left must not
; be marked, or the back end would fuse it.
; run: contraction

; check: @used_twice(
; not: fma
; not: contract
; check: ret float
define float @used_twice(float %a, float %b, float %c, ptr %out) {
  %product = fmul float %a, %b
  store float %product, ptr %out
  %sum = fadd float %product, %c
  ret float %sum
}

; check: @difference(
; not: fma
; not: contract
; check: ret float
define float @difference(float %a, float %b) {
  %left = fmul float %a, %a
  %right = fmul float %b, %b
  %sum = fsub float %left, %right
  ret float %sum
}

; check: @sum_of_products(
; check: @llvm.fma.f32(float %a, float %a,
define float @sum_of_products(float %a, float %b) {
  %left = fmul float %a, %a
  %right = fmul float %b, %b
  %sum = fadd float %left, %right
  ret float %sum
}
