//! Converts between floats and integers.
//!
//! The back end can't convert 128-bit integers at all, and spends up to eight instructions on
//! clamping a float, which a GPU's own conversion does.

use crate::nvidia;

macro_rules! from_wide {
    ($($unsigned:ident $signed:ident -> $float:ident, $bits:ty;)*) => {$(
        #[inline]
        fn $unsigned(x: u128) -> $float {
            let shift = 64u32.wrapping_sub(((x >> 64) as u64).leading_zeros());
            let top = x.wrapping_shr(shift);
            // The bits that are shifted out lie far below the rounding, and only break a tie.
            let rounded = (top as u64 | u64::from(top.wrapping_shl(shift) != x)) as $float;
            let exponent = <$bits>::from(shift) << ($float::MANTISSA_DIGITS - 1);
            $float::from_bits(rounded.to_bits().wrapping_add(exponent))
        }

        #[inline]
        fn $signed(x: i128) -> $float {
            let size = $unsigned(x.unsigned_abs());
            if x < 0 { -size } else { size }
        }
    )*};
}

from_wide! {
    u128_to_f32 i128_to_f32 -> f32, u32;
    u128_to_f64 i128_to_f64 -> f64, u64;
}

macro_rules! to_wide {
    ($($unsigned:ident $signed:ident($float:ident);)*) => {$(
        #[inline]
        fn $unsigned(x: $float) -> u128 {
            const FRACTION: u32 = $float::MANTISSA_DIGITS - 1;
            let bits = u128::from(x.to_bits());
            let exponent = ((bits >> FRACTION) as u32).wrapping_sub($float::MAX_EXP as u32 - 1);
            let significand = bits << (127 - FRACTION) | 1 << 127;
            match exponent {
                _ if x.is_nan() || x < 1.0 => 0,
                ..128 => significand.wrapping_shr(127 ^ exponent),
                _ => u128::MAX,
            }
        }

        #[inline]
        fn $signed(x: $float) -> i128 {
            let size = $unsigned(x.abs());
            if x < 0.0 {
                (size.min(1 << 127) as i128).wrapping_neg()
            } else {
                size.min(i128::MAX as u128) as i128
            }
        }
    )*};
}

to_wide! {
    f32_to_u128 f32_to_i128(f32);
    f64_to_u128 f64_to_i128(f64);
}

substitute! {
    "__floatuntisf" => u128_to_f32;
    "__floattisf" => i128_to_f32;
    "__floatuntidf" => u128_to_f64;
    "__floattidf" => i128_to_f64;
    "__fixunssfti" => f32_to_u128;
    "__fixsfti" => f32_to_i128;
    "__fixunsdfti" => f64_to_u128;
    "__fixdfti" => f64_to_i128;
    "llvm.fptoui.sat.i128.f32" => f32_to_u128;
    "llvm.fptosi.sat.i128.f32" => f32_to_i128;
    "llvm.fptoui.sat.i128.f64" => f64_to_u128;
    "llvm.fptosi.sat.i128.f64" => f64_to_i128;
}

/// A row is a float, its conversion, whether that gives 0 for a NaN, and the casts made of it.
macro_rules! saturating {
    ($($float:ident, $convert:ident, $zero_for_nan:literal: $($name:literal $int:ty),*;)*) => {$($(
        const _: () = {
            #[inline(always)]
            fn cast(x: $float) -> $int {
                let converted = nvidia::$convert(x).max(<$int>::MIN.into()).min(<$int>::MAX.into());
                if !$zero_for_nan && x.is_nan() { 0 } else { converted as $int }
            }
            substitute! { for NVPTX; concat!("lowered llvm.", $name, ".", stringify!($float)) => cast; }
        };
    )*)*};
}

saturating! {
    f32, f32_to_i32, true: "fptosi.sat.i8" i8, "fptosi.sat.i16" i16, "fptosi.sat.i32" i32;
    f32, f32_to_u32, true: "fptoui.sat.i8" u8, "fptoui.sat.i16" u16, "fptoui.sat.i32" u32;
    f32, f32_to_i64, false: "fptosi.sat.i64" i64;
    f32, f32_to_u64, false: "fptoui.sat.i64" u64;
    f64, f64_to_i32, false: "fptosi.sat.i8" i8, "fptosi.sat.i16" i16, "fptosi.sat.i32" i32;
    f64, f64_to_u32, false: "fptoui.sat.i8" u8, "fptoui.sat.i16" u16, "fptoui.sat.i32" u32;
    f64, f64_to_i64, false: "fptosi.sat.i64" i64;
    f64, f64_to_u64, false: "fptoui.sat.i64" u64;
}
