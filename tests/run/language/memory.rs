//! Copies, fills and comparisons of every length and alignment, and unaligned accesses.

use std::ffi::{CStr, c_int, c_void};
use std::hint::black_box;

use crate::differential::{log, noise, noisy_bytes, same};

macro_rules! copies {
    ($($name:ident: $element:ty = $make:expr;)*) => {$(
        #[test]
        fn $name() {
            same(&noise::<20>(64), |words, log| {
                let [len, from, to] = [words[0] % 13, words[1] % 7, words[2] % 7].map(|n| n as usize);
                let source: [$element; 20] = words.map($make);
                let mut array = source;
                array.copy_within(from..from + len, to);
                log!(log, array);
                array[from..][..len].copy_from_slice(&source[to..][..len]);
                log!(log, array, array[..len] == source[..len], array[..len].cmp(&source[..from]));
                // SAFETY: the range is within the array, whose elements take any bits.
                unsafe { array[to..].as_mut_ptr().write_bytes(words[3] as u8, len) };
                log!(log, array);
            });
        }
    )*};
}

copies! {
    copies_of_bytes: u8 = |word| word as u8;
    copies_of_halves: u16 = |word| word as u16;
    copies_of_triples: [u32; 3] = |word| [word as u32, 1, !word as u32];
    copies_of_words: u64 = |word| word;
    copies_of_wide_words: u128 = |word| u128::from(word).pow(2);
}

/// The locals are given a wide alignment, which leaves some bytes over.
#[test]
fn large_copies_with_a_ragged_end() {
    same(&noisy_bytes::<203>(8), |bytes, log| {
        let mut first = black_box(*bytes);
        let mut second = black_box([bytes[0]; 203]);
        let len = usize::from(bytes[1]) % 180;
        second[..len].copy_from_slice(&first[..len]);
        first.copy_within(..len, 16);
        log!(log, first, second);
    });
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed {
    byte: u8,
    wide: u128,
    float: f64,
    half: i16,
}

#[test]
fn unaligned_and_packed_accesses() {
    same(&noisy_bytes::<67>(32), |bytes, log| {
        let mut copy = *bytes;
        let at = usize::from(bytes[0] % 32);
        // SAFETY: every access lies within the arrays, and every type takes any bits.
        unsafe {
            let (from, to) = (bytes.as_ptr().add(at), copy.as_mut_ptr().add(at ^ 5));
            log!(log, from.cast::<u16>().read_unaligned(), from.cast::<u32>().read_unaligned());
            log!(
                log,
                from.cast::<i64>().read_unaligned(),
                from.cast::<[u32; 5]>().read_unaligned()
            );
            let Packed { byte, wide, float, half } = *from.cast();
            log!(log, byte, wide, float.to_bits(), half, from.read_volatile());
            *to.cast() = Packed { byte, wide: !wide, float: half.into(), half: half.swap_bytes() };
            to.add(1).cast::<u32>().write_unaligned(wide as u32);
            log!(log, copy, from.cast::<[u8; 7]>().read_volatile());
        }
    });
}

unsafe extern "C" {
    fn memchr(start: *const c_void, byte: c_int, len: usize) -> *mut c_void;
    fn memrchr(start: *const c_void, byte: c_int, len: usize) -> *mut c_void;
    fn memcmp(a: *const c_void, b: *const c_void, len: usize) -> c_int;
    fn memcpy(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void;
    fn memmove(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void;
    fn memset(to: *mut c_void, byte: c_int, len: usize) -> *mut c_void;
}

#[test]
fn the_c_librarys_memory_functions() {
    same(&noisy_bytes::<24>(32), |bytes, log| {
        let mut text = bytes.map(|byte| byte % 16 * 17);
        text[23] = 0;
        let (start, len) = (text.as_mut_ptr().cast::<c_void>(), usize::from(bytes[0] % 12));
        // SAFETY: every range lies within `text`, which ends in a NUL.
        unsafe {
            let place =
                |found: *mut c_void| (!found.is_null()).then(|| found.addr() - start.addr());
            log!(log, place(memchr(start, 255, 24)), place(memrchr(start, 255, 24)));
            log!(log, CStr::from_ptr(start.cast()).count_bytes());
            log!(log, memcmp(start, start.add(12), len).signum());
            log!(
                log,
                place(memcpy(start.add(12), start, len)),
                place(memmove(start.add(3), start, len))
            );
            log!(log, place(memset(start.add(9), 0x141, len / 2)));
        }
        log!(log, text);
    });
}
