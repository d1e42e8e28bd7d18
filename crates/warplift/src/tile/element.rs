//! The numbers that tiles hold, and the instructions that convert and multiply each.

use bytemuck::{Pod, cast};
use half::{bf16, f16};

use super::block::has_tensor_cores;
use super::sealed::Sealed;
use super::{AnyMajor, ColumnMajor, E4m3, E5m2, Layout, RowMajor, Tf32};
use crate::{Feature, TmaElement, convert, has_feature, tcgen05, wgmma, wmma};

/// What a matrix can hold: an [`Element`] or an [`Accumulator`].
pub trait Number: Sealed + Pod + Default + Send + Sync + 'static {
    /// An integer of its size.
    #[doc(hidden)]
    type Bits: TmaElement + Pod + Into<u32>;
    #[doc(hidden)]
    const IS_INTEGER: bool = false;

    /// The nearest. An integer or an 8-bit float saturates.
    fn from_f32(value: f32) -> Self;

    /// Its value, which is exact unless it is an `i32` above 2²⁴.
    fn to_f32(self) -> f32;

    /// [`from_f32`](Self::from_f32) of two, in one instruction where there is one.
    #[doc(hidden)]
    #[inline(always)]
    fn from_pair([low, high]: [f32; 2]) -> [Self; 2] {
        [Self::from_f32(low), Self::from_f32(high)]
    }

    /// Converts through `f32`, unless an integer becomes an `i32`.
    #[inline(always)]
    fn cast<U: Number>(self) -> U {
        let unused = 32 - 8 * size_of::<Self>() as u32;
        match Self::IS_INTEGER && U::IS_INTEGER && size_of::<U>() == 4 {
            true => from_word(((to_word(self) << unused) as i32 >> unused) as u32),
            false => U::from_f32(self.to_f32()),
        }
    }
}

/// A number's bits, in the low end of a word.
#[inline(always)]
pub fn to_word<T: Number>(value: T) -> u32 {
    // SAFETY: they are plain numbers of one size.
    unsafe { std::mem::transmute_copy::<T, T::Bits>(&value) }.into()
}

#[inline(always)]
pub fn from_word<T: Number>(word: u32) -> T {
    // SAFETY: any bits are a `T`, which is no larger, and every target is little-endian.
    unsafe { std::mem::transmute_copy(&word) }
}

/// Whether there are instructions for 8-bit floats.
#[inline(always)]
fn has_fp8() -> bool {
    has_feature(Feature::Sm89)
}

macro_rules! numbers {
    ($(
        $ty:ident: $bits:ty, $narrow:expr, $widen:expr $(, if $has:ident $pair:path)? $(, $is_integer:literal)?;
    )*) => {$(
        impl Sealed for $ty {}

        impl Number for $ty {
            type Bits = $bits;
            $(const IS_INTEGER: bool = $is_integer;)?

            #[inline(always)]
            fn from_f32(value: f32) -> Self {
                ($narrow)(value)
            }

            #[inline(always)]
            fn to_f32(self) -> f32 {
                ($widen)(self)
            }

            $(#[inline(always)]
            fn from_pair([low, high]: [f32; 2]) -> [Self; 2] {
                if $has() { cast($pair(low, high)) } else { [($narrow)(low), ($narrow)(high)] }
            })?
        }
    )*};
}

numbers! {
    f32: u32, f32::from, f32::from;
    i32: u32, |value: f32| value.round_ties_even() as i32, |value| value as f32, true;
    i8: u8, |value: f32| value.round_ties_even() as i8, f32::from, true;
    bf16: u16, bf16::from_f32, bf16::to_f32, if has_tensor_cores tcgen05::cvt_f32x2_bf16x2;
    f16: u16, f16::from_f32, f16::to_f32, if has_tensor_cores convert::cvt_f16x2_f32;
    Tf32: u32, Tf32::narrow, Tf32::widen;
    E4m3: u8, E4m3::narrow, E4m3::widen, if has_fp8 convert::cvt_rn_satfinite_e4m3x2_f32;
    E5m2: u8, E5m2::narrow, E5m2::widen, if has_fp8 convert::cvt_rn_satfinite_e5m2x2_f32;
}

