//! Every float operation that has one right answer, and every cast from a float, on edge values.

use crate::differential::{Bits, log, noise, same};
use crate::pairs;

macro_rules! floats {
    ($($float:ident),*) => {$(
        mod $float {
            use super::*;

            fn with_negatives(values: impl IntoIterator<Item = $float>) -> Vec<$float> {
                values.into_iter().flat_map(|x| [x, -x]).collect()
            }

            fn specials() -> Vec<$float> {
                let (tiny, least) = ($float::from_bits(1), $float::MIN_POSITIVE);
                let ends = [tiny, least.next_down(), least, $float::MAX, $float::INFINITY, $float::NAN];
                let halves = [$float::next_down(0.5), 0.5, 1.5, 2.5, 0.5 / $float::EPSILON + 0.5];
                with_negatives([0.0, 0.1, 1.0, 3.0, 1e20].into_iter().chain(ends).chain(halves))
            }

            #[test]
            fn operations() {
                same(&pairs(&specials()), |&[a, b], log| {
                    log!(log, (a + b).bits(), (a - b).bits(), (a * b).bits(), (a / b).bits());
                    log!(log, (a % b).bits(), a.mul_add(b, a).bits(), a.midpoint(b).bits());
                    log!(log, a == b, a != b, a < b, a <= b, a > b, a >= b);
                    log!(log, a.partial_cmp(&b), a.total_cmp(&b), a.classify() as u8);
                    // Rust does not specify which of two zeros is the lesser.
                    log!(log, (a.min(b) + 0.0).bits(), (a.max(b) + 0.0).bits());
                    log!(log, a.clamp(-1.0, 2.0).bits(), a.clamp(0.0, 1.0).bits(), a.signum().bits());
                    // These keep every other bit, even of a NaN.
                    log!(log, (-a).to_bits(), a.abs().to_bits(), a.copysign(b).to_bits());
                    log!(log, a.is_nan(), a.is_finite(), a.is_normal(), a.is_subnormal());
                    log!(log, a.is_sign_negative(), a.next_up().bits(), a.next_down().bits());
                    log!(log, a.floor().bits(), a.ceil().bits(), a.trunc().bits(), a.fract().bits());
                    log!(log, a.round().bits(), a.round_ties_even().bits(), a.sqrt().bits());
                    log!(log, a.recip().bits(), a.rem_euclid(b).bits(), a.div_euclid(b).bits());
                    log!(log, (a as f32).bits(), (a as f64).bits(), (a / 3.0).bits());
                });
            }

            #[test]
            fn casts_saturate() {
                let powers = [7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 65, 100, 127, 128];
                let powers = powers.into_iter().map(|n| $float::powi(2.0, n));
                let near = powers.flat_map(|x| [x.next_down(), x, x.next_up(), x - 1.0, x * 1.37]);
                same(&[with_negatives(near), specials()].concat(), |&a, log| {
                    log!(log, a as u8, a as i8, a as u16, a as i16, a as u32, a as i32);
                    log!(log, a as u64, a as i64, a as u128, a as i128);
                    if a.abs() < 1e30 {
                        // SAFETY: the value fits.
                        unsafe {
                            log!(log, a.to_int_unchecked::<i128>(), a.abs().to_int_unchecked::<u128>());
                        }
                    }
                });
            }

            /// Integers that lie halfway between two floats, or one to either side, at every length.
            #[test]
            fn integers_round_to_the_nearest_even() {
                let digits = $float::MANTISSA_DIGITS;
                let tie = |(shift, [word]): (u32, [u64; 1])| {
                    (u128::from(word | 1 << 63) >> (63 - digits) | 1) << shift
                };
                let ties = (0..128 - digits).zip(noise(128)).map(tie);
                let near = ties.flat_map(|tie| [tie - 1, tie, tie + 1, tie.wrapping_neg()]);
                same(&near.collect::<Vec<_>>(), |&n, log| {
                    log!(log, (n as $float).bits(), (n as i128 as $float).bits());
                    log!(log, (n as u64 as $float).bits(), (n as i64 as $float).bits());
                    log!(log, (n as u32 as $float).bits(), (n as i32 as $float).bits());
                });
            }
        }
    )*};
}

floats!(f32, f64);

#[warplift::device(no_fmad)]
fn unfused(a: f32, b: f32, c: f64) -> (f32, f32, f64) {
    (a * b + 0.3, 1.0 - a * a, c * c - f64::from(b))
}

#[test]
fn a_function_can_forbid_fusing() {
    let fractions = noise::<3>(256).into_iter().map(|row| row.map(|n| n as f64 / u64::MAX as f64));
    same(&fractions.collect::<Vec<_>>(), |&[a, b, c], log| {
        let (x, y, z) = unfused(a as f32, b as f32, c);
        log!(log, x.bits(), y.bits(), z.bits());
    });
}
