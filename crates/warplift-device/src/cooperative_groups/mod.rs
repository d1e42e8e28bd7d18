//! Sets of threads as values, so that a function's signature says which threads must call it.
//!
//! ```
//! use warplift_device::cooperative_groups::{ops, this_thread_block, warp_reduce};
//!
//! fn sum_of_eight(value: f32) -> f32 {
//!     warp_reduce::<_, ops::Sum, _>(&this_thread_block().tiled_partition::<8>(), value)
//! }
//! ```
//!
//! For a whole warp or block, use [`warp`](crate::warp) and [`block`].

mod blocks;
mod collectives;
mod lanes;
pub mod ops;

pub use blocks::{Cluster, Grid, this_cluster, this_grid};
pub use collectives::{warp_reduce, warp_scan};
pub use lanes::{CoalescedThreads, WarpCollective, WarpTile, coalesced_threads};

use crate::{block, thread};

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
    /// `N` is a power of two up to 32. The last tile lacks threads unless `N` divides the block's size.
    #[inline(always)]
    pub fn tiled_partition<const N: u32>(self) -> WarpTile<N> {
        const { assert!(N.is_power_of_two() && N <= 32, "a tile's size is a power of two up to 32") };
        WarpTile(())
    }
}

impl ThreadGroup for ThreadBlock {
    #[inline(always)]
    fn size(&self) -> u32 {
        block::size()
    }

    #[inline(always)]
    fn thread_rank(&self) -> u32 {
        block::rank()
    }

    #[inline(always)]
    fn sync(&self) {
        thread::sync_threads();
    }
}
