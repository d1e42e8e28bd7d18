; A pointer to a function becomes a number, and a call a `switch` over those of its signature.
; run: function-pointers
; kernel: kernel

define i32 @one() {
  ret i32 1
}

define i32 @two() {
  ret i32 2
}

define i64 @wide() {
  ret i64 3
}

; check: @kernel(
; nextln: store ptr inttoptr
; nextln: select i1 %which, ptr inttoptr
; nextln: call i32 @
; check: switch
; not: @wide
; unordered: call i32 @one()
; unordered: call i32 @two()
; not: @wide
define void @kernel(i1 %which, ptr %slot) {
  store ptr @wide, ptr %slot
  %pointer = select i1 %which, ptr @one, ptr @two
  call i32 %pointer()
  ret void
}
