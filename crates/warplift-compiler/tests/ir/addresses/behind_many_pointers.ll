; However many pointers lead to a value, the search neither loses its reference nor lists its other word.
; run: addresses
; kernel: deep
; check: usage of @deep %value: Addresses([8])
define i64 @deep(ptr byval([16 x i8]) align 8 %value) {
  %slot1 = alloca ptr
  store ptr %value, ptr %slot1
  %slot2 = alloca ptr
  store ptr %slot1, ptr %slot2
  %slot3 = alloca ptr
  store ptr %slot2, ptr %slot3
  %slot4 = alloca ptr
  store ptr %slot3, ptr %slot4
  %slot5 = alloca ptr
  store ptr %slot4, ptr %slot5
  %slot6 = alloca ptr
  store ptr %slot5, ptr %slot6
  %slot7 = alloca ptr
  store ptr %slot6, ptr %slot7
  %slot8 = alloca ptr
  store ptr %slot7, ptr %slot8
  %slot9 = alloca ptr
  store ptr %slot8, ptr %slot9
  %slot10 = alloca ptr
  store ptr %slot9, ptr %slot10
  %back10 = load ptr, ptr %slot10
  %back9 = load ptr, ptr %back10
  %back8 = load ptr, ptr %back9
  %back7 = load ptr, ptr %back8
  %back6 = load ptr, ptr %back7
  %back5 = load ptr, ptr %back6
  %back4 = load ptr, ptr %back5
  %back3 = load ptr, ptr %back4
  %back2 = load ptr, ptr %back3
  %back1 = load ptr, ptr %back2
  %field = getelementptr i8, ptr %back1, i64 8
  %reference = load ptr, ptr %field
  %number = load i64, ptr %reference
  ret i64 %number
}
