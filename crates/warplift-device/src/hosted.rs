//! What `std`'s hash maps and locks would ask of a thread's own storage, or of the system.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

substitute! {
    // rustc inlines `RandomState::new` before we see it, but not this, which is all that it calls.
    "<std::thread::local::LocalKey<core::cell::Cell<(u64, u64)>>>::with::\
     <<std::hash::random::RandomState>::new::{closure#0}, std::hash::random::RandomState>"
        => hash_keys;
    "std::panicking::panic_count::is_zero_slow_path" => is_not_unwinding;
}

/// As on the host, no two hashers have the same keys. They are no secret, though.
#[inline(always)]
fn hash_keys(_: *const ()) -> (u64, u64) {
    static MADE: AtomicU64 = AtomicU64::new(0);
    (MADE.fetch_add(1, Relaxed), 0x9e37_79b9_7f4a_7c15)
}

/// A lock asks this to know whether it is being poisoned. A kernel never unwinds.
#[inline(always)]
fn is_not_unwinding() -> bool {
    true
}
