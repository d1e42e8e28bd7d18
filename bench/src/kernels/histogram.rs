//! Counts bytes in shared memory with a grid-stride loop, in blocks of 256.

use std::sync::atomic::{AtomicU32, Ordering};
use warplift::prelude::*;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn histogram(bytes: &[u8], counts: &[AtomicU32]) {
        static BINS: SharedCells<u32, 256> = SharedCells::UNINIT;
        let t = thread::threadIdx_x() as usize;
        BINS.set(t, 0);
        sync_threads();
        let stride = (thread::gridDim_x() * thread::blockDim_x()) as usize;
        for i in (thread::index_1d().get()..bytes.len()).step_by(stride) {
            BINS.fetch_add(bytes[i] as usize, 1);
        }
        sync_threads();
        counts[t].fetch_add(BINS.get(t), Ordering::Relaxed);
    }
}
