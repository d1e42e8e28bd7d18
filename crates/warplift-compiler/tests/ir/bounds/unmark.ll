; No mark is left for the back end.
; run: bounds-unmark

declare i32 @warplift.small(i32)
declare i32 @warplift.small.positive(i32)

; check: @marked(
; nextln: ret i32 %n
define i32 @marked(i32 %n) {
  %small = call i32 @warplift.small(i32 %n)
  %positive = call i32 @warplift.small.positive(i32 %small)
  ret i32 %positive
}
