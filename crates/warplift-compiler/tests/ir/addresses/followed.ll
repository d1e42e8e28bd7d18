; Of a value's three words, only the one that the kernel follows is listed.
; run: addresses
; kernel: second
; check: usage of @second %value: Addresses([8])
define i64 @second(ptr byval([24 x i8]) align 8 %value) {
  %number = load i64, ptr %value
  %field = getelementptr i8, ptr %value, i64 8
  %reference = load ptr, ptr %field
  %other = load i64, ptr %reference
  %sum = add i64 %number, %other
  ret i64 %sum
}
