//! Plain Rust that is easy to refuse, or to give a wrong value for.

use std::cmp::Ordering;
use std::ops::Mul;

use crate::differential::{Bits, log, noise, on_gpu, same};

#[test]
fn an_index_from_memory_is_checked() {
    let gather = |[indices, values]: &[[u32; 4]; 2], log: &mut crate::differential::Log| {
        log!(log, values[indices[2] as usize]);
    };
    same(&[[[9, 9, 3, 9], [5, 6, 7, 8]]], gather);
    let error = on_gpu(&[[[0, 0, 4, 0], [5, 6, 7, 8]]], gather).unwrap_err().to_string();
    assert!(error.contains("the len is 4 but the index is 4"), "{error}");
}

#[test]
fn writes_through_closures_and_mutable_parameters_land() {
    #[inline(never)]
    fn set<const N: usize>(array: &mut [f32; N], mut at: usize) -> usize {
        at += 1;
        array.get_mut(at).map(|element| *element = 42.0).map_or(0, |()| at)
    }
    same(&[0usize, 3, 4], |&at, log| {
        let mut array = [0.0; 5];
        log!(log, set(&mut array, at), at, array.map(Bits::bits));
    });
}

#[test]
fn a_negative_discriminant_keeps_its_sign() {
    #[inline(never)]
    fn order(a: &[i32; 4], b: &[i32; 4]) -> Ordering {
        a.cmp(b)
    }
    same(&[[1, 2, -3, 4], [1, 2, 3, 4], [1, 2, 3, 5]], |a, log| {
        let ordering = order(a, &[1, 2, 3, 4]);
        let matched = match ordering {
            Ordering::Less => -10,
            Ordering::Equal => 0,
            Ordering::Greater => 10,
        };
        log!(log, matched, ordering as i32, ordering as i64);
    });
}

#[test]
fn constants_and_enums_have_the_hosts_layout() {
    #[derive(Clone, Copy, Hash)]
    struct Reordered(u8, u64, u16);
    #[derive(Clone, Copy, Hash)]
    #[repr(u32)]
    enum Wide {
        A = 1,
        B = 0x0102_0304,
    }
    const BOTH: [Reordered; 2] = [Reordered(200, u64::MAX - 26, 3), Reordered(1, 2, 0xe5e5)];
    same(&[[Wide::A, Wide::B, Wide::B].map(|tag| tag as u32), [1; 3]], |words, log| {
        // SAFETY: each word is a discriminant.
        let tags = unsafe { &*words.as_ptr().cast::<[Wide; 3]>() };
        let at = tags[1] as usize % 3;
        log!(log, tags[at], tags[2], BOTH[0], BOTH[at % 2]);
    });
}

#[test]
fn conditions_short_circuit_and_keep_every_term() {
    same(&[[7u32, 7, 8, 8], [1, 2, 3, 0]], |values, log| {
        let mut ok = true;
        for (i, value) in values.iter().enumerate() {
            log!(log, i == 0 || values[i - 1] != *value);
            ok = ok && *value > 0;
            ok = ok && *value != 8;
            log!(log, ok);
        }
    });
}

#[test]
fn only_a_nan_differs_from_itself() {
    same(&[f32::NAN, 1.0, 0.0, -1.0, f32::INFINITY], |&x, log| log!(log, x != x, x == x));
}

#[test]
#[expect(clippy::unnecessary_literal_unwrap, reason = "rustc makes a constant of it")]
fn a_reference_to_a_literal_stands_in_for_a_missing_one() {
    same(&[[4u32, 0], [4, 1]], |[value, present], log| {
        let (some, maybe) = (Some(value), (*present == 1).then_some(value));
        log!(log, *some.unwrap_or(&11), *maybe.unwrap_or(&22), *None.unwrap_or(&33));
    });
}

#[test]
fn limbs_with_a_carry_chain_pack_into_bytes() {
    same(&noise::<5>(32), |limbs, log| {
        let (mut borrow, mut reduced) = (0i8, [0u64; 5]);
        for (i, limb) in limbs.iter().enumerate() {
            let modulus = (1 << 51) - if i == 0 { 19 } else { 1 };
            let difference = i128::from(limb >> 12) - i128::from(borrow) - modulus;
            (reduced[i], borrow) =
                (difference as u64 & ((1 << 51) - 1), -((difference >> 51) as i8));
        }
        let (mut bytes, mut pending, mut held) = ([0u8; 32], 0u128, 0);
        let mut limbs = reduced.into_iter();
        for byte in &mut bytes {
            if held < 8 {
                pending |= u128::from(limbs.next().unwrap_or(0)) << held;
                held += 51;
            }
            (*byte, pending, held) = (pending as u8, pending >> 8, held - 8);
        }
        log!(log, bytes, borrow);
    });
}

#[derive(Clone, Copy, Hash)]
struct Gaussian(i32, i32);

impl Mul for Gaussian {
    type Output = Self;

    // Its symbol has characters that PTX does not allow.
    #[inline(never)]
    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
    }
}

#[test]
fn operators_subslices_pairs_and_branches_that_yield_structs() {
    fn square<T: Mul<Output = T> + Copy>(x: T) -> T {
        x * x
    }
    #[inline(never)]
    fn ends(values: &[i32]) -> (i32, usize) {
        (values[0], values.len())
    }
    same(&[[3, -4, 5], [-1, 0, 2]], |values, log| {
        let z = if values[0] > 0 { Gaussian(values[1], 2) } else { Gaussian(1, values[2]) };
        let mut sum = 0;
        for x in [1, 2, 3, values[1]] {
            sum += x;
        }
        log!(log, square(z), square(sum), ends(&values[1..]));
    });
}

#[test]
fn a_match_tells_wide_integers_apart() {
    same(&[0, 1, u64::MAX.into(), 1 << 64, u128::MAX - 1, u128::MAX], |&n: &u128, log| {
        let arm = match n {
            0 => 10,
            0xffff_ffff_ffff_ffff => 20,
            0x1_0000_0000_0000_0000 => 30,
            u128::MAX => 40,
            _ => 50,
        };
        log!(log, arm);
    });
}
