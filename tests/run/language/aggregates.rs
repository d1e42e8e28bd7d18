//! Structs, arrays, enums and unions of every layout, also as parameters and results of real calls.

use std::hint::black_box;
use std::num::{NonZeroU8, NonZeroU128};

use crate::differential::{Bits, log, noise, noisy_bytes, same};

/// rustc passes a small array as one integer, such as an `i24`, and a large one through memory.
#[inline(never)]
fn swapped<T: Copy, const N: usize>(first: u8, mut array: [T; N], last: u8) -> [T; N] {
    array.swap(usize::from(first) % N, usize::from(last) % N);
    array
}

#[test]
fn arrays_of_every_small_size_cross_calls() {
    same(&noisy_bytes::<300>(8), |bytes, log| {
        macro_rules! sizes {
            ($($ty:ty: $($n:literal)*;)*) => {$($(
                let array: [$ty; $n] = std::array::from_fn(|i| <$ty>::from(bytes[i]).wrapping_mul(199));
                log!(log, swapped(bytes[0], array, bytes[1]));
            )*)*};
        }
        sizes! {
            u8: 1 2 3 4 5 6 7 8 9 11 12 15 16 17 32 300;
            u16: 3 5 7;
            u32: 3 5;
            u64: 2 3 4;
            u128: 1 2;
        }
    });
}

#[inline(never)]
fn passed<T>(value: T) -> T {
    black_box(value)
}

#[derive(Clone, Copy, Hash)]
#[repr(C)]
struct Foreign(u8, u16, u32, i8);

#[derive(Clone, Copy)]
#[repr(C)]
struct Floats(f32, f32, f32);

/// The C convention packs floats into vectors, and passes a large struct on the stack.
#[inline(never)]
extern "C" fn foreign(small: Foreign, floats: Floats, large: Large, sign: i8) -> Floats {
    let sum = large.0[usize::from(small.0) % 5] as f32 + f32::from(sign) + f32::from(small.3);
    Floats(floats.2, floats.0 + sum, floats.1 - f32::from(small.1))
}

#[repr(C)]
struct Large([u64; 5]);

#[test]
fn pairs_and_structs_cross_calls() {
    same(&noise::<5>(16), |&words, log| {
        let [a, b, ..] = words;
        let wide = u128::from(a) * u128::from(b);
        let flag = a & 1 == 1;
        log!(log, passed((flag, a as i8)), passed((a as u8, wide)), passed((wide as i128, wide)));
        log!(log, passed(flag), passed(a as i8), passed(a as i16), passed(wide), passed(((), a)));
        log!(log, passed(flag.then_some(wide)), passed((a as u8, b as u16, flag)));
        let (x, y) = passed((a as f32, b as f64));
        let small = passed(Foreign(a as u8, b as u16, a as u32, b as i8));
        let floats = foreign(small, Floats(x, 2.5, y as f32), Large(words), a as i8);
        log!(log, small, floats.0.bits(), floats.1.bits(), floats.2.bits());
    });
}

#[derive(Clone, Copy, Hash, PartialEq, PartialOrd)]
#[repr(i8)]
enum Signed {
    Least = -128,
    Minus = -1,
    Most = 127,
}

#[derive(Clone, Copy, Hash)]
#[repr(u128)]
enum WideTag {
    Low = 1,
    High = u128::MAX,
}

#[derive(Clone, Copy, Hash)]
enum Nested {
    Unit,
    Niche(Option<Option<bool>>, char),
    Wide { tag: WideTag, value: Option<NonZeroU128> },
    Bytes([u8; 5], Result<Signed, NonZeroU8>),
}

#[derive(Clone, Copy, Hash)]
#[repr(C, u8)]
enum Tagged {
    Byte(u8) = 3,
    Word(u64) = 200,
}

#[test]
fn enums_of_every_layout() {
    same(&noise::<2>(64), |&[a, b], log| {
        let signed = [Signed::Least, Signed::Minus, Signed::Most][b as usize % 3];
        let tag = if b & 4 == 0 { WideTag::Low } else { WideTag::High };
        let niche = [None, Some(None), Some(Some(false)), Some(Some(true))][b as usize % 4];
        let all = [
            Nested::Unit,
            Nested::Niche(niche, char::from_u32(b as u32 % 0x11_0000).unwrap_or('x')),
            Nested::Wide { tag, value: NonZeroU128::new(u128::from(b & 8) << 100) },
            Nested::Bytes([b as u8; 5], NonZeroU8::new(b as u8 & 3).map_or(Ok(signed), Err)),
        ];
        log!(log, passed(all[a as usize % 4]), passed(all.get(a as usize % 7).copied()));
        log!(log, passed(signed) as i64, signed < Signed::Most, passed(tag) as u128);
        log!(log, passed(if a & 1 == 0 { Tagged::Byte(b as u8) } else { Tagged::Word(b) }));
    });
}

#[derive(Clone, Copy)]
union Punned {
    wide: u128,
    floats: [f32; 4],
    pair: (u16, u8),
    bytes: [u8; 16],
}

#[test]
fn a_union_shows_the_same_bytes_in_every_field() {
    same(&noise::<2>(16), |&[a, b], log| {
        let mut punned = passed(Punned { wide: u128::from(a) << 64 | u128::from(b) });
        // SAFETY: every byte is initialised, and every field takes any bits.
        unsafe {
            punned.bytes[a as usize % 16] = 7;
            punned.floats[b as usize % 4] = 1.5;
            log!(log, punned.wide, punned.pair, punned.floats.map(f32::to_bits));
        }
    });
}

#[test]
fn locals_keep_a_large_alignment() {
    #[repr(align(64))]
    struct Line(u8);
    #[repr(align(1024))]
    struct Kilobyte(u32);

    #[inline(never)]
    fn misalignment(depth: u8) -> usize {
        let (odd, line, kilobyte) = ([depth; 3], Line(depth), Kilobyte(depth.into()));
        black_box((&odd, &line.0, &kilobyte.0));
        let own = (black_box(&raw const line).addr() % 64)
            | (black_box(&raw const kilobyte).addr() % 1024);
        own | depth.checked_sub(1).map_or(0, misalignment)
    }
    same(&[0u8, 2], |&depth, log| log!(log, misalignment(depth), depth));
}
