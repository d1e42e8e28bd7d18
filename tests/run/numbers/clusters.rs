//! Clusters and cooperative grids, and the launches that are refused.

use warplift::atomic::{AtomicOrdering::Relaxed, DeviceAtomicU32};
use warplift::barrier::*;
use warplift::cluster::*;
use warplift::cooperative_groups::{ThreadGroup, this_cluster, this_grid};
use warplift::*;

use crate::harness::{line, stream, try_threads};
use crate::{has_cuda_12, is_at_least, noise};

#[cuda_module]
mod kernels {
    use super::*;

    /// Each block reads its neighbour's value, adds to a sum in block 0, and tells block 0 so.
    #[cluster_launch(2, 3)]
    #[kernel]
    pub unsafe fn exchange(out: *mut [u32; 8]) {
        static mut CELLS: SharedArray<u32, 2> = SharedArray::UNINIT;
        static mut ADDED: Barrier = Barrier::UNINIT;
        let cells = (&raw mut CELLS).cast::<u32>();
        let rank = block_rank();
        let block = this_grid().block_rank();
        // SAFETY: the cluster synchronises before the first remote access and after the last.
        unsafe {
            if thread::threadIdx_x() == 0 {
                cells.cast::<[u32; 2]>().write([noise(block), 0]);
                mbarrier_init(&raw mut ADDED, this_cluster().size());
                fence_mbarrier_init_release_cluster();
            }
            cluster_sync();
            let next = dsmem_read_u32(cells, (rank + 1) % cluster_size());
            let first = *map_shared_rank(cells, 0);
            let sum = DeviceAtomicU32::from_ptr(map_shared_rank_mut(cells.add(1), 0));
            sum.fetch_add(this_cluster().thread_rank(), Relaxed);
            let added = map_shared_rank(&raw const ADDED, 0).cast();
            mbarrier_arrive_cluster(shared::cvta_generic_to_shared_offset(added));
            while rank == 0 && !mbarrier_try_wait_parity_cluster(&raw const ADDED, 0) {}
            let x = cluster_ctaidX();
            let y = cluster_ctaidY();
            let sum = *cells.add(1);
            this_cluster().sync();
            if thread::threadIdx_x() == 0 {
                let row = [x, y, rank, cluster_idx(), num_clusters(), next, first, sum];
                out.add(block as usize).write(row);
            }
        }
    }

    /// Two blocks send each other a value, by instructions that only inline PTX reaches.
    #[cluster_launch(2)]
    #[kernel]
    pub unsafe fn swap(values: *mut u32) {
        static mut CELL: SharedArray<u32, 1> = SharedArray::UNINIT;
        static mut FILLED: Barrier = Barrier::UNINIT;
        let cell = (&raw mut CELL).cast::<u32>();
        let rank = block_rank();
        let value: u32;
        // SAFETY: each block has one thread, and the cluster synchronises around the remote stores.
        unsafe {
            let own = values.add(rank as usize);
            mbarrier_init(&raw mut FILLED, 1);
            fence_mbarrier_init_release_cluster();
            cluster_sync();
            ptx_asm!(
                "{ .reg .b64 policy; griddepcontrol.wait;
                createpolicy.fractional.L2::evict_first.b64 policy;
                ld.L2::cache_hint.u32 %0, [%1], policy; }",
                out("=r") value, in("l") own, clobber("memory"),
            );
            ptx_asm!(
                "mbarrier.arrive.expect_tx.b64 _, [%0], 4;
                st.async.weak.mbarrier::complete_tx::bytes.u32 [%1], %2, [%3];",
                in("l") &raw mut FILLED, in("l") map_shared_rank_mut(cell, 1 - rank), in("r") value,
                in("l") map_shared_rank(&raw const FILLED, 1 - rank), clobber("memory"),
            );
            while !mbarrier_try_wait_parity_cluster(&raw const FILLED, 0) {}
            *own = *cell;
            cluster_sync();
        }
    }

    /// It uses no instruction of a cluster's.
    #[kernel]
    #[cluster_launch(2)]
    pub fn paired() {}

    /// Rotates the values across the whole grid, by 45 places in each of three rounds.
    #[kernel]
    #[cooperative_launch]
    #[launch_contract(domain = 1, block = (40, 1, 1))]
    pub unsafe fn rotate(values: *mut u32) {
        let grid = this_grid();
        let (rank, size) = (grid.thread_rank() as usize, grid.size() as usize);
        for _ in 0..3 {
            // SAFETY: the grid synchronises between the reads and the writes.
            unsafe {
                let value = *values.add((rank + 45) % size);
                grid.sync();
                *values.add(rank) = value;
                grid::sync();
            }
        }
    }
}

