; A negation whose bits are stored must flip only the sign, even of a NaN. Arithmetic keeps the free form.
; run: sign-bits
; unchanged: @of_a_sum

; check: @stored(
; check: $(exact=$V) = call float asm
; check: store float $exact
; check: fmul float %minus
define float @stored(float %x, ptr %out) {
  %minus = fneg float %x
  store float %minus, ptr %out
  %product = fmul float %minus, %x
  ret float %product
}

define float @of_a_sum(float %x) {
  %sum = fadd float %x, %x
  %minus = fneg float %sum
  ret float %minus
}
