//! Bulk copies between global and shared memory, by the tensor memory accelerator. They need sm_90.
//!
//! One thread copies a whole tile. A load (`g2s`) counts its bytes off an mbarrier, to which they
//! must be [announced](crate::barrier::mbarrier_arrive_expect_tx). A store (`s2g`) joins the
//! thread's next group. Coordinates are in elements, innermost first. Where a tile leaves its
//! tensor, a load gives the descriptor's fill and a store writes nothing.
//!
#![doc = include_str!("../doc/tma.md")]
//!
//! # Safety
//! - A descriptor must be in global or constant memory, or be a parameter that the kernel neither
//!   changes nor copies. Its tensor must be live, and have as many axes as the function's name says.
//! - A tile in shared memory must be aligned to 128 bytes, and `coord0` must come to a multiple of
//!   16 bytes. A store's coordinates must not be negative.
//! - Until a copy is complete, nothing may touch its target or change its source, and a block whose
//!   memory it uses must not exit.
//! - A thread that writes a tile or initialises an mbarrier must
//!   [fence](crate::barrier::fence_proxy_async_shared_cta) before a copy uses it.

#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

pub use warplift_abi::tma::TmaDescriptor;

use crate::Barrier;

/// Each row has the operands of the coordinates, and then of the mbarrier and of the mask.
macro_rules! tiles {
    ($(
        $load:ident, $multicast:ident, $store:ident, $add:ident
            = $rank:literal ($($coord:ident),*) $coords:literal, $barrier:literal, $mask:literal;
    )*) => {ops! {$(
        #[doc = concat!("Starts to load a tile of a ", $rank, "D tensor.")]
        pub unsafe fn $load(
            dst: *mut u8 => InShared, tensor_map: *const TmaDescriptor => Source, $($coord: i32,)*
            barrier: *mut Barrier => InShared,
        ) = ptx(Memory, concat!(tiles!(@load $rank), " [$0], [$1, {", $coords, "}], [", $barrier, "];"))
            .needs(Sm90);

        #[doc = concat!("As [`", stringify!($load), "`], into each block of the cluster whose rank's")]
        /// bit is set in `cta_mask`. Each uses its own `dst` and `barrier`, and announces the bytes.
        pub unsafe fn $multicast(
            dst: *mut u8 => InShared, tensor_map: *const TmaDescriptor => Source, $($coord: i32,)*
            barrier: *mut Barrier => InShared, cta_mask: u16,
        ) = ptx(Memory, concat!(
            tiles!(@load $rank), ".multicast::cluster [$0], [$1, {", $coords, "}], [", $barrier, "], ",
            $mask, ";"
        )).needs(Sm90);

        #[doc = concat!("Starts to store a tile of a ", $rank, "D tensor.")]
        pub unsafe fn $store(
            src: *const u8 => InShared, tensor_map: *const TmaDescriptor => Source, $($coord: i32,)*
        ) = ptx(Memory, concat!(
            "cp.async.bulk.tensor.", $rank, "d.global.shared::cta.tile.bulk_group [$1, {", $coords,
            "}], [$0];"
        )).needs(Sm90);

        #[doc = concat!("As [`", stringify!($store), "`], but adds each element atomically. The")]
        /// tensor's type must be `u32`, `i32`, `u64`, `f32`, `f16` or `bf16`.
        pub unsafe fn $add(
            src: *const u8 => InShared, tensor_map: *const TmaDescriptor => Source, $($coord: i32,)*
        ) = ptx(Memory, concat!(
            "cp.reduce.async.bulk.tensor.", $rank, "d.global.shared::cta.add.tile.bulk_group [$1, {",
            $coords, "}], [$0];"
        )).needs(Sm90);
    )*}};
    (@load $rank:literal) => {
        concat!(
            "cp.async.bulk.tensor.", $rank,
            "d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
        )
    };
}