#[test]
fn a_cluster_shares_its_memory() {
    if !is_at_least(90) {
        return;
    }
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context()).unwrap();
    let out = DeviceBuffer::<[u32; 8]>::zeroed(&stream, 24).unwrap();
    let config = LaunchConfig { grid_dim: (4, 6, 1), ..line(1, 40, 0) };
    // SAFETY: the buffer has a row for each block.
    unsafe { kernels.exchange(&stream, config, out.cu_deviceptr() as _) }.unwrap();
    for (block, got) in (0..).zip(out.to_host_vec(&stream).unwrap()) {
        let (x, y) = (block % 4, block / 4);
        let of = |rank: u32| noise((y / 3 * 3 + rank / 2) * 4 + x / 2 * 2 + rank % 2);
        let (rank, cluster) = (y % 3 * 2 + x % 2, y / 3 * 2 + x / 2);
        let sum = if rank == 0 { (0..240).sum() } else { 0 };
        assert_eq!(got, [x % 2, y % 3, rank, cluster, 4, of((rank + 1) % 6), of(0), sum]);
    }
}

#[test]
fn blocks_store_to_each_other_asynchronously() {
    if !is_at_least(90) || !has_cuda_12(1) {
        return;
    }
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context()).unwrap();
    let values = DeviceBuffer::from_host(&stream, &[3u32, 5]).unwrap();
    // SAFETY: the buffer has a value for each block.
    unsafe { kernels.swap(&stream, line(2, 1, 0), values.cu_deviceptr() as _) }.unwrap();
    assert_eq!(values.to_host_vec(&stream).unwrap(), [5, 3]);
}

/// On an older GPU, this is the test that such a kernel is refused by name.
#[test]
fn a_cluster_must_suit_the_device_and_the_grid() {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context()).unwrap();
    let error = kernels.paired_checked(&stream, line(3, 1, 0)).unwrap_err().to_string();
    if stream.context().compute_capability().unwrap() < (9, 0) {
        return assert!(error.contains("`#[cluster_launch]`, which needs sm_90"), "{error}");
    }
    assert!(error.contains("3 blocks along x do not divide into clusters of 2"), "{error}");
    // SAFETY: the kernel does nothing.
    assert!(unsafe { kernels.paired(&stream, line(3, 1, 0)) }.is_err());
    kernels.paired_checked(&stream, line(4, 1, 0)).unwrap();
    stream.synchronize().unwrap();
}

#[test]
fn a_cooperative_grid_synchronises() {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context()).unwrap();
    let mut values: Vec<_> = (0..7 * 40).map(noise).collect();
    let buffer = DeviceBuffer::from_host(&stream, &values).unwrap();
    let prepared = kernels.prepare_rotate(LaunchConfig1D::new(7, 40, 0)).unwrap();
    // SAFETY: the buffer has a value for each thread.
    unsafe { kernels.rotate(&stream, &prepared, buffer.cu_deviceptr() as _) }.unwrap();
    values.rotate_left(3 * 45);
    assert_eq!(buffer.to_host_vec(&stream).unwrap(), values);

    let error = kernels.prepare_rotate(LaunchConfig1D::new(1 << 20, 40, 0)).unwrap_err();
    assert!(matches!(error, LaunchContractError::CooperativeGridTooLarge { .. }), "{error}");
}

#[test]
fn any_other_grid_panics_if_it_tries() {
    let error = try_threads(line(2, 1, 0), |_| (grid::sync(), 0_u8)).unwrap_err().to_string();
    assert!(error.contains("#[cooperative_launch]") && error.contains("clusters.rs"), "{error}");
}
