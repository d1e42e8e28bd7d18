; An atomic on the thread's stack becomes plain, and one on a parameter stays. Otherwise the address is tested.
; run: local-atomics
; kernel: local
; kernel: global
; kernel: unknown
; unchanged: @global

; check: @local(
; not: atomicrmw
; check: ret void
define void @local(ptr %out) {
  %word = alloca i32
  store i32 1, ptr %word
  %old = atomicrmw add ptr %word, i32 1 seq_cst
  store i32 %old, ptr %out
  ret void
}

define void @global(ptr %x) {
  atomicrmw add ptr %x, i32 1 seq_cst
  ret void
}

; check: @unknown(
; check: isspacep.local
; unordered: atomicrmw add
; unordered: load i32
define void @unknown(ptr %slot) {
  %word = alloca i32
  store volatile ptr %word, ptr %slot
  %pointer = load volatile ptr, ptr %slot
  atomicrmw add ptr %pointer, i32 1 seq_cst
  ret void
}
