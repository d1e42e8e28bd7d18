; An index that is known only at run time makes every word a candidate, padding too. As each is used
; only as a view's pointer, a launch does not refuse a stale address of the host's in one.
; run: addresses
; kernel: pick
; check: usage of @pick %views: Addresses([0 view written, 8 view written, 16 view written, 24 view written])
declare ptr @warplift.view(ptr)

define void @pick(ptr byval([32 x i8]) align 8 %views, i64 %index) {
  %chosen = getelementptr [16 x i8], ptr %views, i64 %index
  %view = load ptr, ptr %chosen
  %start = call ptr @warplift.view(ptr %view)
  store i32 1, ptr %start
  ret void
}
