//! The accesses that every scoped atomic is made of, on 32 or 64 bits.

use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use warplift_abi::atomic::{Access, Order};

use super::AtomicOrdering;
use crate::on_device;

pub trait Word: Copy {
    /// Does an `Access` with an `Order` and a `MemoryScope`, each given by its number.
    ///
    /// # Safety
    /// `at` must be valid and aligned, and the order must suit the access.
    unsafe fn access<const ACCESS: u32, const ORDER: u32, const SCOPE: u32>(
        at: *mut Self,
        first: Self,
        second: Self,
    ) -> Self;
}

macro_rules! words {
    ($($word:ty: $atomic:ty, $signed:ty, $float:ty;)*) => {$(
        impl Word for $word {
            #[inline(always)]
            unsafe fn access<const ACCESS: u32, const ORDER: u32, const SCOPE: u32>(
                at: *mut Self,
                first: Self,
                second: Self,
            ) -> Self {
                fn on_host(cell: &$atomic, access: u32, first: $word, second: $word) -> $word {
                    let access = Access::from_number(access);
                    let new = |old: $word| Some(match access? {
                        Access::Load => return None,
                        Access::Store | Access::Exchange => first,
                        Access::CompareAndSwap => (old == first).then_some(second)?,
                        Access::Add => old.wrapping_add(first),
                        Access::FloatAdd => {
                            (<$float>::from_bits(old) + <$float>::from_bits(first)).to_bits()
                        }
                        Access::And => old & first,
                        Access::Or => old | first,
                        Access::Xor => old ^ first,
                        Access::Max => (old as $signed).max(first as $signed) as $word,
                        Access::Min => (old as $signed).min(first as $signed) as $word,
                        Access::UnsignedMax => old.max(first),
                        Access::UnsignedMin => old.min(first),
                    });
                    cell.fetch_update(Ordering::SeqCst, Ordering::SeqCst, new).unwrap_or_else(|old| old)
                }
                // SAFETY: the caller's promise.
                unsafe {
                    if !on_device() {
                        return on_host(<$atomic>::from_ptr(at), ACCESS, first, second);
                    }
                    op!(
                        "atomic", request(OpKind::Atomic),
                        (at => *mut $word, first => $word, second => $word) [ACCESS, ORDER, SCOPE] -> $word
                    )
                }
            }
        }
    )*};
}

words! {
    u32: AtomicU32, i32, f32;
    u64: AtomicU64, i64, f64;
}

/// As [`Word::access`], with an ordering that need not be a constant.
///
/// # Safety
/// `at` must be valid and aligned.
#[inline(always)]
#[track_caller]
pub unsafe fn access<W: Word, const ACCESS: u32, const SCOPE: u32>(
    at: *mut W,
    [first, second]: [W; 2],
    order: AtomicOrdering,
) -> W {
    macro_rules! with {
        ($order:ident) => {
            // SAFETY: the caller's promise, and the guards below.
            unsafe { W::access::<ACCESS, { Order::$order as u32 }, SCOPE>(at, first, second) }
        };
    }
    // These are constants, so that no load or store with a forbidden ordering is even compiled.
    macro_rules! unless {
        ($($access:ident)|+, $order:ident) => {
            if const { $(ACCESS == Access::$access as u32)||+ } {
                panic!(concat!("this atomic access can't have the ordering `", stringify!($order), "`"))
            } else {
                with!($order)
            }
        };
    }
    match order {
        AtomicOrdering::Relaxed => with!(Relaxed),
        AtomicOrdering::Acquire => unless!(Store, Acquire),
        AtomicOrdering::Release => unless!(Load, Release),
        AtomicOrdering::AcqRel => unless!(Load | Store, AcqRel),
        AtomicOrdering::SeqCst => with!(SeqCst),
    }
}
