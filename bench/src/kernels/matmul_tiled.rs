//! The product of two square matrices, through tiles in shared memory, in blocks of 16 by 16.

use warplift::prelude::*;

const TILE: usize = 16;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn matmul_tiled(n: usize, a: &[f32], b: &[f32], mut c: DisjointSlice<f32, Runtime2DIndex>) {
        static A: SharedCells<f32, { TILE * TILE }> = SharedCells::UNINIT;
        static B: SharedCells<f32, { TILE * TILE }> = SharedCells::UNINIT;
        let (x, y) = (thread::threadIdx_x() as usize, thread::threadIdx_y() as usize);
        let (row, col) = (thread::index_2d_row(), thread::index_2d_col());
        let mut sum = 0.0;
        for start in (0..n).step_by(TILE) {
            A.set(
                y * TILE + x,
                if row < n && start + x < n { a[row * n + start + x] } else { 0.0 },
            );
            B.set(
                y * TILE + x,
                if start + y < n && col < n { b[(start + y) * n + col] } else { 0.0 },
            );
            sync_threads();
            for k in 0..TILE {
                sum += A.get(y * TILE + k) * B.get(k * TILE + x);
            }
            sync_threads();
        }
        if let Some(element) = thread::index_2d_runtime(&c).and_then(|index| c.get_mut(index)) {
            *element = sum;
        }
    }
}
