; The lock that a panic's report takes does not count, as nothing of the kernel's runs after it.
; run: aliasing
; unchanged: @checks

; check: report"(ptr %lock)
define void @"warplift_device::panic::report"(ptr noalias %lock) noreturn {
  atomicrmw xchg ptr %lock, i32 1 acquire
  unreachable
}

define void @checks(ptr noalias %x) {
  call void @"warplift_device::panic::report"(ptr null)
  unreachable
}
