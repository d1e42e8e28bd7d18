//! Allocating tensor memory, copying to it, and ordering its accesses.

ptx_table! {
    /// Takes `n_cols` columns of tensor memory, waiting until they are free, and writes their
    /// address to `dst_smem`.
    ///
    /// # Safety
    /// One whole warp of each block must call it together. `n_cols` is a power of two from 32 to
    /// 512, and `dst_smem` is in shared memory.
    unsafe (dst_smem: *mut u32 => InShared, n_cols: u32) -> ()
        = Memory("tcgen05.alloc.cta_group::" .. "[$0], $1;") [needs(Tcgen05), aligned(Subgroup)] {
        tcgen05_alloc "1.sync.aligned.shared::cta.b32",
        tcgen05_alloc_cg2 "2.sync.aligned.shared::cta.b32",
    }

    /// Frees columns of tensor memory, as a block must before it ends.
    ///
    /// # Safety
    /// One whole warp of each block must call it together, on an allocation that nothing is using.
    unsafe (tmem_addr: u32, n_cols: u32) -> ()
        = Memory("tcgen05.dealloc.cta_group::" .. "$0, $1;") [needs(Tcgen05), aligned(Subgroup)] {
        tcgen05_dealloc "1.sync.aligned.b32", tcgen05_dealloc_cg2 "2.sync.aligned.b32",
    }

    /// Promises that the block will allocate no more. A whole warp calls it together.
    safe () -> ()
        = Memory("tcgen05.relinquish_alloc_permit.cta_group::" .. ";") [needs(Tcgen05), aligned(Subgroup)] {
        tcgen05_relinquish_alloc_permit "1.sync.aligned",
        tcgen05_relinquish_alloc_permit_cg2 "2.sync.aligned",
    }

    /// Orders this thread's tensor operations with a barrier that is next to it.
    safe () -> () = Memory("tcgen05.fence::" .. ";") [needs(Tcgen05)] {
        tcgen05_fence_before_thread_sync "before_thread_sync",
        tcgen05_fence_after_thread_sync "after_thread_sync",
    }

    /// Waits for this thread's loads from tensor memory, or its stores. A whole warp calls it
    /// together.
    safe () -> () = Memory("tcgen05.wait::" .. ";") [needs(Tcgen05), aligned(Subgroup)] {
        tcgen05_load_wait "ld.sync.aligned", tcgen05_store_wait "st.sync.aligned",
    }

    /// Arrives at an mbarrier once this thread's multiplies and copies are done. With a mask, it
    /// does so in each of those blocks of the cluster.
    ///
    /// # Safety
    /// `mbar` must be a live mbarrier until then.
    unsafe (mbar: *mut u64) -> () = Memory("tcgen05.commit.cta_group::" .. "[$0];") [needs(Tcgen05)] {
        tcgen05_commit "1.mbarrier::arrive::one.b64", tcgen05_commit_cg2 "2.mbarrier::arrive::one.b64",
    }
    unsafe (mbar: *mut u64 => InShared) -> ()
        = Memory("tcgen05.commit.cta_group::" .. "[$0];") [needs(Tcgen05)] {
        tcgen05_commit_shared_cluster "1.mbarrier::arrive::one.shared::cluster.b64",
        tcgen05_commit_shared_cluster_cg2 "2.mbarrier::arrive::one.shared::cluster.b64",
    }
    unsafe (mbar: *mut u64 => InShared, cta_mask: u16) -> ()
        = Memory("tcgen05.commit.cta_group::" .. "[$0], $1;") [needs(Tcgen05)] {
        tcgen05_commit_multicast "1.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64",
        tcgen05_commit_multicast_cg2 "2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64",
    }

    /// Starts to move each row of a matrix down by one.
    ///
    /// # Safety
    /// One thread calls it, on allocated tensor memory whose first lane is a multiple of 32.
    unsafe (tmem_addr: u32) -> () = Memory("tcgen05.shift.cta_group::" .. "[$0];") [needs(Tcgen05)] {
        tcgen05_shift_down "1.down", tcgen05_shift_down_cg2 "2.down",
    }

    /// Starts a copy from shared memory to tensor memory.
    ///
    /// # Safety
    /// One thread calls it. Both matrices must be in bounds, and left alone until a commit shows
    /// that the copy is done.
    unsafe (tmem_addr: u32, smem_desc: u64) -> ()
        = Memory("tcgen05.cp.cta_group::" .. "[$0], $1;") [needs(Tcgen05)] {
        tcgen05_cp_smem_to_tmem "1.128x256b",
        tcgen05_cp_128x256b_b4x16_p64 "1.128x256b.b8x16.b4x16_p64",
        tcgen05_cp_128x256b_b6x16_p32 "1.128x256b.b8x16.b6x16_p32",
        tcgen05_cp_128x128b "1.128x128b",
        tcgen05_cp_128x128b_b4x16_p64 "1.128x128b.b8x16.b4x16_p64",
        tcgen05_cp_128x128b_b6x16_p32 "1.128x128b.b8x16.b6x16_p32",
        tcgen05_cp_4x256b "1.4x256b",
        tcgen05_cp_4x256b_b4x16_p64 "1.4x256b.b8x16.b4x16_p64",
        tcgen05_cp_4x256b_b6x16_p32 "1.4x256b.b8x16.b6x16_p32",
        tcgen05_cp_32x128b_warpx4 "1.32x128b.warpx4",
        tcgen05_cp_32x128b_warpx4_b4x16_p64 "1.32x128b.warpx4.b8x16.b4x16_p64",
        tcgen05_cp_32x128b_warpx4_b6x16_p32 "1.32x128b.warpx4.b8x16.b6x16_p32",
        tcgen05_cp_64x128b_warpx2_01_23 "1.64x128b.warpx2::01_23",
        tcgen05_cp_64x128b_warpx2_01_23_b4x16_p64 "1.64x128b.warpx2::01_23.b8x16.b4x16_p64",
        tcgen05_cp_64x128b_warpx2_01_23_b6x16_p32 "1.64x128b.warpx2::01_23.b8x16.b6x16_p32",
        tcgen05_cp_64x128b_warpx2_02_13 "1.64x128b.warpx2::02_13",
        tcgen05_cp_64x128b_warpx2_02_13_b4x16_p64 "1.64x128b.warpx2::02_13.b8x16.b4x16_p64",
        tcgen05_cp_64x128b_warpx2_02_13_b6x16_p32 "1.64x128b.warpx2::02_13.b8x16.b6x16_p32",
        tcgen05_cp_smem_to_tmem_cg2 "2.128x256b",
        tcgen05_cp_128x256b_b4x16_p64_cg2 "2.128x256b.b8x16.b4x16_p64",
        tcgen05_cp_128x256b_b6x16_p32_cg2 "2.128x256b.b8x16.b6x16_p32",
        tcgen05_cp_128x128b_cg2 "2.128x128b",
        tcgen05_cp_128x128b_b4x16_p64_cg2 "2.128x128b.b8x16.b4x16_p64",
        tcgen05_cp_128x128b_b6x16_p32_cg2 "2.128x128b.b8x16.b6x16_p32",
        tcgen05_cp_4x256b_cg2 "2.4x256b",
        tcgen05_cp_4x256b_b4x16_p64_cg2 "2.4x256b.b8x16.b4x16_p64",
        tcgen05_cp_4x256b_b6x16_p32_cg2 "2.4x256b.b8x16.b6x16_p32",
        tcgen05_cp_32x128b_warpx4_cg2 "2.32x128b.warpx4",
        tcgen05_cp_32x128b_warpx4_b4x16_p64_cg2 "2.32x128b.warpx4.b8x16.b4x16_p64",
        tcgen05_cp_32x128b_warpx4_b6x16_p32_cg2 "2.32x128b.warpx4.b8x16.b6x16_p32",
        tcgen05_cp_64x128b_warpx2_01_23_cg2 "2.64x128b.warpx2::01_23",
        tcgen05_cp_64x128b_warpx2_01_23_b4x16_p64_cg2 "2.64x128b.warpx2::01_23.b8x16.b4x16_p64",
        tcgen05_cp_64x128b_warpx2_01_23_b6x16_p32_cg2 "2.64x128b.warpx2::01_23.b8x16.b6x16_p32",
        tcgen05_cp_64x128b_warpx2_02_13_cg2 "2.64x128b.warpx2::02_13",
        tcgen05_cp_64x128b_warpx2_02_13_b4x16_p64_cg2 "2.64x128b.warpx2::02_13.b8x16.b4x16_p64",
        tcgen05_cp_64x128b_warpx2_02_13_b6x16_p32_cg2 "2.64x128b.warpx2::02_13.b8x16.b6x16_p32",
    }
}
