; A call of a function with no body is refused at the call.
; run: validate
; kernel: kernel
declare void @write(i32)

define void @helper() {
  call void @write(i32 1) ; error: kernel `kernel` reaches `write`
  ret void
}

define void @kernel() {
  call void @helper() ; note: the calls from the kernel
  ret void
}
