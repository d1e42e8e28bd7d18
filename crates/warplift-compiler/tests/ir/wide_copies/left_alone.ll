; A copy that is large, volatile or of unknown length stays a call.
; run: wide-copies
; unchanged: all

define void @large(ptr %to, ptr %from, i64 %len) {
  call void @llvm.memmove.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 272, i1 false)
  ret void
}

define void @volatile(ptr %to, ptr %from, i64 %len) {
  call void @llvm.memmove.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 16, i1 true)
  ret void
}

define void @unknown(ptr %to, ptr %from, i64 %len) {
  call void @llvm.memmove.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 %len, i1 false)
  ret void
}
