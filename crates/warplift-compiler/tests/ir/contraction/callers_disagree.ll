; The standard library's operators fuse as their caller does, so each kind of caller gets a copy.
; run: contraction

; check: @"core::ops::mad"(
; nextln: @llvm.fma.f32(float %a, float %b, float %c)
define float @"core::ops::mad"(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

; check: @user(
; nextln: @"core::ops::mad"(
define float @user(float %a, float %b, float %c) {
  %result = call float @"core::ops::mad"(float %a, float %b, float %c)
  ret float %result
}

; check: @"dependency::caller"(
; nextln: @"core::ops::mad#fmad0"(
; check: define float @"core::ops::mad#fmad0"(
; nextln: fmul float
; nextln: fadd float
define float @"dependency::caller"(float %a, float %b, float %c) {
  %result = call float @"core::ops::mad"(float %a, float %b, float %c)
  ret float %result
}
