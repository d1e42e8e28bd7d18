; AMD has no assembly for a wide product, so it gets plain arithmetic.
; run: strides
; arch: gfx942

; check: @column(
; not: asm
; check: $(stride=$V) = mul i64 $V, 4
; check: $(at=$V) = phi ptr
; check: ptr $at, i64 $stride
define void @column(ptr %x, i64 %n, i32 %width) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %wide = zext i32 %width to i64
  %index = mul i64 %i, %wide
  %to = getelementptr float, ptr %x, i64 %index
  store float 1.0, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
