//! Correctly rounded arithmetic in any binary format and rounding mode, on bit patterns.
//!
//! An operation makes a [`Number`] that is exact, or whose lowest bit is a sticky bit.
//! [`Format::round`] then rounds once.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    negative: bool,
    magnitude: Magnitude,
}

#[derive(Clone, Copy, Debug)]
enum Magnitude {
    /// A significand times two to the power of an exponent.
    Finite(u128, i32),
    Infinite,
    Nan,
}

use Magnitude::*;

const NAN: Number = Number { negative: false, magnitude: Nan };

impl Format {
    pub const E4M3: Self = Self { exponent_bits: 4, fraction_bits: 3 };
    pub const E5M2: Self = Self { exponent_bits: 5, fraction_bits: 2 };
    pub const F16: Self = Self { exponent_bits: 5, fraction_bits: 10 };
    pub const BF16: Self = Self { exponent_bits: 8, fraction_bits: 7 };
    pub const TF32: Self = Self { exponent_bits: 8, fraction_bits: 10 };
    pub const F32: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    pub const F64: Self = Self { exponent_bits: 11, fraction_bits: 52 };

    pub fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The least magnitude that is not finite. E4M3 has no infinity, so there it is NaN.
    fn infinity(self) -> u64 {
        if self == Self::E4M3 { self.nan() } else { self.sign() - (1 << self.fraction_bits) }
    }

    /// The NaN that a GPU makes.
    pub fn nan(self) -> u64 {
        if self == Self::F64 { 0xfff8 << 48 } else { self.sign() - 1 }
    }

    pub fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub fn fraction_bits(self) -> u32 {
        self.fraction_bits
    }

    pub fn least_normal_exponent(self) -> i32 {
        1 - self.bias()
    }

    /// The exponent of a subnormal's last place.
    fn least_exponent(self) -> i32 {
        self.least_normal_exponent() - self.fraction_bits as i32
    }

    pub fn is_nan(self, bits: u64) -> bool {
        matches!(self.unpack(bits).magnitude, Nan)
    }

    /// Turns a subnormal into a zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        if (bits & (self.sign() - 1)) >> self.fraction_bits == 0 {
            bits & self.sign()
        } else {
            bits
        }
    }

    /// Turns an infinity into the greatest finite number of its sign.
    pub fn clamp_finite(self, bits: u64) -> u64 {
        bits - u64::from(bits & !self.sign() == self.infinity() && !self.is_nan(bits))
    }

    pub fn unpack(self, bits: u64) -> Number {
        let unsigned = bits & (self.sign() - 1);
        let field = (unsigned >> self.fraction_bits) as i32;
        let magnitude = match unsigned.cmp(&self.infinity()) {
            Ordering::Less => {
                let steps = (field - 1).max(0);
                let significand = unsigned - ((steps as u64) << self.fraction_bits);
                Finite(significand.into(), self.least_exponent() + steps)
            }
            Ordering::Equal if self != Self::E4M3 => Infinite,
            _ => Nan,
        };
        Number { negative: bits & self.sign() != 0, magnitude }
    }

    pub fn round(self, number: Number, rounding: Rounding) -> u64 {
        // With no infinity to go to, E4M3 saturates.
        let overflow = self.infinity() - u64::from(self == Self::E4M3);
        let unsigned = match number.magnitude {
            Nan => return self.nan(),
            Infinite => overflow,
            Finite(0, _) => 0,
            Finite(significand, exponent) => {
                let top = exponent + significand.ilog2() as i32;
                let last = (top - self.fraction_bits as i32).max(self.least_exponent());
                let kept = shift_rounding(significand, last - exponent, number.negative, rounding);
                // The hidden bit, and any carry out of the fraction, add to the exponent field.
                let packed =
                    (((last - self.least_exponent()) as u128) << self.fraction_bits) + kept;
                match (rounding, number.negative) {
                    _ if packed < self.infinity().into() => packed as u64,
                    (Rounding::Zero, _) | (Rounding::Down, false) | (Rounding::Up, true) => {
                        self.infinity() - 1
                    }
                    _ => overflow,
                }
            }
        };
        unsigned | if number.negative { self.sign() } else { 0 }
    }

    /// The value of `bits`, which an `f64` holds exactly.
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(Self::F64.round(self.unpack(bits), Rounding::Zero)),
        }
    }

    pub fn nearest(self, value: f64) -> u64 {
        self.round(Self::F64.unpack(value.to_bits()), Rounding::NearestEven)
    }
}

