; A word that is only loaded through is not written, though it passes a view's mark. One that is
; updated may be, and so may one that becomes a number.
; run: addresses
; kernel: count
; check: usage of @count %value: Addresses([0 view, 8 written, 16 written])
declare ptr @warplift.view.read_only(ptr)

define i64 @count(ptr byval([24 x i8]) align 8 %value) {
  %keys = load ptr, ptr %value
  %marked = call ptr @warplift.view.read_only(ptr %keys)
  %key = load i32, ptr %marked
  %second = getelementptr i8, ptr %value, i64 8
  %bins = load ptr, ptr %second
  %old = atomicrmw add ptr %bins, i32 %key monotonic
  %third = getelementptr i8, ptr %value, i64 16
  %lost = load ptr, ptr %third
  %number = ptrtoint ptr %lost to i64
  ret i64 %number
}
