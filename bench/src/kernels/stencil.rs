//! One step of heat diffusion: a five-point stencil that leaves the border alone.

use warplift::prelude::*;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn stencil(
        width: usize,
        height: usize,
        grid: &[f32],
        mut out: DisjointSlice<f32, Runtime2DIndex>,
    ) {
        let (y, x) = (thread::index_2d_row(), thread::index_2d_col());
        if x == 0 || y == 0 || x >= width - 1 || y >= height - 1 {
            return;
        }
        let i = y * width + x;
        let around = grid[i - 1] + grid[i + 1] + grid[i - width] + grid[i + width];
        let value = 0.6 * grid[i] + 0.1 * around;
        if let Some(element) = thread::index_2d_runtime(&out).and_then(|index| out.get_mut(index)) {
            *element = value;
        }
    }
}