/// What products are added up in: `f32`, or `i32`.
pub trait Accumulator: Number + PartialEq {
    /// `self + a * b`. An `f32` is rounded once, and an `i32` wraps.
    fn plus_product(self, a: Self, b: Self) -> Self;
    /// `self + other`. An `i32` wraps.
    fn plus(self, other: Self) -> Self;
    /// `self * other`. An `i32` wraps.
    fn times(self, other: Self) -> Self;
    /// The greater, or the one that is no NaN.
    fn greater(self, other: Self) -> Self;
}

macro_rules! accumulators {
    ($($ty:ty: |$sum:ident, $a:ident, $b:ident| $fused:expr, $plus:expr, $times:expr;)*) => {$(
        impl Accumulator for $ty {
            #[inline(always)]
            fn plus_product(self, $a: Self, $b: Self) -> Self {
                let $sum = self;
                $fused
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }

            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}

accumulators! {
    f32: |sum, a, b| a.mul_add(b, sum), std::ops::Add::add, std::ops::Mul::mul;
    i32: |sum, a, b| sum.wrapping_add(a.wrapping_mul(b)), i32::wrapping_add, i32::wrapping_mul;
}

/// What tensor cores multiply. [The module](super#sizes-and-elements) lists them.
pub trait Element: Number {
    /// What its products are added up in.
    type Sum: Accumulator;
    /// The layout of a left factor that suits the most views without a copy.
    type Left: Layout;
    /// The same for a right factor.
    type Right: Layout;
    #[doc(hidden)]
    type Wgmma: wgmma::Element<Sum = Self::Sum>;

    /// One `mma.sync`, over 32 bytes of `k`.
    ///
    /// # Safety
    /// The whole warp must call it together.
    #[doc(hidden)]
    unsafe fn mma(c: [Self::Sum; 4], a: [u32; 4], b: [u32; 2]) -> [Self::Sum; 4];
}

/// Multiplies 8-bit floats as `f16`s, which hold them exactly. The order along `k` changes alike in both factors.
///
/// # Safety
/// As for [`Element::mma`].
#[inline(always)]
unsafe fn mma_as_halves<T: Number>(c: [f32; 4], a: [u32; 4], b: [u32; 2]) -> [f32; 4] {
    let pair = |word: u32| {
        let [low, high] = [word, word >> 8].map(|byte| from_word::<T>(byte).to_f32());
        convert::cvt_f16x2_f32(low, high)
    };
    let half = |c, [upper, lower]: [u32; 2], b: u32| {
        let a = [pair(upper), pair(lower), pair(upper >> 16), pair(lower >> 16)];
        // SAFETY: the caller's promise.
        unsafe { wmma::mma_m16n8k16_f32_f16(c, a, [pair(b), pair(b >> 16)]) }
    };
    half(half(c, [a[0], a[1]], b[0]), [a[2], a[3]], b[1])
}

macro_rules! elements {
    ($($ty:ident -> $sum:ty: $left:ty, $right:ty, $wgmma:ident, $mma:ident $(if $has:ident)?;)*) => {$(
        impl Element for $ty {
            type Sum = $sum;
            type Left = $left;
            type Right = $right;
            type Wgmma = wgmma::$wgmma;

            #[inline(always)]
            unsafe fn mma(c: [$sum; 4], a: [u32; 4], b: [u32; 2]) -> [$sum; 4] {
                // SAFETY: the caller's promise.
                unsafe {
                    $(if !$has() {
                        return mma_as_halves::<Self>(c, a, b);
                    })?
                    wmma::$mma(c, a, b)
                }
            }
        }
    )*};
}

elements! {
    bf16 -> f32: AnyMajor, AnyMajor, Bf16, mma_m16n8k16_f32_bf16;
    f16 -> f32: AnyMajor, AnyMajor, F16, mma_m16n8k16_f32_f16;
    Tf32 -> f32: RowMajor, ColumnMajor, Tf32, mma_m16n8k8_f32_tf32;
    E4m3 -> f32: RowMajor, ColumnMajor, E4m3, mma_m16n8k32_fp8_f32_e4m3_e4m3 if has_fp8;
    E5m2 -> f32: RowMajor, ColumnMajor, E5m2, mma_m16n8k32_fp8_f32_e5m2_e5m2 if has_fp8;
    i8 -> i32: RowMajor, ColumnMajor, S8, mma_m16n8k32_s32_s8;
}