tiles! {
    cp_async_bulk_tensor_1d_g2s, cp_async_bulk_tensor_1d_g2s_multicast, cp_async_bulk_tensor_1d_s2g,
        cp_async_bulk_tensor_1d_reduce_add = 1 (coord0) "$2", "$3", "$4";
    cp_async_bulk_tensor_2d_g2s, cp_async_bulk_tensor_2d_g2s_multicast, cp_async_bulk_tensor_2d_s2g,
        cp_async_bulk_tensor_2d_reduce_add = 2 (coord0, coord1) "$2, $3", "$4", "$5";
    cp_async_bulk_tensor_3d_g2s, cp_async_bulk_tensor_3d_g2s_multicast, cp_async_bulk_tensor_3d_s2g,
        cp_async_bulk_tensor_3d_reduce_add = 3 (coord0, coord1, coord2) "$2, $3, $4", "$5", "$6";
    cp_async_bulk_tensor_4d_g2s, cp_async_bulk_tensor_4d_g2s_multicast, cp_async_bulk_tensor_4d_s2g,
        cp_async_bulk_tensor_4d_reduce_add = 4 (coord0, coord1, coord2, coord3) "$2, $3, $4, $5", "$6", "$7";
    cp_async_bulk_tensor_5d_g2s, cp_async_bulk_tensor_5d_g2s_multicast, cp_async_bulk_tensor_5d_s2g,
        cp_async_bulk_tensor_5d_reduce_add = 5 (coord0, coord1, coord2, coord3, coord4) "$2, $3, $4, $5, $6", "$7", "$8";
}

ops! {
    /// As [`cp_async_bulk_tensor_2d_g2s_multicast`], for a pair of blocks that share `tcgen05` work:
    /// `barrier` may be in either of them. It needs sm_100a, and the simulator does not run it.
    pub unsafe fn cp_async_bulk_tensor_2d_g2s_multicast_cg2(
        dst: *mut u8 => InShared, tensor_map: *const TmaDescriptor => Source, coord0: i32,
        coord1: i32, barrier: *mut Barrier => InShared, cta_mask: u16,
    ) = ptx(Memory, concat!(tiles!(@load 2), ".multicast::cluster.cta_group::2 [$0], [$1, {$2, $3}], [$4], $5;"))
        .needs(Tcgen05);

    /// Starts to load plain bytes, with no descriptor. Both addresses and the size must be
    /// multiples of 16.
    pub unsafe fn cp_async_bulk_g2s(
        dst: *mut u8 => InShared, src: *const u8 => Source, bytes: u32,
        barrier: *mut Barrier => InShared,
    ) = ptx(Memory, "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1], $2, [$3];")
        .needs(Sm90);
    /// Starts to store plain bytes, under the same rule.
    pub unsafe fn cp_async_bulk_s2g(dst: *mut u8, src: *const u8 => InShared, bytes: u32)
        = ptx(Memory, "cp.async.bulk.global.shared::cta.bulk_group [$0], [$1], $2;").needs(Sm90);
    /// Brings a descriptor into the cache, ahead of the first copy that uses it.
    pub unsafe fn prefetch_tensor_map(tensor_map: *const TmaDescriptor => Source)
        = ptx(Memory, "prefetch.tensormap [$0];").needs(Sm90);
}

ops! {
    /// Makes a group of the stores that this thread has started since its last.
    pub safe fn cp_async_bulk_commit_group() = ptx(Memory, "cp.async.bulk.commit_group;").needs(Sm90);
}

/// Waits for all but the newest `n` of this thread's groups. With a constant it is one instruction.
/// More than 15 counts as 15.
#[inline(always)]
pub fn cp_async_bulk_wait_group(n: u32) {
    wait_for_groups!(cp_async_bulk_wait_group, "cp.async.bulk.wait_group", n, Sm90)
}

/// As [`cp_async_bulk_wait_group`], but only until the stores have read their shared memory.
#[inline(always)]
pub fn cp_async_bulk_wait_group_read(n: u32) {
    wait_for_groups!(cp_async_bulk_wait_group_read, "cp.async.bulk.wait_group.read", n, Sm90)
}
