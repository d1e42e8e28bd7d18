//! The softmax of each row, by one block in three passes.

use warplift::prelude::*;

use super::block::{self, THREADS};

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn softmax(cols: usize, input: &[f32], mut out: DisjointSlice<f32, BlockRows>) {
        let (row, t) = (thread::blockIdx_x() as usize, thread::threadIdx_x() as usize);
        let mut max = f32::NEG_INFINITY;
        for col in (t..cols).step_by(THREADS) {
            max = max.max(input[row * cols + col]);
        }
        let max = block::combine(max, f32::NEG_INFINITY, warp::reduce_max_f32);
        let sum = (t..cols).step_by(THREADS).map(|col| (input[row * cols + col] - max).exp()).sum();
        let scale = 1.0 / block::combine(sum, 0.0, warp::reduce_sum_f32);
        let Some(mine) = out.block_row() else { return };
        for (col, element) in mine {
            *element = (input[row * cols + col] - max).exp() * scale;
        }
    }
}
