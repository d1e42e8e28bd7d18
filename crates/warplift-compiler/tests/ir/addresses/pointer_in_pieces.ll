; A pointer to the value is copied in halves, as it is in an enum whose other variant has narrower fields.
; run: addresses
; kernel: halves
; check: usage of @halves %value: Addresses([8])
define i64 @halves(ptr byval([16 x i8]) align 8 %value) {
  %from = alloca ptr
  %to = alloca ptr
  store ptr %value, ptr %from
  %low = load i32, ptr %from
  %from.high = getelementptr i8, ptr %from, i64 4
  %high = load i32, ptr %from.high
  store i32 %low, ptr %to
  %to.high = getelementptr i8, ptr %to, i64 4
  store i32 %high, ptr %to.high
  %again = load ptr, ptr %to
  %field = getelementptr i8, ptr %again, i64 8
  %reference = load ptr, ptr %field
  %number = load i64, ptr %reference
  ret i64 %number
}
