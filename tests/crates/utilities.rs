//! Text and collections.

use crate::differential::{log, noise, noisy_bytes, same};

#[test]
fn itoa() {
    same(&noise::<2>(32), |&[a, b], log| {
        let mut buffer = itoa::Buffer::new();
        log!(log, buffer.format(a >> (b % 64)), buffer.format(a as i16));
        log!(log, buffer.format((u128::from(a) * u128::from(b)) as i128));
    });
}

#[test]
fn ryu() {
    same(&noise::<1>(32), |&[bits], log| {
        let mut buffer = ryu::Buffer::new();
        log!(log, buffer.format(f64::from_bits(bits)), buffer.format(f32::from_bits(bits as u32)));
    });
}

#[test]
fn base64() {
    use base64::prelude::*;
    same(&noisy_bytes::<60>(16), |bytes, log| {
        let (mut text, mut back) = ([0; 80], [0; 60]);
        let len =
            BASE64_STANDARD.encode_slice(&bytes[usize::from(bytes[0] % 60)..], &mut text).unwrap();
        log!(log, text, BASE64_STANDARD.decode_slice(&text[..len], &mut back).ok(), back);
    });
}

#[test]
fn memchr() {
    same(&noisy_bytes::<200>(32), |bytes, log| {
        let needle = &bytes[usize::from(bytes[0] / 2)..][..3];
        log!(log, memchr::memchr(7, bytes), memchr::memrchr2(7, 9, bytes));
        log!(
            log,
            memchr::memchr_iter(bytes[1], bytes).count(),
            memchr::memmem::find(bytes, needle)
        );
    });
}

/// The longer ones move to the heap.
#[test]
fn smallvec() {
    same(&noisy_bytes::<20>(16), |bytes, log| {
        let mut list: smallvec::SmallVec<[u16; 8]> = smallvec::smallvec![1, 2];
        list.extend(bytes.iter().take(usize::from(bytes[0] % 20)).map(|&byte| byte.into()));
        list.insert(1, 999);
        list.retain(|item| *item % 5 != 0);
        log!(log, list, list.spilled());
    });
}

#[test]
fn arrayvec() {
    same(&noisy_bytes::<20>(16), |bytes, log| {
        let mut list: arrayvec::ArrayVec<u8, 20> =
            bytes.iter().copied().filter(|&byte| byte > 60).collect();
        log!(log, list.try_insert(0, 5).is_ok(), list.drain(..list.len() / 2).max(), list);
    });
}

#[test]
fn hashbrown() {
    use std::hash::{BuildHasherDefault, DefaultHasher};
    same(&noisy_bytes::<60>(8), |bytes, log| {
        let mut counts =
            hashbrown::HashMap::<u8, u32, BuildHasherDefault<DefaultHasher>>::default();
        bytes.iter().for_each(|byte| *counts.entry(byte % 40).or_default() += 1);
        log!(log, counts.remove(&3), counts.len());
        counts.iter().for_each(|entry| log!(log, entry));
    });
}

/// Its default hasher keeps a seed in a static, on each side.
#[test]
fn hashbrown_with_its_own_hasher() {
    same(&noisy_bytes::<20>(4), |bytes, log| {
        log!(log, bytes.iter().map(|byte| byte % 16).collect::<hashbrown::HashSet<_>>().len());
    });
}

#[test]
fn lazy_static_and_once_cell() {
    fn powers() -> [u32; 8] {
        std::array::from_fn(|n| 3_u32.pow(n as u32))
    }
    lazy_static::lazy_static! {
        static ref OLD: [u32; 8] = powers();
    }
    static LAZY: once_cell::race::OnceBox<[u32; 8]> = once_cell::race::OnceBox::new();
    assert_eq!(OLD[2], 9);
    same(&[0usize, 7], |&n, log| log!(log, OLD[n], LAZY.get_or_init(|| Box::new(powers()))[n]));
}
