; Another thread's writes also show after a fence, an atomic or a volatile access.
; run: aliasing

; check: @fences(ptr %x, ptr %flag)
define void @fences(ptr noalias %x, ptr %flag) {
  fence acquire
  ret void
}

; check: @updates(ptr %x, ptr %flag)
define void @updates(ptr noalias %x, ptr %flag) {
  atomicrmw add ptr %flag, i32 1 monotonic
  ret void
}

; check: @polls(ptr %x, ptr %flag)
define void @polls(ptr noalias %x, ptr %flag) {
  load volatile i32, ptr %flag
  ret void
}
