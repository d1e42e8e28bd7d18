//! The ways in which a reduction or a scan combines values.

use core::ops::{Add, BitAnd as _, BitOr as _, BitXor as _};

/// An operation on `T` that is associative and commutative.
pub trait ReduceOp<T> {
    /// The value that changes no other.
    fn identity() -> T;
    /// Applies it.
    fn combine(a: T, b: T) -> T;
}

macro_rules! operations {
    ($($name:ident $doc:literal $([$($ty:ty: $identity:expr),*] = $method:ident)*;)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        $($(impl ReduceOp<$ty> for $name {
            #[inline(always)]
            fn identity() -> $ty {
                $identity
            }

            #[inline(always)]
            fn combine(a: $ty, b: $ty) -> $ty {
                a.$method(b)
            }
        })*)*
    )*};
}

operations! {
    Sum "Addition, which wraps for integers."
        [u32: 0, i32: 0, u64: 0, i64: 0] = wrapping_add [f32: 0.0, f64: 0.0] = add;
    Min "The least. A NaN loses to a number."
        [u32: u32::MAX, i32: i32::MAX, u64: u64::MAX, i64: i64::MAX] = min
        [f32: f32::INFINITY, f64: f64::INFINITY] = min;
    Max "The greatest. A NaN loses to a number."
        [u32: 0, i32: i32::MIN, u64: 0, i64: i64::MIN] = max
        [f32: f32::NEG_INFINITY, f64: f64::NEG_INFINITY] = max;
    BitAnd "The bits that all have." [u32: u32::MAX, u64: u64::MAX] = bitand;
    BitOr "The bits that any has." [u32: 0, u64: 0] = bitor;
    BitXor "The bits that an odd number have." [u32: 0, u64: 0] = bitxor;
}
