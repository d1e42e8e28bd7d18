; The numerical routines of the standard library and of Warplift are exact for every caller.
; run: contraction
; unchanged: all

define float @"core::num::routine"(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

define float @"warplift_device::maths::routine"(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

define void @kernel(float %a, float %b, float %c) {
  call float @"core::num::routine"(float %a, float %b, float %c)
  call float @"warplift_device::maths::routine"(float %a, float %b, float %c)
  ret void
}
