; An input that a cast writes to is not cached, however its pointer gets there.
; run: inputs
; kernel: stores %x=input
; kernel: updates %x=input
; kernel: copies %x=input
; kernel: through_a_call %x=input
; kernel: through_an_integer %x=input
; unchanged: all
; check: usage of @stores %x: Written
; check: usage of @updates %x: Written
; check: usage of @copies %x: Written
; check: usage of @through_a_call %x: Written
; check: usage of @through_an_integer %x: Written

define void @stores(ptr %x) {
  store i32 1, ptr %x
  ret void
}

define void @updates(ptr %x) {
  atomicrmw add ptr %x, i32 1 monotonic
  ret void
}

define void @copies(ptr %x, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %x, ptr %from, i64 8, i1 false)
  ret void
}

define ptr @second(ptr %slice) {
  %element = getelementptr i32, ptr %slice, i64 1
  ret ptr %element
}

define void @through_a_call(ptr %x) {
  %element = call ptr @second(ptr %x)
  store i32 1, ptr %element
  ret void
}

define void @through_an_integer(ptr %x) {
  %address = ptrtoint ptr %x to i64
  %next = add i64 %address, 4
  %element = inttoptr i64 %next to ptr
  store i32 1, ptr %element
  ret void
}
