; An update that takes a loop is relaxed, between fences, and opens with no plain load.
; run: atomics

; check: @nand(
; nextln: fence release
; not: load
; check: cmpxchg
; check: fence acquire
define void @nand(ptr %x) {
  atomicrmw nand ptr %x, i32 1 acq_rel
  ret void
}
