//! The product of two square matrices, with a thread for each element.

use warplift::prelude::*;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn matmul_naive(n: usize, a: &[f32], b: &[f32], mut c: DisjointSlice<f32, Runtime2DIndex>) {
        let (row, col) = (thread::index_2d_row(), thread::index_2d_col());
        if row >= n || col >= n {
            return;
        }
        let mut sum = 0.0;
        for k in 0..n {
            sum += a[row * n + k] * b[k * n + col];
        }
        if let Some(element) = thread::index_2d_runtime(&c).and_then(|index| c.get_mut(index)) {
            *element = sum;
        }
    }
}
