//! Which lanes take part in a warp operation, and how the others are kept out of its result.
//!
//! A lane is missing if it has returned from the kernel, or if the block ends before it. PTX leaves
//! what a shuffle reads from one undefined, but defines a vote, to which it adds a 0.

use crate::cooperative_groups::{ThreadGroup, this_thread_block};
use crate::subgroup::Words;
use crate::{portable, thread};

/// The lanes of `mask` that are not missing. They must all call it.
#[inline(always)]
pub fn lanes(mask: u32) -> u32 {
    match thread::may_have_exited() || !this_thread_block().size().is_multiple_of(32) {
        true => portable::ballot_sync(mask, true),
        false => mask,
    }
}

/// The lanes of `mask` that have not returned. It is for lanes that the block is known to have, such
/// as those below this one.
#[inline(always)]
pub fn running(mask: u32) -> u32 {
    if thread::may_have_exited() { portable::ballot_sync(mask, true) } else { mask }
}

/// The highest of some lanes.
#[inline(always)]
pub fn last(lanes: u64) -> u32 {
    63 ^ lanes.leading_zeros()
}

/// Panics if `source` is among the `missing` lanes.
#[inline(always)]
#[track_caller]
pub fn check_source(missing: u64, source: u32) {
    if missing & 1u64.wrapping_shl(source) != 0 {
        panic!("a shuffle reads lane {source}, which has returned or is past the end of the block");
    }
}

/// Shuffles `value` by `read`, which takes each word from lane `source`.
#[inline(always)]
#[track_caller]
pub fn shuffle<T: Words>(
    mask: u32,
    present: u32,
    source: u32,
    value: T,
    read: impl Fn(u32) -> u32,
) -> T {
    check_source((mask & !present).into(), source);
    let is_outside = !mask & 1u32.wrapping_shl(source) != 0;
    value.map_words(
        #[inline(always)]
        |word| {
            let got = read(word);
            if is_outside { portable::times_zero(got) } else { got }
        },
    )
}

/// An inclusive scan of any type over the lanes whose bits are set in `present`, which may have
/// gaps. Those lanes must all call it, each with its own `lane`. `read(value, source)` is a
/// shuffle, and is never asked for a missing lane.
///
/// This is Sklansky's scan: in aligned groups of 2, 4, 8 and more lanes, each lane of the upper
/// half combines with the last lane that is present in the lower half.
#[inline(always)]
pub fn scan<T: Copy>(
    present: u64,
    lane: u32,
    mut value: T,
    read: impl Fn(T, u32) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let mut half = 1u32;
    let spread = last(present) ^ present.trailing_zeros();
    while half <= spread {
        let from_run_of = |size: u32| u64::MAX.wrapping_shl(lane & size.wrapping_neg());
        let lower = present & from_run_of(half << 1) & !from_run_of(half);
        let earlier = read(value, if lower == 0 { lane } else { last(lower) });
        if lower != 0 {
            value = combine(earlier, value);
        }
        half <<= 1;
    }
    value
}

/// As [`scan`], but gives every lane the last one's result.
#[inline(always)]
pub fn reduce<T: Copy>(
    present: u64,
    lane: u32,
    value: T,
    read: impl Fn(T, u32) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    read(scan(present, lane, value, &read, combine), last(present))
}
