; A counter that is subtracted gives a negative stride.
; run: strides

; check: @reversed(
; check: $(start=$V) = mul i64 %last, 4
; nextln: ptr %x, i64 $start
; check: $(at=$V) = phi ptr
; check: ptr $at, i64 -4
define void @reversed(ptr %x, i64 %n, i64 %last) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %index = sub i64 %last, %i
  %to = getelementptr float, ptr %x, i64 %index
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
