; `unchecked_indexing` drops its own kernel's bounds checks, and no other panic.
; run: unchecked
; kernel: unchecked unchecked_indexing
; kernel: asserts unchecked_indexing
; kernel: checked
; unchanged: @asserts @checked

declare void @"warplift_device::panic::out_of_bounds"()
declare void @"warplift_device::panic::assertion"()

; check: @unchecked(
; check: fail:
; nextln: @llvm.assume(i1 false)
; nextln: unreachable
define void @unchecked(i1 %inside) {
  br i1 %inside, label %done, label %fail
fail:
  call void @"warplift_device::panic::out_of_bounds"()
  unreachable
done:
  ret void
}

define void @asserts(i1 %inside) {
  br i1 %inside, label %done, label %fail
fail:
  call void @"warplift_device::panic::assertion"()
  unreachable
done:
  ret void
}

define void @checked(i1 %inside) {
  br i1 %inside, label %done, label %fail
fail:
  call void @"warplift_device::panic::out_of_bounds"()
  unreachable
done:
  ret void
}
