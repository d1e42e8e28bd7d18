; LLVM copies an enum's pointer in pieces if another variant has narrower fields there. A word is
; listed once all its bytes get to an address, so a number that lies beside padding is not.
; run: addresses
; kernel: joined
; kernel: stored
; kernel: half
; check: usage of @joined %value: Addresses([8])
; check: usage of @stored %value: Addresses([0])
; check: usage of @half %value: Addresses([8])
define i8 @joined(ptr byval([16 x i8]) align 8 %value) {
  %at_low = getelementptr i8, ptr %value, i64 8
  %at_high = getelementptr i8, ptr %value, i64 12
  %low = load i32, ptr %at_low
  %high = load i32, ptr %at_high
  %wide_low = zext i32 %low to i64
  %wide_high = zext i32 %high to i64
  %shifted = shl i64 %wide_high, 32
  %word = or i64 %shifted, %wide_low
  %reference = inttoptr i64 %word to ptr
  %byte = load i8, ptr %reference
  ret i8 %byte
}

define i8 @stored(ptr byval([16 x i8]) align 8 %value) {
  %copy = alloca [8 x i8], align 8
  %word = load i64, ptr %value
  %low = trunc i64 %word to i32
  %shifted = lshr i64 %word, 32
  %high = trunc i64 %shifted to i32
  store i32 %low, ptr %copy
  %at_high = getelementptr i8, ptr %copy, i64 4
  store i32 %high, ptr %at_high
  %reference = load ptr, ptr %copy
  %byte = load i8, ptr %reference
  ret i8 %byte
}

define i8 @half(ptr byval([16 x i8]) align 8 %value, i1 %is_number) {
  %number = load i32, ptr %value
  %wide = zext i32 %number to i64
  %field = getelementptr i8, ptr %value, i64 8
  %word = load i64, ptr %field
  %payload = select i1 %is_number, i64 %wide, i64 %word
  %reference = inttoptr i64 %payload to ptr
  %byte = load i8, ptr %reference
  ret i8 %byte
}
