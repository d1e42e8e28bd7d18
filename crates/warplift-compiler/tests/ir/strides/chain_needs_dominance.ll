; An address from one arm of a branch is not there in the other.
; run: strides

; check: @arms(
; check: getelementptr i8, ptr %to0, i64 4
; check: right:
; nextln: getelementptr float, ptr %x, i64 %after
define void @arms(ptr %x, i64 %i, i1 %which) {
  %after = add i64 %i, 1
  br i1 %which, label %left, label %right
left:
  %to0 = getelementptr float, ptr %x, i64 %i
  store float 1.0, ptr %to0
  %to1 = getelementptr float, ptr %x, i64 %after
  store float 1.0, ptr %to1
  ret void
right:
  %to2 = getelementptr float, ptr %x, i64 %after
  store float 1.0, ptr %to2
  ret void
}
