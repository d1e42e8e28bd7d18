; A word that gets to a static is kept, and is written if any kernel writes through it there. One in
; shared memory ends with its launch, and a number in a static is no address.
; run: addresses
; kernel: keep
; kernel: later
; check: usage of @keep %value: Addresses([0 written kept, 16])
@kept = global ptr null
@number = global i64 0
@shared = addrspace(3) global ptr undef

define i32 @keep(ptr byval([24 x i8]) align 8 %value) {
  %view = load ptr, ptr %value
  store ptr %view, ptr @kept
  %second = getelementptr i8, ptr %value, i64 8
  %plain = load i64, ptr %second
  store i64 %plain, ptr @number
  %third = getelementptr i8, ptr %value, i64 16
  %staged = load ptr, ptr %third
  store ptr %staged, ptr addrspace(3) @shared
  %again = load ptr, ptr addrspace(3) @shared
  %element = load i32, ptr %again
  ret i32 %element
}

define void @later() {
  %view = load ptr, ptr @kept
  store i32 1, ptr %view
  ret void
}
