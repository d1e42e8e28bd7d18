//! Transposes a matrix through a padded tile of shared memory, in blocks of 32 by 32.

use warplift::prelude::*;

const TILE: u32 = 32;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    #[launch_contract(domain = 2, block = (32, 32, 1))]
    pub fn transpose(
        rows: u32,
        cols: u32,
        input: &[f32],
        mut out: DisjointSlice<f32, Runtime2DIndex>,
    ) {
        static CELLS: SharedCells<f32, { 32 * 33 }> = SharedCells::UNINIT;
        let (x, y) = (thread::threadIdx_x(), thread::threadIdx_y());
        let (row, col) = (thread::blockIdx_x() * TILE + y, thread::blockIdx_y() * TILE + x);
        if row < rows && col < cols {
            CELLS.set((y * (TILE + 1) + x) as usize, input[(row * cols + col) as usize]);
        }
        sync_threads();
        if let Some(element) = thread::index_2d_runtime(&out).and_then(|index| out.get_mut(index)) {
            *element = CELLS.get((x * (TILE + 1) + y) as usize);
        }
    }
}
