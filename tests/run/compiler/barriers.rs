//! A barrier is never duplicated, and no access to memory moves across it.

use warplift::*;

use crate::harness::{check_threads, line, stream};

static TILE: SharedCells<u32, 64> = SharedCells::UNINIT;

/// rustc marks `mine` as `noalias`.
#[inline(never)]
fn hand_over(mine: &mut u32, overwrite: impl FnOnce()) -> u32 {
    *mine = 1;
    sync_threads();
    overwrite();
    sync_threads();
    *mine
}

/// rustc marks `seen` as `noalias` and `readonly`.
fn watch(seen: &u32, change: impl FnOnce()) -> u32 {
    let before = *seen;
    sync_threads();
    change();
    sync_threads();
    *seen - before
}

#[cuda_module]
mod kernels {
    use super::*;

    // rustc's jump threading would copy the barrier into both arms of the match.
    // ptx barrier_option: 1 bar\.sync
    #[kernel]
    pub fn barrier_option(input: &[u32], mut out: DisjointSlice<u32>) {
        let index = thread::index_1d();
        let loaded = if index.get() < input.len() { Some(input[index.get()]) } else { None };
        sync_threads();
        if let Some(value) = loaded
            && let Some(element) = out.get_mut(index)
        {
            *element = value;
        }
    }

    // The call of a panic must be followed by `exit`, or ptxas assumes that it reaches the barrier.
    // ptx barrier_after_panic: some call\.uni \S*out_of_bounds[^}]*\}[^$]*exit;
    #[kernel]
    pub fn barrier_after_panic(input: &[u32]) {
        TILE.set(thread::threadIdx_x() as usize % 64, input[thread::threadIdx_x() as usize]);
        sync_threads();
    }
}

#[test]
fn an_option_matched_after_a_barrier() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let host: Vec<u32> = (1..=1000).collect();
    let input = DeviceBuffer::from_host(&stream, &host).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, 1000).unwrap();
    module.barrier_option_checked(&stream, line(2, 512, 0), &input, &mut out).unwrap();
    assert_eq!(out.to_host_vec(&stream).unwrap(), host);
}

#[test]
fn a_mutable_reference_sees_a_write_from_across_a_barrier() {
    let device = |i: u32| {
        let neighbour = || TILE.set((i as usize + 1) % 64, 100 + i);
        // SAFETY: the barriers order the accesses, as CUDA's programs expect them to.
        hand_over(unsafe { &mut *TILE.as_ptr().add(i as usize) }, neighbour)
    };
    check_threads(line(1, 64, 0), device, |i| 100 + (i + 63) % 64);
}

#[test]
fn a_shared_reference_sees_a_write_from_across_a_barrier() {
    let device = |i: u32| {
        TILE.set(i as usize, 1);
        let neighbour = || TILE.set((i as usize + 1) % 64, 101);
        // SAFETY: as above.
        watch(unsafe { &*TILE.as_ptr().add(i as usize) }, neighbour)
    };
    check_threads(line(1, 64, 0), device, |_| 100);
}
