; A kernel may have exactly 48 KiB of static shared memory. More is refused where the largest is used.
; run: shared-limit
; kernel: fits
; kernel: too_large
; check: `LARGE`: 40960 bytes
; nextln: `LAST`: 8 bytes
; nextln: `SMALL`: 8192 bytes
; nextln: `shared!`: 16 bytes
; nextln: help: dynamic shared memory
@LARGE = addrspace(3) global [10240 x float] undef, align 16
@SMALL = addrspace(3) global [2048 x float] undef, align 16
@LAST = addrspace(3) global [2 x float] undef, align 16
@"site#array" = addrspace(3) global [4 x float] undef, align 16

define void @fits() {
  store float 1.0, ptr addrspace(3) @SMALL
  store float 1.0, ptr addrspace(3) @LARGE
  ret void
}

define void @too_large() {
  store float 1.0, ptr addrspace(3) @SMALL
  store float 1.0, ptr addrspace(3) @LARGE ; error: `too_large` uses 49184 bytes of static shared memory, and the limit is 49152
  store float 1.0, ptr addrspace(3) @LAST
  store float 1.0, ptr addrspace(3) @"site#array"
  ret void
}
