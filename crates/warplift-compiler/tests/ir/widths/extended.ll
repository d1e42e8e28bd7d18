; Comparisons, products and quotients of values that fit in 32 bits are done in 32 bits.
; run: widths
; unchanged: @wide

; check: @narrow(
; check: icmp ult i32
; check: mul.wide.u32
; check: udiv i32
define void @narrow(i32 %a, i32 %b) {
  %left = zext i32 %a to i64
  %right = zext i32 %b to i64
  icmp slt i64 %left, %right
  mul i64 %left, %right
  udiv i64 %left, %right
  ret void
}

define void @wide(i32 %a, i64 %b) {
  %left = zext i32 %a to i64
  %sum = add i64 %left, %left
  %signed = sext i32 %a to i64
  icmp ult i64 %left, %b
  udiv i64 %sum, %left
  mul i64 %signed, %left
  ret void
}
