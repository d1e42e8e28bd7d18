; A sign-extended index becomes two shifts. Other extensions stay.
; run: narrow-indices
; unchanged: @no_index

; check: @index(
; not: sext
; check: $(raised=$V) = shl i64 $V, 56
; nextln: ashr i64 $raised, 56
define ptr @index(ptr %x, i8 %i) {
  %wide = sext i8 %i to i64
  %next = add i64 %wide, 1
  %element = getelementptr i32, ptr %x, i64 %next
  ret ptr %element
}

define i64 @no_index(i8 %i) {
  %wide = sext i8 %i to i64
  ret i64 %wide
}
