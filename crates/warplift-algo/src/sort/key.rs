//! The types that can be sorted, each as an unsigned integer in the same order.

use crate::Element;

/// A number that [`Primitives::sort`](crate::Primitives::sort) can order. This trait is sealed.
///
/// Floats are in the order of `total_cmp`: -0 comes before +0, and NaNs go to the end of their sign.
pub trait Key: Element + Radix {}

/// A key's digits. The sort stores in bounds only if these functions are pure, so it is sealed.
pub trait Radix {
    /// The greatest encoded key.
    const LAST: Self;
    /// Maps the key to bits that, read as an unsigned integer, sort in the same order.
    fn encode(self) -> Self;
    /// The inverse of `encode`.
    fn decode(self) -> Self;
    /// The byte of an encoded key that starts at bit `shift`.
    fn digit(self, shift: u32) -> u32;
}

macro_rules! keys {
    ($($($key:ty: $bits:ty),* => |$x:ident, $sign:ident| $encode:expr, $decode:expr;)*) => {$($(
        impl Key for $key {}

        impl Radix for $key {
            const LAST: Self = <$key>::from_ne_bytes([0xFF; size_of::<$key>()]);

            #[inline(always)]
            fn encode(self) -> Self {
                let ($x, $sign): ($bits, $bits) = (bytemuck::cast(self), 1 << (<$bits>::BITS - 1));
                bytemuck::cast($encode)
            }

            #[inline(always)]
            fn decode(self) -> Self {
                let ($x, $sign): ($bits, $bits) = (bytemuck::cast(self), 1 << (<$bits>::BITS - 1));
                bytemuck::cast($decode)
            }

            #[inline(always)]
            fn digit(self, shift: u32) -> u32 {
                bytemuck::cast::<_, $bits>(self).wrapping_shr(shift) as u32 & 0xFF
            }
        }
    )*)*};
}

keys! {
    u8: u8, u16: u16, u32: u32, u64: u64, u128: u128, usize: usize => |x, _sign| x, x;
    i8: u8, i16: u16, i32: u32, i64: u64, i128: u128, isize: usize => |x, sign| x ^ sign, x ^ sign;
    f32: u32, f64: u64 => |x, sign|
        if x & sign == 0 { x ^ sign } else { !x },
        if x & sign == 0 { !x } else { x ^ sign };
}
