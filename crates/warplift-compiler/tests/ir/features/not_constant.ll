; A feature that is not a constant could be any, and is looked up among the processor's.
; run: features-asked features-answer
; arch: sm_86
; kernel: any
; check: lshr i64 3,
; check: asked: [Sm80, Sm86, Sm89,
; sameln: Wmma]
declare i1 @warplift.has_feature(i32)

define i1 @any(i32 %feature) {
  %has = call i1 @warplift.has_feature(i32 %feature)
  ret i1 %has
}
