; A copy of unknown length becomes the library's loop for its alignment. A short one stays.
; run: intrinsics
; kernel: unknown
; kernel: short
; helper: lowered memcpy 4 = by_four
; helper: lowered memcpy 8 = by_eight

declare void @copied(i32)

define void @by_four(ptr %to, ptr %from, i64 %len) {
  call void @copied(i32 4)
  ret void
}

define void @by_eight(ptr %to, ptr %from, i64 %len) {
  call void @copied(i32 8)
  ret void
}

; check: @unknown(
; nextln: @copied(i32 4)
define void @unknown(ptr %to, ptr %from, i64 %len) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 4 %from, i64 %len, i1 false)
  ret void
}

; check: @short(
; nextln: @llvm.memcpy
define void @short(ptr %to, ptr %from, i64 %len) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 4 %from, i64 12, i1 false)
  ret void
}