/// Divides the magnitude of a number by two to the power of `shift`, and rounds.
fn shift_rounding(value: u128, shift: i32, negative: bool, rounding: Rounding) -> u128 {
    if shift <= 0 {
        return value << -shift;
    }
    // Significands stay below 2^127, so a longer shift rounds as this one does.
    let shift = shift.min(128) as u32;
    let kept = value.checked_shr(shift).unwrap_or(0);
    let (lost, half) = (value << (128 - shift), 1 << 127);
    let up = match rounding {
        Rounding::NearestEven => lost > half || (lost == half && kept & 1 == 1),
        Rounding::NearestAway => lost >= half,
        Rounding::Zero => false,
        Rounding::Down => lost != 0 && negative,
        Rounding::Up => lost != 0 && !negative,
    };
    kept + u128::from(up)
}

/// Moves a significand's leading bit to bit `top`.
fn normalise(significand: u128, exponent: i32, top: u32) -> (u128, i32) {
    let shift = top - significand.ilog2();
    (significand << shift, exponent - shift as i32)
}

impl Number {
    pub fn from_integer(value: i128) -> Self {
        Self { negative: value < 0, magnitude: Finite(value.unsigned_abs(), 0) }
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    /// Rounds to a whole number.
    pub fn whole(self, rounding: Rounding) -> Self {
        match self.magnitude {
            Finite(significand, exponent @ ..0) => {
                let whole = shift_rounding(significand, -exponent, self.negative, rounding);
                Self { magnitude: Finite(whole, 0), ..self }
            }
            _ => self,
        }
    }

    /// The rounding mode only chooses the sign of an exact zero.
    pub fn sum(self, other: Self, rounding: Rounding) -> Self {
        let opposed = self.negative != other.negative;
        let zero = Self { negative: rounding == Rounding::Down, magnitude: Finite(0, 0) };
        let (a, b) = match (self.magnitude, other.magnitude) {
            (Nan, _) | (_, Nan) => return NAN,
            (Infinite, Infinite) if opposed => return NAN,
            (Finite(0, _), Finite(0, _)) if opposed => return zero,
            (Infinite, _) | (_, Finite(0, _)) => return self,
            (_, Infinite) | (Finite(0, _), _) => return other,
            (Finite(a, i), Finite(b, j)) => (normalise(a, i, 125), normalise(b, j, 125)),
        };
        let (negative, (large, exponent), (small, small_exponent)) =
            if (a.1, a.0) >= (b.1, b.0) { (self.negative, a, b) } else { (other.negative, b, a) };
        let shift = (exponent - small_exponent).min(127);
        let small = (small >> shift) | u128::from(small >> shift << shift != small);
        match if opposed { large - small } else { large + small } {
            0 => zero,
            total => Self { negative, magnitude: Finite(total, exponent) },
        }
    }

    pub fn product(self, other: Self) -> Self {
        let magnitude = match (self.magnitude, other.magnitude) {
            (Nan, _) | (_, Nan) | (Infinite, Finite(0, _)) | (Finite(0, _), Infinite) => Nan,
            (Infinite, _) | (_, Infinite) => Infinite,
            (Finite(a, i), Finite(b, j)) => Finite(a * b, i + j),
        };
        Self { negative: self.negative != other.negative, magnitude }
    }

    pub fn quotient(self, other: Self) -> Self {
        let magnitude = match (self.magnitude, other.magnitude) {
            (Nan, _) | (_, Nan) | (Infinite, Infinite) | (Finite(0, _), Finite(0, _)) => Nan,
            (Infinite, _) | (_, Finite(0, _)) => Infinite,
            (_, Infinite) | (Finite(0, _), _) => Finite(0, 0),
            (Finite(a, i), Finite(b, j)) => {
                let (a, i) = normalise(a, i, 125);
                Finite((a / b) | u128::from(a % b != 0), i - j)
            }
        };
        Self { negative: self.negative != other.negative, magnitude }
    }

    pub fn root(self) -> Self {
        match self.magnitude {
            Finite(0, _) => self,
            _ if self.negative => NAN,
            Finite(significand, exponent) => {
                let (significand, exponent) = normalise(significand, exponent, 124);
                let square = significand << (exponent & 1);
                let root = square.isqrt();
                let magnitude = Finite(root | u128::from(root * root != square), exponent >> 1);
                Self { negative: false, magnitude }
            }
            Infinite | Nan => self,
        }
    }
}
