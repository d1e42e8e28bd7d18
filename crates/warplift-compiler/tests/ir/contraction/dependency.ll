; A crate that does not use Warplift keeps Rust's rounding, but its caller's closure is fused.
; run: contraction
; unchanged: @"dependency::plain"

define float @"dependency::plain"(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

; check: @closure(
; nextln: @llvm.fma.f32(float %a, float %b, float %c)
define float @closure(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

define float @"dependency::apply"(float %a, float %b, float %c) {
  %result = call float @closure(float %a, float %b, float %c)
  ret float %result
}

define void @kernel(float %a, float %b, float %c) {
  call float @"dependency::plain"(float %a, float %b, float %c)
  call float @"dependency::apply"(float %a, float %b, float %c)
  ret void
}
