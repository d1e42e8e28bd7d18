; Reading in a callee, copying from an input and measuring a distance in it all keep the promise.
; run: inputs
; kernel: kernel %called=input %copied=input %measured=input %out=slice
; check: usage of @kernel %called: Cached
; check: usage of @kernel %copied: Cached
; check: usage of @kernel %measured: Cached
; not: %out

define i32 @first(ptr %slice) {
  %value = load i32, ptr %slice
  ret i32 %value
}

define void @kernel(ptr %called, ptr %copied, ptr %measured, ptr %out) {
  call i32 @first(ptr %called)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %copied, i64 8, i1 false)
  %end = getelementptr i32, ptr %measured, i64 4
  %high = ptrtoint ptr %end to i64
  %low = ptrtoint ptr %measured to i64
  %distance = sub i64 %high, %low
  store i64 %distance, ptr %out
  ret void
}
