; Checks in a loop that share one panic each get their own call, with its arguments in place.
; run: panic-paths

declare void @panic(i64) noreturn

; check: @unrolled(
; not: phi
; unordered: @panic(i64 1)
; unordered: @panic(i64 2)
define void @unrolled(i1 %first, i1 %second) {
entry:
  br label %loop
loop:
  br i1 %first, label %next, label %fail
next:
  br i1 %second, label %loop, label %fail
fail:
  %index = phi i64 [1, %loop], [2, %next]
  call void @panic(i64 %index)
  unreachable
}
