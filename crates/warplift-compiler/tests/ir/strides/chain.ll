; Outside a loop, an address is made from an earlier one where that takes one instruction.
; run: strides

; check: @rows(
; check: $(step=$V) = call i64 asm "mul.wide.u32
; sameln: (i32 %width, i32 4)
; nextln: getelementptr i8, ptr %to0, i64 $step
; check: store
; nextln: getelementptr i8, ptr $V, i64 4
define void @rows(ptr %x, i64 %first, i32 %width) {
  %wide = zext i32 %width to i64
  %second = add i64 %first, %wide
  %beside = add i64 %second, 1
  %to0 = getelementptr float, ptr %x, i64 %first
  store float 1.0, ptr %to0
  %to1 = getelementptr float, ptr %x, i64 %second
  store float 1.0, ptr %to1
  %to2 = getelementptr float, ptr %x, i64 %beside
  store float 1.0, ptr %to2
  ret void
}
