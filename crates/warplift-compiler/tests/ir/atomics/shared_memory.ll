; A relaxed update of shared memory is right as the back end writes it.
; run: atomics
; unchanged: all

@count = addrspace(3) global i32 undef

define void @counts() {
  atomicrmw add ptr addrspacecast (ptr addrspace(3) @count to ptr), i32 1 monotonic
  ret void
}
