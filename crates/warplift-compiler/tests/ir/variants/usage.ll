; The image has one usage for each parameter, so it must be true of every variant.
; run: inputs addresses
; kernel: general %read=input %written=input variant=special

; check: @special(ptr noalias readonly %read, ptr %written,
; check: usage of @general %read: Cached
; nextln: usage of @general %written: Written
; check: usage of @general %value: Addresses([0])

define void @general(ptr %read, ptr %written, ptr byval([8 x i8]) align 8 %value) {
  ret void
}

define void @special(ptr %read, ptr %written, ptr byval([8 x i8]) align 8 %value) {
  %target = load ptr, ptr %value
  %word = load i32, ptr %target
  store i32 %word, ptr %written
  ret void
}
