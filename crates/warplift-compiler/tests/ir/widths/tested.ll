; A branch limits a value only on the side where its test held.
; run: widths

; check: @remainder(
; check: then:
; check: urem i32
; check: otherwise:
; nextln: urem i64 %i, 7
define i64 @remainder(i64 %i) {
  %small = icmp ult i64 %i, 1000
  br i1 %small, label %then, label %otherwise
then:
  %narrow = urem i64 %i, 7
  ret i64 %narrow
otherwise:
  %wide = urem i64 %i, 7
  ret i64 %wide
}
