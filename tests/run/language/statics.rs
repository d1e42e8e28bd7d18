//! Statics and constants of every size and shape.

use std::hint::black_box;

use crate::differential::{Bits, log, same};

struct Ring {
    value: u32,
    next: &'static Ring,
}

static FIRST: Ring = Ring { value: 1, next: &PAIR[1] };
static PAIR: [Ring; 2] = [Ring { value: 20, next: &FIRST }, Ring { value: 300, next: &PAIR[0] }];
static ALONE: Ring = Ring { value: 7, next: &ALONE };

#[repr(C, packed)]
struct Odd(u8, &'static str, fn(u8) -> u8, &'static Ring);

static ODD: [Odd; 2] =
    [Odd(1, "one", |x| x / 2, &ALONE), Odd(2, "zwölf", u8::reverse_bits, &FIRST)];

#[test]
fn pointers_in_cycles_and_at_odd_offsets() {
    same(&[0u8, 1, 2, 3, 4, 5], |&n, log| {
        let Odd(byte, text, function, start) = ODD[usize::from(n % 2)];
        let end = (0..n).fold(start, |ring, _| ring.next);
        log!(log, byte, text, function(n), end.value, std::ptr::eq(end, &FIRST));
    });
}

#[repr(align(512))]
struct Aligned<T>(T);

#[test]
fn empty_padded_aligned_and_unsized_statics() {
    static NOTHING: Aligned<[u64; 0]> = Aligned([]);
    static BYTE: Aligned<u8> = Aligned(9);
    static PADDED: [(u8, Option<u128>, f64); 2] =
        [(1, None, -0.0), (255, Some(u128::MAX - 1), 0.1)];
    static RAGGED: [&[&[i16]]; 3] = [&[], &[&[], &[-1]], &[&[2, 3, 4]]];
    static OBJECTS: [&(dyn Fn(u8) -> u8 + Sync); 2] = [&|x| !x, &u8::isqrt];
    static END: &[u8] = b"abc".split_at(3).1;
    same(&[0usize, 1, 2], |&n, log| {
        let misalignment = |address: *const u8| black_box(address).addr() % 512;
        log!(
            log,
            misalignment(NOTHING.0.as_ptr().cast()),
            misalignment(&BYTE.0),
            *black_box(&BYTE.0)
        );
        let (byte, wide, float) = PADDED[n % 2];
        log!(log, byte, wide, float.bits(), RAGGED[n], OBJECTS[n % 2](200), *black_box(&END));
    });
}
