//! One lane of each NEON instruction that LLVM has no portable form of.
//!
//! Every AArch64 processor has them, so crates use them without asking. A row also serves the pairwise
//! and across-vector forms, whose names end in `p` and `v`. Nothing overflows an `i128`.

use crate::maths::exact;

use super::aarch64::rows;

#[inline(always)]
fn signed(x: u64, bits: u32) -> i128 {
    ((x << (64 - bits)) as i64 >> (64 - bits)).into()
}

#[inline(always)]
fn unsigned(x: u64, _bits: u32) -> i128 {
    x.into()
}

#[inline(always)]
fn clamp_signed(x: i128, bits: u32) -> i128 {
    x.max(-1 << (bits - 1)).min((1 << (bits - 1)) - 1)
}

#[inline(always)]
fn clamp_unsigned(x: i128, bits: u32) -> i128 {
    x.max(0).min((1 << bits) - 1)
}

/// Shifts right by at least 1, to the nearest if `rounds`.
#[inline(always)]
fn right(x: i128, count: u64, rounds: bool) -> i128 {
    let count = count.min(65) as u32;
    (x + (i128::from(rounds) << (count - 1))) >> count
}

/// The count is a signed byte, and a negative one shifts right. A result that is beyond any lane's
/// range keeps its sign and its low 64 bits.
#[inline(always)]
fn shift(x: i128, count: u64, rounds: bool) -> i128 {
    match count as i8 {
        count @ ..0 => right(x, count.unsigned_abs().into(), rounds),
        count @ 0..64 => x << count,
        _ => x.signum() << 64,
    }
}

/// The product of two bytes as polynomials.
#[inline(always)]
fn carryless(x: u64, y: u64) -> u64 {
    (0..8).fold(0, |product, bit| product ^ (x * (y & 1 << bit)))
}

macro_rules! integers {
    ($($s:literal: $read:ident, $clamp:ident;)*) => {
        rows! {$(
            concat!($s, "addl") => |x, y; n| $read(x, n) + $read(y, n);
            concat!($s, "max") => |x, y; n| $read(x, n).max($read(y, n));
            concat!($s, "min") => |x, y; n| $read(x, n).min($read(y, n));
            concat!($s, "abd") => |x, y; n| $read(x, n).abs_diff($read(y, n));
            concat!($s, "hadd") => |x, y; n| right($read(x, n) + $read(y, n), 1, false);
            concat!($s, "rhadd") => |x, y; n| right($read(x, n) + $read(y, n), 1, true);
            concat!($s, "hsub") => |x, y; n| right($read(x, n) - $read(y, n), 1, false);
            concat!($s, "shl") => |x, y; n| shift($read(x, n), y, false);
            concat!($s, "rshl") => |x, y; n| shift($read(x, n), y, true);
            concat!($s, "qadd") => |x, y; n| $clamp($read(x, n) + $read(y, n), n);
            concat!($s, "qsub") => |x, y; n| $clamp($read(x, n) - $read(y, n), n);
            concat!($s, "qshl") => |x, y; n| $clamp(shift($read(x, n), y, false), n);
            concat!($s, "qrshl") => |x, y; n| $clamp(shift($read(x, n), y, true), n);
            concat!($s, "qxtn") => |x; n| $clamp($read(x, n), n / 2);
            concat!($s, "qshrn") => |x, y; n| $clamp(right($read(x, n), y, false), n / 2);
            concat!($s, "qrshrn") => |x, y; n| $clamp(right($read(x, n), y, true), n / 2);
        )*}
    };
}

integers! {
    "s": signed, clamp_signed;
    "u": unsigned, clamp_unsigned;
}

#[inline(always)]
fn doubled_product(x: u64, y: u64, bits: u32) -> i128 {
    2 * signed(x, bits) * signed(y, bits)
}

rows! {
    "abs" => |x; n| signed(x, n).abs();
    "cls" => |x; n| (signed(x, n) ^ signed(x, n) >> 64).leading_zeros() - (129 - n);
    "sqabs" => |x; n| clamp_signed(signed(x, n).abs(), n);
    "sqneg" => |x; n| clamp_signed(-signed(x, n), n);
    "suqadd" => |x, y; n| clamp_signed(signed(x, n) + unsigned(y, n), n);
    "usqadd" => |x, y; n| clamp_unsigned(unsigned(x, n) + signed(y, n), n);
    "sqxtun" => |x; n| clamp_unsigned(signed(x, n), n / 2);
    "sqshlu" => |x, y; n| clamp_unsigned(shift(signed(x, n), y, false), n);
    "sqshrun" => |x, y; n| clamp_unsigned(right(signed(x, n), y, false), n / 2);
    "sqrshrun" => |x, y; n| clamp_unsigned(right(signed(x, n), y, true), n / 2);
    "rshrn" => |x, y; _| right(x.into(), y, true);
    "raddhn" => |x, y; n| right(x.wrapping_add(y).into(), (n / 2).into(), true);
    "rsubhn" => |x, y; n| right(x.wrapping_sub(y).into(), (n / 2).into(), true);
    "vsli" => |x, y, count; _| y << count | x & !(u64::MAX << count);
    "sqdmulh" => |x, y; n| clamp_signed(right(doubled_product(x, y, n), n.into(), false), n);
    "sqrdmulh" => |x, y; n| clamp_signed(right(doubled_product(x, y, n), n.into(), true), n);
    "sqdmull", "sqdmulls" => |x, y; n| clamp_signed(doubled_product(x, y, n), 2 * n);
    "pmul", "pmull" => |x, y; _| carryless(x, y);
}

