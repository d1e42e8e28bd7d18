//! Sums a slice to one value a block: a grid-stride loop, then a tree in shared memory.

use warplift::prelude::*;

const THREADS: usize = 256;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn reduction(input: &[f32], n: usize, mut sums: DisjointSlice<f32, BlockRows>) {
        static PARTS: SharedCells<f32, THREADS> = SharedCells::UNINIT;
        let t = thread::threadIdx_x() as usize;
        let stride = thread::gridDim_x() as usize * THREADS;
        let mut i = thread::blockIdx_x() as usize * THREADS + t;
        let mut sum = 0.0;
        while i < n {
            sum += input[i];
            i += stride;
        }
        PARTS.set(t, sum);
        sync_threads();
        let mut half = THREADS / 2;
        while half > 0 {
            if t < half {
                PARTS.set(t, PARTS.get(t) + PARTS.get(t + half));
            }
            sync_threads();
            half /= 2;
        }
        if let Some((_, total)) = sums.block_row().and_then(|mut row| row.next()) {
            *total = PARTS.get(0);
        }
    }
}
