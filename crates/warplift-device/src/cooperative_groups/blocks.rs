//! The groups that are made of whole blocks: the grid and the cluster.

use super::{ThreadGroup, this_thread_block};
use crate::thread::{blockIdx_x, blockIdx_y, blockIdx_z, gridDim_x, gridDim_y, gridDim_z};
use crate::{cluster, grid};

macro_rules! groups {
    ($(
        $(#[$doc:meta])*
        $group:ident, $this:ident { blocks: $blocks:expr, rank: $rank:expr, sync: $sync:expr }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $group(());

        #[doc = concat!("The [`", stringify!($group), "`] that this thread is in.")]
        #[inline(always)]
        pub fn $this() -> $group {
            $group(())
        }

        impl $group {
            /// How many blocks it has.
            #[inline(always)]
            pub fn num_blocks(&self) -> u32 {
                $blocks
            }

            /// This block's number among them, counted along x first.
            #[inline(always)]
            pub fn block_rank(&self) -> u32 {
                $rank
            }
        }

        impl ThreadGroup for $group {
            #[inline(always)]
            fn size(&self) -> u32 {
                self.num_blocks() * this_thread_block().size()
            }

            #[inline(always)]
            fn thread_rank(&self) -> u32 {
                self.block_rank() * this_thread_block().size() + this_thread_block().thread_rank()
            }

            #[inline(always)]
            #[track_caller]
            fn sync(&self) {
                $sync
            }
        }
    )*};
}

groups! {
    /// All the threads of a launch, ranked block by block. Only a cooperative launch can `sync`.
    /// Sizes and ranks are right for fewer than 2³² threads.
    Grid, this_grid {
        blocks: gridDim_x() * gridDim_y() * gridDim_z(),
        rank: (blockIdx_z() * gridDim_y() + blockIdx_y()) * gridDim_x() + blockIdx_x(),
        sync: grid::sync()
    }
    /// The threads of a cluster, ranked block by block. It needs sm_90.
    Cluster, this_cluster {
        blocks: cluster::cluster_size(),
        rank: cluster::block_rank(),
        sync: cluster::cluster_sync()
    }
}
