//! The product of two square matrices whose side is a multiple of 64. A thread sums 4 by 4 elements.

use warplift::prelude::*;
use warplift::{LocalIndex32, RuntimeRowMajorTiles};

/// The side of a block's square of the product.
const SIDE: usize = 64;
/// How many terms of each sum are in shared memory at a time.
const DEPTH: usize = 16;
/// A row of a tile, padded so that a transposing store spreads over the banks.
const PITCH: usize = SIDE + 4;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel(launch_context = context)]
    #[launch_contract(domain = 2, block = (16, 16, 1), coordinates = u32)]
    pub fn matmul_registers(
        n: u32,
        a: &[f32],
        b: &[f32],
        mut c: DisjointSlice<f32, RuntimeRowMajorTiles<4, 4>>,
    ) {
        static A: SharedCells<f32, { DEPTH * PITCH }, 16> = SharedCells::UNINIT;
        static B: SharedCells<f32, { DEPTH * PITCH }, 16> = SharedCells::UNINIT;
        let n = n as usize;
        let (x, y) = (thread::threadIdx_x() as usize, thread::threadIdx_y() as usize);
        let (top, left) =
            (thread::blockIdx_y() as usize * SIDE, thread::blockIdx_x() as usize * SIDE);
        let mut sums = [[0.0f32; 4]; 4];
        let mut start = 0;
        while start < n {
            for i in 0..4 {
                A.set(x * PITCH + y + 16 * i, a[(top + y + 16 * i) * n + start + x]);
                B.set(y * PITCH + x + 16 * i, b[(start + y) * n + left + x + 16 * i]);
            }
            sync_threads();
            for k in 0..DEPTH {
                let from_a: [f32; 4] = std::array::from_fn(|i| A.get(k * PITCH + y * 4 + i));
                let from_b: [f32; 4] = std::array::from_fn(|j| B.get(k * PITCH + x * 4 + j));
                for i in 0..4 {
                    for j in 0..4 {
                        sums[i][j] += from_a[i] * from_b[j];
                    }
                }
            }
            sync_threads();
            start += DEPTH;
        }
        if let Some(mut tile) = c.tile_2d32_rt(thread::coord_2d_u32(context)) {
            let local = |i: usize| LocalIndex32::new(i as u32).unwrap();
            for i in 0..4 {
                for j in 0..4 {
                    tile.at(local(i), local(j)).write(sums[i][j]);
                }
            }
        }
    }
}
