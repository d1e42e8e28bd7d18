; A reference is kept in one mode and followed in another, so it counts in the launch that keeps it.
; run: addresses
; kernel: modes
; check: usage of @modes %value: Addresses([8 kept unless [Tag { offset: 0, size: 1, values: [1,
@kept = global ptr null

define i64 @modes(ptr byval([16 x i8]) align 8 %value) {
  %mode = load i8, ptr %value
  %keeps = icmp eq i8 %mode, 0
  br i1 %keeps, label %keep, label %follow
keep:
  %field = getelementptr i8, ptr %value, i64 8
  %reference = load ptr, ptr %field
  store ptr %reference, ptr @kept
  ret i64 0
follow:
  %earlier = load ptr, ptr @kept
  %number = load i64, ptr %earlier
  ret i64 %number
}
