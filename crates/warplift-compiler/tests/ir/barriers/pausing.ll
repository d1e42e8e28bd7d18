; Shared memory does not outlive a launch, so a kernel that pauses may not use it.
; run: barriers
; kernel: pausing pauses
; kernel: plain
@CELL = addrspace(3) global i32 undef

define void @pausing() {
  store i32 1, ptr addrspace(3) @CELL ; error: a closure in `pausing` uses shared memory
  ret void
}

define void @plain() {
  store i32 1, ptr addrspace(3) @CELL
  ret void
}
