//! Reductions and scans over a block, to call in a kernel.
//!
//! Every thread of the block must make the same call, as for a barrier, unless it has returned from
//! the kernel. The block may have any shape, and its threads are in the order of x, then y, then z.
//! `op` must be associative, and need not be commutative. A kernel that calls any of these takes 2
//! KiB of shared memory, once.

use warplift::cooperative_groups::this_thread_block;
use warplift::{SharedCells, device, sync_threads};

use crate::element::{Element, MAX_WORDS, from_words, to_words, words_in};
use crate::warp::Warp;

/// The values of all threads combined, in every thread.
#[device]
pub fn reduce<T: Element>(value: T, op: impl Fn(T, T) -> T) -> T {
    let warp = Warp::current();
    let (_, total) = across_warps(warp, warp.scan(value, &op), &op);
    sync_threads();
    total
}

/// The values of the threads up to this one combined.
#[device]
pub fn inclusive_scan<T: Element>(value: T, op: impl Fn(T, T) -> T) -> T {
    let warp = Warp::current();
    let within = warp.scan(value, &op);
    let (before, _) = across_warps(warp, within, &op);
    sync_threads();
    before.map_or(within, |before| op(before, within))
}

/// The values of the threads before this one combined. The first thread gets `identity`.
#[device]
pub fn exclusive_scan<T: Element>(value: T, identity: T, op: impl Fn(T, T) -> T) -> T {
    let warp = Warp::current();
    let within = warp.scan(value, &op);
    let (before, _) = across_warps(warp, within, &op);
    sync_threads();
    let within = warp.shift_up(within, identity);
    before.map_or(within, |before| op(before, within))
}

/// Given each warp's `total` in its last lane, returns the total of the earlier warps, if any, and
/// of the whole block.
///
/// A barrier must come between this and the next call.
#[device]
pub(crate) fn across_warps<T: Element>(
    warp: Warp,
    total: T,
    op: &impl Fn(T, T) -> T,
) -> (Option<T>, T) {
    static TOTALS: SharedCells<u32, { 32 * MAX_WORDS }, 16> = SharedCells::UNINIT;
    if warp.is_last_lane() {
        write(&TOTALS, warp.index % 32, total);
    }
    let written = match warp.running {
        Some(_) => this_thread_block().sync_warps(),
        None => {
            sync_threads();
            u32::MAX
        }
    };
    let first = written.trailing_zeros();
    let mut all: T = read(&TOTALS, first % 32);
    let mut before = all;
    for other in first + 1..warp.count.min(32) {
        if other == warp.index {
            before = all;
        }
        if written >> other & 1 == 1 {
            all = op(all, read(&TOTALS, other));
        }
    }
    ((warp.index > first).then_some(before), all)
}

/// Stores the `index`th `T` in shared memory. A static can't be generic, so it holds words.
#[device]
pub(crate) fn write<T: Element, const N: usize>(
    cells: &SharedCells<u32, N, 16>,
    index: u32,
    value: T,
) {
    let words = to_words(value);
    #[unroll]
    for at in 0..words_in::<T>() {
        cells.set(index as usize * words_in::<T>() + at, words[at]);
    }
}

/// Loads what [`write`] stored.
#[device]
pub(crate) fn read<T: Element, const N: usize>(cells: &SharedCells<u32, N, 16>, index: u32) -> T {
    from_words(|at| cells.get(index as usize * words_in::<T>() + at))
}
