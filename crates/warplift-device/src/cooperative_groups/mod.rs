//! Sets of threads as values, so that a function's signature says which threads must call it.

mod blocks;
mod collectives;
mod lanes;
pub mod ops;

pub use blocks::{Cluster, Grid, this_cluster, this_grid};
pub use collectives::{WarpShuffle, block_reduce, block_scan, warp_reduce, warp_scan};
pub use lanes::{CoalescedThreads, WarpCollective, WarpTile, coalesced_threads};

use crate::thread::{self, blockDim_x, blockDim_y, blockDim_z};

/// Threads that can wait for one another.
pub trait ThreadGroup: Copy {
    /// How many there are.
    fn size(&self) -> u32;
    /// This thread's number among them, from 0.
    fn thread_rank(&self) -> u32;
    /// Waits for them all, and orders their memory accesses.
    fn sync(&self);
}

/// The threads of a block, ranked along x first.
#[derive(Clone, Copy, Debug)]
pub struct ThreadBlock(());

/// The block that this thread is in.
#[inline(always)]
pub fn this_thread_block() -> ThreadBlock {
    ThreadBlock(())
}

impl ThreadBlock {
    /// Cuts the block into runs of `N` threads, and gives this thread's.
    ///
    /// `N` is a power of two up to 32, and must divide the block's size.
    #[inline(always)]
    pub fn tiled_partition<const N: u32>(self) -> WarpTile<N> {
        const { assert!(N.is_power_of_two() && N <= 32, "a tile's size is a power of two up to 32") };
        WarpTile(())
    }
}

impl ThreadGroup for ThreadBlock {
    #[inline(always)]
    fn size(&self) -> u32 {
        blockDim_x() * blockDim_y() * blockDim_z()
    }

    #[inline(always)]
    fn thread_rank(&self) -> u32 {
        let row = thread::threadIdx_z() * blockDim_y() + thread::threadIdx_y();
        row * blockDim_x() + thread::threadIdx_x()
    }

    #[inline(always)]
    fn sync(&self) {
        thread::sync_threads();
    }
}
