//! `core`'s sorting, searching, iterators and hashing.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use crate::differential::{Bits, log, noise, noisy_bytes, same};

#[test]
fn sorting_and_searching() {
    same(&noisy_bytes::<90>(16), |bytes, log| {
        let len = usize::from(bytes[0]) % 90 + 1;
        let mut numbers = bytes.map(|byte| i32::from(byte) - 99);
        let numbers = &mut numbers[..len];
        log!(log, *numbers.select_nth_unstable(len / 2).1);
        numbers.sort_unstable();
        log!(log, numbers, numbers.is_sorted(), numbers.binary_search(&7).is_ok());
        log!(log, numbers.partition_point(|&n| n < 0), numbers.chunk_by(|a, b| a == b).count());
    });
}

#[test]
fn rearranging_and_iterating() {
    same(&noisy_bytes::<70>(16), |bytes, log| {
        let mut copy = *bytes;
        let n = usize::from(bytes[0] % 35);
        copy.rotate_left(n);
        copy[n..].reverse();
        let (front, back) = copy.split_at_mut(35);
        front[..n].swap_with_slice(&mut back[..n]);
        log!(log, copy, copy.contains(&9), copy.starts_with(&bytes[n..][..2]), copy.is_ascii());
        log!(log, copy.windows(3).position(|three| three[0] < three[1] && three[1] < three[2]));
        log!(log, copy.rsplit(|&byte| byte < 30).map(<[u8]>::len).max());
        log!(log, copy.chunks_exact(4).flatten().rev().step_by(n + 1).nth(1));
        log!(log, copy.iter().zip(bytes).skip_while(|(a, b)| a != b).enumerate().last());
        log!(log, copy.iter().map(|&byte| f32::from(byte)).max_by(f32::total_cmp).map(Bits::bits));
        log!(
            log,
            copy.iter().cycle().take(n * 3).try_fold(0u8, |sum, byte| sum.checked_add(byte / 32))
        );
    });
}

#[test]
fn hashing_and_durations() {
    same(&noise::<3>(16), |words, log| {
        let mut hasher = DefaultHasher::new();
        (words, "text").hash(&mut hasher);
        let time = Duration::from_nanos(words[0]);
        log!(log, hasher.finish(), time.checked_mul(words[1] as u32), time.as_micros());
        log!(log, Duration::try_from_secs_f64(words[2] as f64 / 1e11).ok());
    });
}
