//! Reductions and scans over a tile or a block. They leave out threads that have returned.

use super::ops::ReduceOp;
use super::{ThreadBlock, ThreadGroup, WarpCollective, WarpTile};
use crate::SharedArray;
use crate::subgroup::Words;
use crate::warp::{lane_id, present};

/// A value that can pass between the threads of a group.
pub trait WarpShuffle: Copy {
    /// As [`WarpCollective::shfl_xor`].
    fn shfl_xor_via<G: WarpCollective>(group: &G, value: Self, lane_mask: u32) -> Self;
    /// As [`WarpCollective::shfl_up`].
    fn shfl_up_via<G: WarpCollective>(group: &G, value: Self, delta: u32) -> Self;
}

macro_rules! shuffles {
    ($($ty:ty),*) => {$(
        impl WarpShuffle for $ty {
            #[inline(always)]
            fn shfl_xor_via<G: WarpCollective>(group: &G, value: Self, bits: u32) -> Self {
                value.map_words(#[inline(always)] |word| group.shfl_xor(word, bits))
            }

            #[inline(always)]
            fn shfl_up_via<G: WarpCollective>(group: &G, value: Self, delta: u32) -> Self {
                value.map_words(#[inline(always)] |word| group.shfl_up(word, delta))
            }
        }
    )*};
}

shuffles!(u32, i32, f32, u64, i64, f64);

/// The `value` of a lane of this tile that is present.
#[inline(always)]
fn read<T: WarpShuffle, const N: u32>(value: T, lane: u32) -> T {
    T::shfl_xor_via(&WarpTile::<N> { checks: false }, value, lane ^ lane_id())
}

/// The tile's values combined, in each of its threads.
#[inline(always)]
pub fn warp_reduce<T: WarpShuffle, Op: ReduceOp<T>, const N: u32>(
    tile: &WarpTile<N>,
    value: T,
) -> T {
    let lanes = present::lanes(tile.raw_mask());
    if lanes != tile.raw_mask() {
        return present::reduce(lanes.into(), lane_id(), value, read::<T, N>, Op::combine);
    }
    let whole = WarpTile::<N> { checks: false };
    let step = |total, bit: u32| Op::combine(total, T::shfl_xor_via(&whole, total, 1 << bit));
    (0..N.ilog2()).rev().fold(value, step)
}

/// This thread's value combined with those of all lower ranks in the tile.
#[inline(always)]
pub fn warp_scan<T: WarpShuffle, Op: ReduceOp<T>, const N: u32>(tile: &WarpTile<N>, value: T) -> T {
    let lanes = present::running(tile.raw_mask());
    if lanes != tile.raw_mask() {
        return present::scan(lanes.into(), lane_id(), value, read::<T, N>, Op::combine);
    }
    (0..N.ilog2()).fold(value, |total, bit| {
        let earlier = T::shfl_up_via(&WarpTile::<N> { checks: false }, total, 1 << bit);
        if tile.thread_rank() >= 1 << bit { Op::combine(total, earlier) } else { total }
    })
}

/// The block's values combined, in each of its threads. All must call it.
///
/// `warplift_algo::block::reduce` is the safe form, which brings its own shared memory.
///
/// # Safety
/// Every thread must pass the same `smem`, which points to a static that nothing else is using. It
/// is free again on return.
///
/// # Panics
/// Unless the block is whole warps, and at most `NUM_WARPS` of them.
#[inline(always)]
#[track_caller]
pub unsafe fn block_reduce<T: WarpShuffle, Op: ReduceOp<T>, const NUM_WARPS: usize>(
    block: &ThreadBlock,
    value: T,
    smem: *mut SharedArray<T, NUM_WARPS>,
) -> T {
    let total = warp_reduce::<T, Op, 32>(&block.tiled_partition(), value);
    // SAFETY: the caller's promise.
    unsafe { across_warps::<T, Op, NUM_WARPS>(block, total, smem, block.size() / 32) }
}

/// This thread's value combined with those of all lower ranks in the block.
///
/// # Safety
/// As for [`block_reduce`], which also says when it panics.
#[inline(always)]
#[track_caller]
pub unsafe fn block_scan<T: WarpShuffle, Op: ReduceOp<T>, const NUM_WARPS: usize>(
    block: &ThreadBlock,
    value: T,
    smem: *mut SharedArray<T, NUM_WARPS>,
) -> T {
    let within = warp_scan::<T, Op, 32>(&block.tiled_partition(), value);
    let warp = block.thread_rank() / 32;
    // SAFETY: the caller's promise.
    Op::combine(unsafe { across_warps::<T, Op, NUM_WARPS>(block, within, smem, warp) }, within)
}

/// Combines the `total` of the last lane of each warp below `count`.
///
/// # Safety
/// As for [`block_reduce`].
#[inline(always)]
#[track_caller]
unsafe fn across_warps<T: WarpShuffle, Op: ReduceOp<T>, const WARPS: usize>(
    block: &ThreadBlock,
    total: T,
    totals: *mut SharedArray<T, WARPS>,
    count: u32,
) -> T {
    assert!(
        block.size().is_multiple_of(32) && block.size() as usize <= WARPS * 32,
        "the block must be whole warps, and no more of them than the shared array has elements"
    );
    let totals = totals.cast::<T>();
    let rank = block.thread_rank();
    let lanes = present::running(u32::MAX);
    let (warp, lane) = (rank / 32, rank % 32);
    if lane == present::last(lanes.into()) {
        // SAFETY: the array has an element for each warp, and one thread writes each.
        unsafe { totals.add(warp as usize).write(total) };
    }
    let written = block.sync_warps();
    let total_of = |warp: u32| match warp < count && written >> warp & 1 == 1 {
        // SAFETY: that warp has written its element.
        true => unsafe { totals.add(warp as usize).read() },
        false => Op::identity(),
    };
    let combined = match lanes {
        u32::MAX => warp_reduce::<T, Op, 32>(&block.tiled_partition(), total_of(lane)),
        _ => (0..count).map(total_of).fold(Op::identity(), Op::combine),
    };
    block.sync();
    combined
}
