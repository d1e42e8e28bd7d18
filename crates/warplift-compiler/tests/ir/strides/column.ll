; `x[i * width]` becomes a pointer that each iteration advances, with no product in the loop.
; run: strides

; check: @column(
; check: $(stride=$V) = mul i64 %width, 4
; check: $(at=$V) = phi ptr
; not: mul
; check: getelementptr i8, ptr $at, i64 $stride
define void @column(ptr %x, i64 %n, i64 %width) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %index = mul i64 %i, %width
  %to = getelementptr float, ptr %x, i64 %index
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
