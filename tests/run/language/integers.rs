//! Every integer operation and cast at every width, on edge values.

use crate::differential::{Bits, log, noise, same};
use crate::pairs;

/// Edge values of a width, in the low bits: those around zero, the ends, the halves, and a shift.
fn edges(bits: u32) -> Vec<u128> {
    let around = [0, 1 << (bits - 1), 1 << (bits / 2), u128::from(bits)];
    let near = around.into_iter().flat_map(|edge: u128| [edge.wrapping_sub(1), edge, edge + 1]);
    let mixed = noise::<2>(6).into_iter().zip(0..).map(|([high, low], n)| {
        (u128::from(high) << 64 | u128::from(low)) >> (128 - bits + n * bits / 7)
    });
    near.chain([2, 3, 10, -2i128 as u128, -7i128 as u128]).chain(mixed).collect()
}

/// Logs some methods' results for one argument.
macro_rules! methods {
    ($log:ident, $a:ident $args:tt: $($method:ident)*) => { $(log!($log, $a.$method $args);)* };
}

macro_rules! integers {
    ($($int:ident, |$log:ident, $a:ident, $b:ident| $own:expr;)*) => {$(
        #[test]
        fn $int() {
            let values: Vec<_> = edges($int::BITS).into_iter().map(|edge| edge as $int).collect();
            same(&pairs(&values), |&[$a, $b], $log| {
                let (log, a, b, n) = (&mut *$log, $a, $b, $b as u32);
                log!(log, a & b, a | b, a ^ b, !a, a < b, a <= b, a == b, a.cmp(&b));
                methods!(log, a(b):
                    min max abs_diff midpoint
                    wrapping_add checked_add saturating_add overflowing_add
                    wrapping_sub checked_sub saturating_sub overflowing_sub
                    wrapping_mul checked_mul saturating_mul overflowing_mul
                    checked_div checked_rem checked_div_euclid checked_rem_euclid checked_ilog);
                if b != 0 {
                    methods!(log, a(b): wrapping_div wrapping_rem saturating_div overflowing_div);
                }
                methods!(log, a(n):
                    rotate_left rotate_right wrapping_shl wrapping_shr checked_shl checked_shr
                    overflowing_shl overflowing_shr unbounded_shl unbounded_shr);
                methods!(log, a(n % 200): wrapping_pow checked_pow saturating_pow);
                methods!(log, a():
                    count_ones count_zeros leading_zeros trailing_zeros leading_ones trailing_ones
                    swap_bytes reverse_bits to_be_bytes wrapping_neg checked_neg
                    checked_ilog2 checked_ilog10);
                // The compiler lowers operations with a constant differently.
                log!(log, a / 7, a % 10, a / 16, a % 4, a.wrapping_mul(3), a.rotate_left(5));
                log!(log, a << ($int::BITS - 1), a >> ($int::BITS / 2), a.clamp(3, 100));
                log!(log, a as u8, a as i8, a as u16, a as i16, a as u32, a as i32, a as u64);
                log!(log, a as i64 as i128, a as u128, a as usize, (a as f32).bits(), (a as f64).bits());
                $own
            });
        }
    )*};
}

macro_rules! widths {
    ($($unsigned:ident $signed:ident),*) => {
        integers! {$(
            $unsigned, |log, a, b| {
                methods!(log, a(): isqrt is_power_of_two checked_next_power_of_two);
                methods!(log, a(b): checked_next_multiple_of is_multiple_of);
                methods!(log, a(b as $signed): checked_add_signed saturating_add_signed);
                methods!(log, a(b, a & 1 == 1): carrying_add borrowing_sub);
                log!(log, a.carrying_mul_add(b, a, b), a.div_ceil(b | 1), char::from_u32(a as u32));
            };
            $signed, |log, a, b| {
                methods!(log, a():
                    checked_isqrt signum wrapping_abs checked_abs saturating_abs unsigned_abs
                    saturating_neg);
                methods!(log, a(b as $unsigned):
                    checked_add_unsigned saturating_add_unsigned overflowing_sub_unsigned);
            };
        )*}
    };
}

widths!(u8 i8, u16 i16, u32 i32, u64 i64, u128 i128);

#[test]
fn wide_division_at_every_length() {
    same(&noise::<5>(512), |&[a, b, c, d, shifts], log| {
        let n = (u128::from(a) << 64 | u128::from(b)) >> (shifts % 32);
        let d = (u128::from(c) << 64 | u128::from(d)).wrapping_shr((shifts >> 8) as u32).max(1);
        log!(log, n / d, n % d, n as i128 / d as i128, n as i128 % d as i128);
        log!(log, n / 10u128.pow(19), n % 0xffff_ffff_0000_0001, n / (3 << 100));
    });
}

/// The optimiser solves these loops in integers one bit wider than any of Rust's.
#[test]
fn sums_with_a_closed_form() {
    same(&[0u64, 1, 2, 1000, 4099], |&n, log| {
        log!(log, (0..n).fold(0, u64::wrapping_add), (0..n as u32).fold(0, u32::wrapping_add));
        log!(log, (0..u128::from(n)).fold(0u128, |sum, i| sum.wrapping_add(i.wrapping_mul(i))));
    });
}
