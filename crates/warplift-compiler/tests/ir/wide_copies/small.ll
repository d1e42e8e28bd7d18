; A small copy becomes the widest accesses that its alignment allows, with every load first.
; run: wide-copies

; check: @aligned(
; check: load <4 x i32>
; check: load <2 x i32>
; check: load i32
; check: store <4 x i32>
; not: load
; not: memmove
; check: ret void
define void @aligned(ptr %to, ptr %from, i64 %len) {
  call void @llvm.memmove.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 28, i1 false)
  ret void
}

; check: @bytes(
; check: load i8
; check: load i8
; check: store i8
; check: store i8
define void @bytes(ptr %to, ptr %from, i64 %len) {
  call void @llvm.memmove.p0.p0.i64(ptr align 1 %to, ptr align 1 %from, i64 2, i1 false)
  ret void
}
