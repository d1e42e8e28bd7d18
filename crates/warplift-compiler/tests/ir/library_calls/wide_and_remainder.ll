; A float's remainder and a 128-bit division call the library. Narrower integers do not.
; run: library-calls
; helper: fmodf = remainder
; unchanged: @narrow

define float @remainder(float %x, float %y) {
  ret float %x
}

; check: @wide(
; check: call float @remainder(
; check: sext i96 %n to i128
; check: @__divti3(
; nextln: trunc i128
define void @wide(float %x, i96 %n) {
  frem float %x, %x
  sdiv i96 %n, %n
  ret void
}

define i64 @narrow(i64 %n) {
  %quotient = sdiv i64 %n, %n
  ret i64 %quotient
}
