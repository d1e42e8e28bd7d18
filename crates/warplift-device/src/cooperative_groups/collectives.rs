//! Reductions and scans over a tile or a block.

// cuda-oxide's programs call the block's functions, with a raw pointer, outside `unsafe`.
#![allow(clippy::not_unsafe_ptr_arg_deref)]

use super::ops::ReduceOp;
use super::{ThreadBlock, ThreadGroup, WarpCollective, WarpTile};
use crate::SharedArray;
use crate::subgroup::Words;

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

/// The tile's values combined, in each of its threads.
#[inline(always)]
pub fn warp_reduce<T: WarpShuffle, Op: ReduceOp<T>, const N: u32>(
    tile: &WarpTile<N>,
    value: T,
) -> T {
    let step = |total, bit: u32| Op::combine(total, T::shfl_xor_via(tile, total, 1 << bit));
    (0..N.ilog2()).rev().fold(value, step)
}

/// This thread's value combined with those of all lower ranks in the tile.
#[inline(always)]
pub fn warp_scan<T: WarpShuffle, Op: ReduceOp<T>, const N: u32>(tile: &WarpTile<N>, value: T) -> T {
    (0..N.ilog2()).fold(value, |total, bit| {
        let earlier = T::shfl_up_via(tile, total, 1 << bit);
        if tile.thread_rank() >= 1 << bit { Op::combine(total, earlier) } else { total }
    })
}

/// The block's values combined, in each of its threads. All must call it.
///
/// `smem` must point to a static that nothing else is using; it is free again on return. Panics
/// unless the block is whole warps, and at most `NUM_WARPS` of them.
#[inline(always)]
#[track_caller]
pub fn block_reduce<T: WarpShuffle, Op: ReduceOp<T>, const NUM_WARPS: usize>(
    block: &ThreadBlock,
    value: T,
    smem: *mut SharedArray<T, NUM_WARPS>,
) -> T {
    let warp = block.tiled_partition();
    let total = warp_reduce::<T, Op, 32>(&warp, value);
    warp_reduce::<T, Op, 32>(&warp, deal::<T, Op, NUM_WARPS>(block, total, smem, block.size() / 32))
}

/// This thread's value combined with those of all lower ranks in the block.
///
/// The conditions are those of [`block_reduce`].
#[inline(always)]
#[track_caller]
pub fn block_scan<T: WarpShuffle, Op: ReduceOp<T>, const NUM_WARPS: usize>(
    block: &ThreadBlock,
    value: T,
    smem: *mut SharedArray<T, NUM_WARPS>,
) -> T {
    let warp = block.tiled_partition();
    let within = warp_scan::<T, Op, 32>(&warp, value);
    let earlier = deal::<T, Op, NUM_WARPS>(block, within, smem, block.thread_rank() / 32);
    Op::combine(warp_reduce::<T, Op, 32>(&warp, earlier), within)
}

/// Gives lane `i` the `total` of warp `i`'s last lane, or the identity from `count` on.
#[inline(always)]
#[track_caller]
fn deal<T: Copy, Op: ReduceOp<T>, const WARPS: usize>(
    block: &ThreadBlock,
    total: T,
    totals: *mut SharedArray<T, WARPS>,
    count: u32,
) -> T {
    assert!(
        block.size().is_multiple_of(32) && block.size() as usize <= WARPS * 32,
        "the block must be whole warps, and no more of them than the shared array has elements"
    );
    let (totals, rank) = (totals.cast::<T>(), block.thread_rank());
    let (warp, lane) = (rank / 32, rank % 32);
    if lane == 31 {
        // SAFETY: the array has an element for each warp, and one thread writes each.
        unsafe { totals.add(warp as usize).write(total) };
    }
    block.sync();
    let dealt = match lane < count {
        // SAFETY: `count` is at most the number of warps, and all have written.
        true => unsafe { totals.add(lane as usize).read() },
        false => Op::identity(),
    };
    block.sync();
    dealt
}
