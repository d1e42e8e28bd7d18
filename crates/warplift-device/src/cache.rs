//! Loads and stores with a hint for the caches, as CUDA's `__ldcs` and `__stcg` have.
//!
//! A hint changes no value, and orders nothing. It has no effect on the host, on OpenCL, outside
//! global memory, or where a helper that is not inlined can't tell which memory a reference is into.
//! Such a helper can tell for a view or for cells, but not for a slice.
//!
//! ```
//! use warplift_device::cache::{self, Hint};
//!
//! fn scale(input: &f32, output: &mut f32) {
//!     cache::store(output, 2.0 * cache::load(input, Hint::Streaming), Hint::Streaming);
//! }
//! ```

use warplift_abi::op::CacheHint;

use crate::on_device;

/// How the caches should keep what an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint {
    /// It is used once, and should be evicted first. This is PTX's `.cs`, and non-temporal on AMD.
    Streaming,
    /// It should be kept in the L2 cache, and not in L1. This is PTX's `.cg`, and AMD ignores it.
    SkipL1,
}

/// `*from`, with a hint.
#[inline(always)]
pub fn load<T: Copy>(from: &T, hint: Hint) -> T {
    // SAFETY: it is the reference's address.
    unsafe { hinted(core::ptr::from_ref(from).cast_mut(), hint).read() }
}

/// `*to = value`, with a hint.
#[inline(always)]
pub fn store<T: Copy>(to: &mut T, value: T, hint: Hint) {
    // SAFETY: it is the reference's address.
    unsafe { hinted(to, hint).write(value) }
}

/// The same pointer. The compiler gives the hint to each access through it.
#[inline(always)]
pub(crate) fn hinted<T>(pointer: *mut T, hint: Hint) -> *mut T {
    macro_rules! mark {
        ($hint:ident) => {
            // SAFETY: it only gives the pointer back.
            unsafe {
                op!("cache hint", request(OpKind::CacheHint),
                    (pointer.cast() => *mut u8) [CacheHint::$hint] -> *mut u8).cast()
            }
        };
    }
    match hint {
        _ if !on_device() => pointer,
        Hint::Streaming => mark!(Streaming),
        Hint::SkipL1 => mark!(SkipL1),
    }
}
