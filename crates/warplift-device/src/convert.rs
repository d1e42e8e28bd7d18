//! Conversions between `f32` and the narrow formats, which are held as their bits.
//!
//! A name gives the result's format, then the argument's. `satfinite` gives the greatest finite
//! value in place of an infinity, and `rna` rounds ties away from zero. [`float`](crate::float)
//! explains the other modifiers.

use crate::half_crate::widen_half;

ptx_table! {
    /// Rounds two floats and packs them.
    safe (lo: f32, hi: f32) -> u32 = Pure(.. "$0, $2, $1;") [needs(Sm80)] {
        cvt_f16x2_f32 "cvt.rn.f16x2.f32", cvt_rz_f16x2_f32 "cvt.rz.f16x2.f32",
        cvt_rz_bf16x2_f32 "cvt.rz.bf16x2.f32", cvt_rn_relu_f16x2_f32 "cvt.rn.relu.f16x2.f32",
        cvt_rn_relu_bf16x2_f32 "cvt.rn.relu.bf16x2.f32",
    }
    /// Rounds two floats to 8 bits each.
    safe (lo: f32, hi: f32) -> u16 = Pure(.. "$0, $2, $1;") [needs(Sm89)] {
        cvt_rn_satfinite_e4m3x2_f32 "cvt.rn.satfinite.e4m3x2.f32",
        cvt_rn_satfinite_relu_e4m3x2_f32 "cvt.rn.satfinite.relu.e4m3x2.f32",
        cvt_rn_satfinite_e5m2x2_f32 "cvt.rn.satfinite.e5m2x2.f32",
        cvt_rn_satfinite_relu_e5m2x2_f32 "cvt.rn.satfinite.relu.e5m2x2.f32",
    }
    /// Rounds two `f16`s to 8 bits each.
    safe (packed: u32) -> u16 = Pure(.. "$0, $1;") [needs(Sm89)] {
        cvt_rn_satfinite_e4m3x2_f16x2 "cvt.rn.satfinite.e4m3x2.f16x2",
        cvt_rn_satfinite_relu_e4m3x2_f16x2 "cvt.rn.satfinite.relu.e4m3x2.f16x2",
        cvt_rn_satfinite_e5m2x2_f16x2 "cvt.rn.satfinite.e5m2x2.f16x2",
        cvt_rn_satfinite_relu_e5m2x2_f16x2 "cvt.rn.satfinite.relu.e5m2x2.f16x2",
    }
    /// Widens two 8-bit floats.
    safe (packed: u16) -> u32 = Pure(.. "$0, $1;") [needs(Sm89)] {
        cvt_rn_f16x2_e4m3x2 "cvt.rn.f16x2.e4m3x2",
        cvt_rn_relu_f16x2_e4m3x2 "cvt.rn.relu.f16x2.e4m3x2",
        cvt_rn_f16x2_e5m2x2 "cvt.rn.f16x2.e5m2x2",
        cvt_rn_relu_f16x2_e5m2x2 "cvt.rn.relu.f16x2.e5m2x2",
    }
    /// Rounds to 11 bits of precision.
    safe (value: f32) -> u32 = Pure(.. "$0, $1;") [needs(Sm80)] {
        cvt_rna_tf32_f32 "cvt.rna.tf32.f32",
    }
    safe (value: f32) -> u32 = Pure(.. "$0, $1;") [needs(Sm90)] {
        cvt_rn_tf32_f32 "cvt.rn.tf32.f32", cvt_rn_relu_tf32_f32 "cvt.rn.relu.tf32.f32",
        cvt_rz_tf32_f32 "cvt.rz.tf32.f32", cvt_rz_relu_tf32_f32 "cvt.rz.relu.tf32.f32",
    }
}

/// PTX has these as instructions only for later GPUs and drivers.
macro_rules! finite {
    ($($name:ident = $plain:ident;)*) => {$(
        #[doc = concat!("As [`", stringify!($plain), "`], but never infinite.")]
        #[inline(always)]
        pub fn $name(value: f32) -> u32 {
            const GREATEST: f32 = f32::from_bits(0x7f7f_e000);
            $plain(value.clamp(-GREATEST, GREATEST))
        }
    )*};
}

finite! {
    cvt_rna_satfinite_tf32_f32 = cvt_rna_tf32_f32;
    cvt_rn_satfinite_tf32_f32 = cvt_rn_tf32_f32;
    cvt_rz_satfinite_tf32_f32 = cvt_rz_tf32_f32;
    cvt_rn_relu_satfinite_tf32_f32 = cvt_rn_relu_tf32_f32;
    cvt_rz_relu_satfinite_tf32_f32 = cvt_rz_relu_tf32_f32;
}

#[inline(always)]
fn from_bf16(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

macro_rules! unpack {
    ($($widen:ident: $both:ident $low:ident $high:ident;)*) => {$(
        /// The low half and the high half, exactly.
        #[inline(always)]
        pub fn $both(packed: u32) -> (f32, f32) {
            ($low(packed), $high(packed))
        }

        /// The low half, exactly.
        #[inline(always)]
        pub fn $low(packed: u32) -> f32 {
            $widen(packed as u16)
        }

        /// The high half, exactly.
        #[inline(always)]
        pub fn $high(packed: u32) -> f32 {
            $low(packed >> 16)
        }
    )*};
}

unpack! {
    widen_half: cvt_f32x2_f16x2 cvt_f32_f16x2_lo cvt_f32_f16x2_hi;
    from_bf16: cvt_f32x2_bf16x2 cvt_f32_bf16x2_lo cvt_f32_bf16x2_hi;
}
