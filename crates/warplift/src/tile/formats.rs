//! The floats that only tensor cores compute with. Each converts as NVIDIA's instructions do.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use half::f16;

/// An `f32` of which only the top 11 bits of precision count.
///
/// Any `f32` is one, so `view.cast::<Tf32>()` multiplies a buffer of them on the tensor cores. That
/// truncates each, where [`Number::from_f32`](super::Number::from_f32) rounds.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Tf32(pub f32);

/// The bits of an 8-bit float with 4 bits of exponent. The greatest is 448, and there is no infinity.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct E4m3(pub u8);

/// The bits of an 8-bit float with 5 bits of exponent. The greatest finite one is 57,344.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct E5m2(pub u8);

impl Tf32 {
    const KEPT: u32 = !0x1fff;

    /// Ties go away from zero.
    #[inline]
    pub(super) fn narrow(value: f32) -> Self {
        let rounded = f32::from_bits(value.to_bits().wrapping_add(0x1000) & Self::KEPT);
        Self(if value.is_nan() { f32::NAN } else { rounded })
    }

    #[inline]
    pub(super) fn widen(self) -> f32 {
        f32::from_bits(self.0.to_bits() & Self::KEPT)
    }
}

/// Rounds to the nearest 8-bit float, with ties to even, and gives the greatest in place of any greater.
#[inline(always)]
fn to_eight_bits(value: f32, fraction_bits: u32, greatest: f32) -> u8 {
    let bias = (1 << (6 - fraction_bits)) - 1;
    let dropped = 23 - fraction_bits;
    let magnitude = value.abs().min(greatest);
    // Adding a float whose last place is the result's makes the hardware round.
    let exponent = (magnitude.to_bits() >> 23).max(128 - bias);
    let step = f32::from_bits((exponent + dropped) << 23);
    let steps = (magnitude + step).to_bits() - step.to_bits();
    let bits = ((exponent - (128 - bias)) << fraction_bits) + steps;
    if value.is_nan() { 0x7f } else { (value.to_bits() >> 24 & 0x80 | bits) as u8 }
}

impl E4m3 {
    #[inline]
    pub(super) fn narrow(value: f32) -> Self {
        Self(to_eight_bits(value, 3, 448.0))
    }

    #[inline]
    pub(super) fn widen(self) -> f32 {
        let bits = u16::from(self.0);
        let scaled = f16::from_bits((bits & 0x80) << 8 | (bits & 0x7f) << 7).to_f32();
        if bits & 0x7f == 0x7f { f32::NAN } else { scaled * 256.0 }
    }
}

impl E5m2 {
    #[inline]
    pub(super) fn narrow(value: f32) -> Self {
        Self(to_eight_bits(value, 2, 57_344.0))
    }

    #[inline]
    pub(super) fn widen(self) -> f32 {
        f16::from_bits(u16::from(self.0) << 8).to_f32()
    }
}

macro_rules! formats {
    ($($ty:ident),*) => {$(
        // SAFETY: it is a plain number.
        unsafe impl Zeroable for $ty {}
        // SAFETY: as above.
        unsafe impl Pod for $ty {}

        impl fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.widen().fmt(f)
            }
        }

        impl PartialEq for $ty {
            fn eq(&self, other: &Self) -> bool {
                self.widen() == other.widen()
            }
        }
    )*};
}

formats!(Tf32, E4m3, E5m2);

#[cfg(test)]
mod tests {
    use super::*;

    /// Each finite value comes back, and what lies between two goes to the nearer, or else the even one.
    fn rounds(widen: fn(u8) -> f32, narrow: fn(f32) -> u8, greatest: u8) {
        for bits in 0..greatest {
            let middle = widen(bits).midpoint(widen(bits + 1));
            let tried = [widen(bits), middle.next_down(), middle, middle.next_up()];
            let expected = [bits, bits, bits + bits % 2, bits + 1];
            assert_eq!(tried.map(narrow), expected);
            assert_eq!(tried.map(|value| narrow(-value)), expected.map(|bits| bits | 0x80));
        }
        assert_eq!([1e9, f32::INFINITY, f32::NAN].map(narrow), [greatest, greatest, 0x7f]);
        assert!(widen(0x7f).is_nan());
    }

    #[test]
    fn eight_bit_floats_round_to_nearest_and_saturate() {
        rounds(|bits| E4m3(bits).widen(), |value| E4m3::narrow(value).0, 0x7e);
        rounds(|bits| E5m2(bits).widen(), |value| E5m2::narrow(value).0, 0x7b);
        assert_eq!([1, 0x38, 0x7e].map(|bits| E4m3(bits).widen()), [2_f32.powi(-9), 1.0, 448.0]);
        assert_eq!(
            [1, 0x3c, 0x7b].map(|bits| E5m2(bits).widen()),
            [2_f32.powi(-16), 1.0, 57_344.0]
        );
    }

    #[test]
    fn tf32_rounds_ties_away_and_is_read_truncated() {
        let tie = 1.0 + 2_f32.powi(-11);
        assert_eq!([Tf32::narrow(tie).widen(), Tf32(tie).widen()], [1.0 + 2_f32.powi(-10), 1.0]);
        assert!(Tf32::narrow(f32::from_bits(0x7fff_ffff)).widen().is_nan());
    }
}
