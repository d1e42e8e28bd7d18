; A product is fused into a sum or a difference, on either side.
; run: contraction

; check: @sum(
; nextln: @llvm.fma.f32(float %a, float %b, float %c)
define float @sum(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

; check: @minus_term(
; nextln: $(minus=$V) = fneg float %c
; nextln: @llvm.fma.f32(float %a, float %b, float $minus)
define float @minus_term(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fsub float %product, %c
  ret float %sum
}

; check: @minus_product(
; nextln: $(minus=$V) = fneg float %a
; nextln: @llvm.fma.f32(float $minus, float %b, float %c)
define float @minus_product(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fsub float %c, %product
  ret float %sum
}
