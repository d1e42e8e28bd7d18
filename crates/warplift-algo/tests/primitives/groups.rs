//! The functions for a warp and for a block, in blocks of any shape, whichever threads have returned.

use warplift_algo::{block, warp};

use super::*;

#[cuda_module]
mod kernels {
    use super::*;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    fn rank() -> usize {
        let row = thread::threadIdx_z() * thread::blockDim_y() + thread::threadIdx_y();
        (row * thread::blockDim_x() + thread::threadIdx_x()) as usize
    }

    #[kernel]
    pub fn groups(values: &[[u32; 2]], out: &[AtomicU64]) {
        combine(values, out);
    }

    #[kernel]
    pub fn groups_with_gaps(stays: &[u8], values: &[[u32; 2]], out: &[AtomicU64]) {
        if stays[rank()] != 0 {
            combine(values, out);
        }
    }

    #[inline(always)]
    fn combine(values: &[[u32; 2]], out: &[AtomicU64]) {
        let (rank, value) = (rank(), values[rank()]);
        let results = [
            warp::exclusive_scan(value, IDENTITY, compose),
            warp::inclusive_scan(value, compose),
            warp::reduce(value, compose),
            block::exclusive_scan(value, IDENTITY, compose),
            block::inclusive_scan(value, compose),
            block::reduce(value, compose),
        ];
        for (at, result) in results.into_iter().enumerate() {
            out[6 * rank + at].store(bytemuck::cast(result), Relaxed);
        }
    }
}

#[test]
fn groups_keep_their_operands_in_order() {
    let mut gpu = Fixture::new();
    let module = kernels::LoadedModule::new(gpu.stream.context()).unwrap();
    for block_dim @ (x, y, z) in [(1, 1, 1), (32, 1, 1), (33, 1, 1), (7, 5, 3), (32, 32, 1)] {
        let values = gpu.random_maps((x * y * z) as usize);
        let mut out = gpu.upload(&vec![0u64; 6 * values.len()]);
        let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim, shared_mem_bytes: 0 };
        module.groups_checked(&gpu.stream, config, &gpu.upload(&values), out.as_atomic()).unwrap();

        let within = |size: usize| {
            let groups = values.chunks(size).map(|group| prefixes(group, IDENTITY, compose));
            groups.flat_map(|all| {
                (1..all.len()).map(move |at| [all[at - 1], all[at], all[all.len() - 1]])
            })
        };
        let expected = within(32).zip(within(1024)).flat_map(<[_; 2]>::from).flatten();
        gpu.assert_holds(&out, &Vec::from_iter(expected.map(bytemuck::cast)), "groups");
    }
}

#[test]
fn groups_leave_out_threads_that_have_returned() {
    let mut gpu = Fixture::new();
    let module = kernels::LoadedModule::new(gpu.stream.context()).unwrap();
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (150, 1, 1), shared_mem_bytes: 0 };
    let patterns: [fn(usize) -> bool; 5] =
        [|_| true, |i| i < 40, |i| i == 77, |i| i % 3 == 1, |i| i / 32 % 2 == 1 && i % 7 < 4];
    for stays in patterns {
        let values = gpu.random_maps(150);
        let flags = gpu.upload(&Vec::from_iter((0..150).map(|i| u8::from(stays(i)))));
        let (input, mut out) = (gpu.upload(&values), gpu.upload(&[0u64; 6 * 150]));
        module
            .groups_with_gaps_checked(&gpu.stream, config, &flags, &input, out.as_atomic())
            .unwrap();

        let total = |ranks: std::ops::Range<usize>| {
            let present = ranks.filter(|&i| i < 150 && stays(i));
            bytemuck::cast(present.map(|i| values[i]).fold(IDENTITY, compose))
        };
        let expected = (0..150).flat_map(|i| {
            let within = |first, size| [first..i, first..i + 1, first..first + size].map(total);
            [within(i / 32 * 32, 32), within(0, 150)]
                .concat()
                .into_iter()
                .map(move |result| if stays(i) { result } else { 0 })
        });
        gpu.assert_holds(&out, &Vec::from_iter(expected), "groups with gaps");
    }
}
