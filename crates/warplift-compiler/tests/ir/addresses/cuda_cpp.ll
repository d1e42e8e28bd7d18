; A value that is lent to CUDA C++ may have stale padding, so none of its words is listed. A reference
; that the kernel takes out of it and passes is.
; run: addresses
; kernel: lends
; kernel: passes
; not: usage of @lends
; check: usage of @passes %value: Addresses([0 written])
declare void @filter(ptr)

define void @lends(ptr byval([32 x i8]) align 8 %value) {
  call void @filter(ptr %value)
  ret void
}

define void @passes(ptr byval([32 x i8]) align 8 %value) {
  %reference = load ptr, ptr %value
  call void @filter(ptr %reference)
  ret void
}
