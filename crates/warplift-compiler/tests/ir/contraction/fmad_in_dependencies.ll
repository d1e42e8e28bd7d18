; A kernel can ask that its dependencies be fused, but not the numerical routines.
; run: contraction
; unchanged: @"core::num::routine"

declare void @warplift.contract_dependencies()

; check: @"dependency::plain"(
; nextln: @llvm.fma.f32(float %a, float %b, float %c)
define float @"dependency::plain"(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

define float @"core::num::routine"(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

define void @kernel(float %a, float %b, float %c) {
  call void @warplift.contract_dependencies()
  call float @"dependency::plain"(float %a, float %b, float %c)
  call float @"core::num::routine"(float %a, float %b, float %c)
  ret void
}
