//! Clusters: blocks that run at the same time, and reach each other's shared memory. They need sm_90.
//!
//! `#[cluster_launch]` gives a kernel's clusters their shape. Without it, each block is one.
//!
//! ```
//! use warplift_device::{SharedCells, cluster, thread};
//!
//! /// Gives the `value` of the next block's first thread. The whole cluster must call it.
//! fn from_next_block(value: u32) -> u32 {
//!     static VALUE: SharedCells<u32, 1> = SharedCells::UNINIT;
//!     if thread::threadIdx_x() == 0 {
//!         VALUE.set(0, value);
//!     }
//!     cluster::cluster_sync();
//!     let rank = (cluster::block_rank() + 1) % cluster::cluster_size();
//!     // SAFETY: that block has written its cell, and waits below until this has been read.
//!     let next = unsafe { *cluster::map_shared_rank(VALUE.as_ptr(), rank) };
//!     cluster::cluster_sync();
//!     next
//! }
//! ```

#![allow(non_snake_case)]

macro_rules! registers {
    ($($(#[$doc:meta])* $name:ident: $result:ident = $intrinsic:literal;)*) => {ops! {$(
        $(#[$doc])* pub safe fn $name() -> u32 = nvvm($intrinsic).needs(Sm90).gives($result);
    )*}};
}

registers! {
    /// This block's position in its cluster, along x.
    cluster_ctaidX: PerBlock = "llvm.nvvm.read.ptx.sreg.cluster.ctaid.x";
    /// This block's position in its cluster, along y.
    cluster_ctaidY: PerBlock = "llvm.nvvm.read.ptx.sreg.cluster.ctaid.y";
    /// This block's position in its cluster, along z.
    cluster_ctaidZ: PerBlock = "llvm.nvvm.read.ptx.sreg.cluster.ctaid.z";
    /// How many blocks a cluster has along x.
    cluster_nctaidX: PerGrid = "llvm.nvvm.read.ptx.sreg.cluster.nctaid.x";
    /// How many blocks a cluster has along y.
    cluster_nctaidY: PerGrid = "llvm.nvvm.read.ptx.sreg.cluster.nctaid.y";
    /// How many blocks a cluster has along z.
    cluster_nctaidZ: PerGrid = "llvm.nvvm.read.ptx.sreg.cluster.nctaid.z";
    /// This block's number in its cluster, counted along x first.
    block_rank: PerBlock = "llvm.nvvm.read.ptx.sreg.cluster.ctarank";
    /// How many blocks a cluster has.
    cluster_size: PerGrid = "llvm.nvvm.read.ptx.sreg.cluster.nctarank";
    /// This cluster's position in the grid, along x.
    cluster_idx_x: PerCluster = "llvm.nvvm.read.ptx.sreg.clusterid.x";
    /// This cluster's position in the grid, along y.
    cluster_idx_y: PerCluster = "llvm.nvvm.read.ptx.sreg.clusterid.y";
    /// This cluster's position in the grid, along z.
    cluster_idx_z: PerCluster = "llvm.nvvm.read.ptx.sreg.clusterid.z";
    /// How many clusters the grid has along x.
    cluster_grid_dim_x: PerGrid = "llvm.nvvm.read.ptx.sreg.nclusterid.x";
    /// How many clusters the grid has along y.
    cluster_grid_dim_y: PerGrid = "llvm.nvvm.read.ptx.sreg.nclusterid.y";
    /// How many clusters the grid has along z.
    cluster_grid_dim_z: PerGrid = "llvm.nvvm.read.ptx.sreg.nclusterid.z";
}

/// This cluster's number in the grid, counted along x first.
#[inline(always)]
pub fn cluster_idx() -> u32 {
    let row = cluster_idx_z() * cluster_grid_dim_y() + cluster_idx_y();
    row * cluster_grid_dim_x() + cluster_idx_x()
}

/// How many clusters the grid has.
#[inline(always)]
pub fn num_clusters() -> u32 {
    cluster_grid_dim_x() * cluster_grid_dim_y() * cluster_grid_dim_z()
}

macro_rules! barriers {
    ($($(#[$doc:meta])* $name:ident, $aligned:ident = $text:literal $(.$waits:ident())?;)*) => {ops! {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// Every thread of the cluster that has not exited must arrive once, and then wait once.
        pub unsafe fn $name()
            = ptx(Memory, concat!($text, ";")).needs(Sm90).among(Cluster)$(.$waits())?;
        #[doc = concat!("As [`", stringify!($name), "`], for a whole warp.")]
        ///
        /// # Safety
        /// The same, and all of a warp's threads must reach this one call.
        pub unsafe fn $aligned()
            = ptx(Memory, concat!($text, ".aligned;")).needs(Sm90).aligned(Cluster)$(.$waits())?;
    )*}};
}

barriers! {
    /// Arrives at the cluster's barrier, releasing this thread's writes.
    barrier_cluster_arrive, barrier_cluster_arrive_aligned = "barrier.cluster.arrive";
    /// Arrives at the cluster's barrier, and releases no writes.
    barrier_cluster_arrive_relaxed, barrier_cluster_arrive_relaxed_aligned
        = "barrier.cluster.arrive.relaxed";
    /// Waits until all of the cluster has arrived, and acquires what it released.
    barrier_cluster_wait, barrier_cluster_wait_aligned = "barrier.cluster.wait".waits();
}

/// Waits for every thread of the cluster, and orders their memory accesses.
#[inline(always)]
pub fn cluster_sync() {
    // SAFETY: the arrival has its wait, and these forms allow a warp to be diverged.
    unsafe {
        op!("cluster_sync", request(OpKind::Rendezvous).among(Cluster), () -> ());
        barrier_cluster_arrive();
        barrier_cluster_wait();
    }
}

ops! {
    safe fn map_shared(pointer: *const u8, rank: u32) -> *mut u8
        = ptx(Pure, "mapa.u64 $0, $1, $2;").needs(Sm90);
}

/// The same place in the shared memory of another block of the cluster.
///
/// The result works as any pointer does, for loads, stores and atomics, while that block runs. A
/// [`cluster_sync`] before the first use and after the last makes sure that it does.
///
/// # Safety
/// `local_ptr` must point into this block's shared memory, and the cluster must have that rank.
#[inline(always)]
#[must_use]
pub unsafe fn map_shared_rank<T>(local_ptr: *const T, target_rank: u32) -> *const T {
    map_shared(local_ptr.cast(), target_rank).cast()
}

/// As [`map_shared_rank`], for writing.
///
/// # Safety
/// The same.
#[inline(always)]
#[must_use]
pub unsafe fn map_shared_rank_mut<T>(local_ptr: *mut T, target_rank: u32) -> *mut T {
    map_shared(local_ptr.cast(), target_rank).cast()
}

ops! {
    /// Reads the same place in the shared memory of another block of the cluster.
    ///
    /// # Safety
    /// As for reading through [`map_shared_rank`].
    #[must_use]
    pub unsafe fn dsmem_read_u32(local_ptr: *const u32 => InShared, target_rank: u32) -> u32
        = ptx(Memory, "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, $1, $2; \
           ld.shared::cluster.u32 $0, [remote]; }").needs(Sm90);
}