/// Makes the rows of floats. Each result is an expression in which `float`, `int` and `uint` name the
/// types of the lanes' width.
macro_rules! floats {
    ($($($name:literal),+ => |$($x:ident: $ty:ident),*| $result:expr;)*) => {
        rows! {$(
            $($name),+ => |$($x),*; bits| match bits {
                32 => floats!(@in single, |$($x: $ty),*| $result),
                _ => floats!(@in double, |$($x: $ty),*| $result),
            };
        )*}
    };
    (@in $width:ident, |$($x:ident: $ty:ident),*| $result:expr) => {{
        use $width::*;
        $(let $x: $ty = bytemuck::cast($x as uint);)*
        bytemuck::cast::<_, uint>($result) as u64
    }};
}

macro_rules! widths {
    ($($name:ident: $float:ty, $int:ty, $uint:ty, $($f:ident = $exact:ident),*;)*) => {$(
        #[allow(non_camel_case_types)]
        mod $name {
            pub(super) use super::exact::{$($exact as $f),*};

            pub type float = $float;
            pub type int = $int;
            pub type uint = $uint;

            /// The greater, where -0 is below 0, or else a NaN.
            #[inline(always)]
            pub fn maximum(x: float, y: float) -> float {
                let ordered = if x.total_cmp(&y).is_gt() { x } else { y };
                if x.is_nan() || y.is_nan() { x + y } else { ordered }
            }

            /// The same, but that a number beats a NaN.
            #[inline(always)]
            pub fn maximum_number(x: float, y: float) -> float {
                maximum(if x.is_nan() { y } else { x }, if y.is_nan() { x } else { y })
            }

            /// Whether their product is zero times infinity, for which several instructions give no NaN.
            #[inline(always)]
            pub fn is_indefinite(x: float, y: float) -> bool {
                x == 0.0 && y.is_infinite() || y == 0.0 && x.is_infinite()
            }

            #[inline(always)]
            pub fn two_to(power: int) -> float {
                (1u128 << power) as float
            }
        }
    )*};
}

widths! {
    single: f32, i32, u32,
        sqrt = sqrtf, fma = fmaf, floor = floorf, ceil = ceilf, rint = rintf, round = roundf;
    double: f64, i64, u64,
        sqrt = sqrt, fma = fma, floor = floor, ceil = ceil, rint = rint, round = round;
}

floats! {
    "fadd" => |x: float, y: float| x + y;
    "fabd" => |x: float, y: float| (x - y).abs();
    "fmax" => |x: float, y: float| maximum(x, y);
    "fmin" => |x: float, y: float| -maximum(-x, -y);
    "fmaxnm" => |x: float, y: float| maximum_number(x, y);
    "fminnm" => |x: float, y: float| -maximum_number(-x, -y);
    "facge" => |x: float, y: float| -int::from(x.abs() >= y.abs());
    "facgt" => |x: float, y: float| -int::from(x.abs() > y.abs());
    "fmulx" => |x: float, y: float|
        if is_indefinite(x, y) { 2.0 * x.signum() * y.signum() } else { x * y };

    // `libm` writes these in assembly.
    "v.fsqrt" => |x: float| sqrt(x);
    "v.frintn" => |x: float| rint(x);
    "v.fmadd" => |x: float, y: float, z: float| fma(x, y, z);

    // The processor gives these to 8 bits.
    "frecpe" => |x: float| 1.0 / x;
    "frsqrte" => |x: float| 1.0 / sqrt(x);
    "frecps" => |x: float, y: float| if is_indefinite(x, y) { 2.0 } else { fma(-x, y, 2.0) };
    "frsqrts" => |x: float, y: float| match (is_indefinite(x, y), x.abs() > y.abs()) {
        (true, _) => 1.5,
        // Halving the larger first is exact, and keeps the product from overflowing.
        (_, true) => fma(x / -2.0, y, 1.5),
        (_, false) => fma(x, y / -2.0, 1.5),
    };

    "fcvtns" => |x: float| rint(x) as int;
    "fcvtnu" => |x: float| rint(x) as uint;
    "fcvtas" => |x: float| round(x) as int;
    "fcvtau" => |x: float| round(x) as uint;
    "fcvtms" => |x: float| floor(x) as int;
    "fcvtmu" => |x: float| floor(x) as uint;
    "fcvtps" => |x: float| ceil(x) as int;
    "fcvtpu" => |x: float| ceil(x) as uint;
    "vcvtfp2fxs" => |x: float, point: int| (x * two_to(point)) as int;
    "vcvtfp2fxu" => |x: float, point: int| (x * two_to(point)) as uint;
    "vcvtfxs2fp" => |x: int, point: int| x as float / two_to(point);
    "vcvtfxu2fp" => |x: uint, point: int| x as float / two_to(point);
}
