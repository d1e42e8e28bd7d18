//! Normalises each row to mean 0 and variance 1, then scales and shifts it. A block has a row.

use warplift::prelude::*;

use super::block::{self, THREADS};

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn layer_norm(
        cols: u32,
        input: &[f32],
        gamma: &[f32],
        beta: &[f32],
        mut out: DisjointSlice<f32, BlockRows>,
    ) {
        let (start, t) = (thread::blockIdx_x() * cols, thread::threadIdx_x());
        let (mut sum, mut col) = (0.0, t);
        while col < cols {
            sum += input[(start + col) as usize];
            col += THREADS as u32;
        }
        let mean = block::combine(sum, 0.0, warp::reduce_sum_f32) / cols as f32;
        let mut squares = 0.0;
        for col in (t..cols).step_by(THREADS) {
            let distance = input[(start + col) as usize] - mean;
            squares += distance * distance;
        }
        let variance = block::combine(squares, 0.0, warp::reduce_sum_f32) / cols as f32;
        let scale = 1.0 / (variance + 1e-5).sqrt();
        let Some(mine) = out.block_row() else { return };
        for (col, element) in mine {
            *element = (input[start as usize + col] - mean) * scale * gamma[col] + beta[col];
        }
    }
}
