//! The functions for a warp and for a block, in blocks of any shape.

use warplift_algo::{block, warp};

use super::*;

#[cuda_module]
mod kernels {
    use super::*;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    #[kernel]
    pub fn groups(values: &[[u32; 2]], out: &[AtomicU64]) {
        let row = thread::threadIdx_z() * thread::blockDim_y() + thread::threadIdx_y();
        let rank = (row * thread::blockDim_x() + thread::threadIdx_x()) as usize;
        let value = values[rank];
        let results = [
            warp::exclusive_scan(value, UNCHANGED, compose),
            warp::inclusive_scan(value, compose),
            warp::reduce(value, compose),
            block::exclusive_scan(value, UNCHANGED, compose),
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
    let mut rig = Rig::new();
    let module = kernels::LoadedModule::new(rig.stream.context()).unwrap();
    for block_dim @ (x, y, z) in [(1, 1, 1), (32, 1, 1), (33, 1, 1), (7, 5, 3), (32, 32, 1)] {
        let values = Vec::from_iter(
            rig.random((x * y * z) as usize).into_iter().map(|it| compose(UNCHANGED, it)),
        );
        let mut out = rig.upload(&vec![0u64; 6 * values.len()]);
        let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim, shared_mem_bytes: 0 };
        module.groups_checked(&rig.stream, config, &rig.upload(&values), out.as_atomic()).unwrap();

        let within = |size: usize| {
            let groups = values.chunks(size).map(|group| prefixes(group, UNCHANGED, compose));
            groups.flat_map(|all| {
                (1..all.len()).map(move |at| [all[at - 1], all[at], all[all.len() - 1]])
            })
        };
        let right = within(32).zip(within(1024)).flat_map(<[_; 2]>::from).flatten();
        rig.holds(&out, &Vec::from_iter(right.map(bytemuck::cast)), "groups");
    }
}
