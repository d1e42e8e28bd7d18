; Each update states its ordering, its scope and its address space, and a compiler fence goes.
; run: atomics
; kernel: updates

; check: @updates(
; check: atom.relaxed.sys.global.add.u32
; check: atom.acquire.sys.global.or.b32
; not: fence
; check: atom.release.cta.global.and.b32
define void @updates(ptr %x) {
  atomicrmw add ptr %x, i32 1 monotonic
  atomicrmw or ptr %x, i32 1 acquire
  fence syncscope("singlethread") seq_cst
  atomicrmw and ptr %x, i32 1 syncscope("block") release
  ret void
}
