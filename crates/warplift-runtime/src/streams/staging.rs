//! Uploads a vector without waiting for its stream.
//!
//! A driver may block in a copy from pageable memory until the stream has caught up, and HIP does.
//! So the stream itself moves the data, a piece at a time, through page-locked memory of its own.

use std::sync::{Arc, Mutex};

use crate::driver::{Source, Transfer};
use crate::error::Result;
use crate::{CudaStream, lock};

/// Large enough that a piece's copy takes far longer than calling its host function.
const PIECE_BYTES: usize = 8 << 20;

impl CudaStream {
    /// Queues an upload of `data`, which is dropped when the stream has read it.
    ///
    /// # Safety
    /// `to` must have room for it, and stay valid and unshared until the upload has run.
    pub(crate) unsafe fn upload_staged<T: Send + 'static>(
        &self,
        to: u64,
        data: Vec<T>,
    ) -> Result<()> {
        let queue = &self.queue;
        let bytes = size_of_val(&data[..]);
        let data = Arc::new(Mutex::new(data));
        // Held throughout, so that no other thread's piece comes between ours and its copy.
        let mut staging = lock(&queue.staging);
        let address = match *staging {
            Some(address) => address,
            None => *staging.insert(queue.session.allocate(PIECE_BYTES, 1, Source::Pinned)?),
        };
        let piece = move || address as *mut u8;
        let send = |offset: usize| {
            let data = data.clone();
            let len = PIECE_BYTES.min(bytes - offset);
            // SAFETY: the range is in the vector, and the stream has finished with the last piece.
            self.launch_host_function(move || unsafe {
                piece().copy_from_nonoverlapping(lock(&data).as_ptr().byte_add(offset).cast(), len);
            })?;
            let to = to + offset as u64;
            // SAFETY: the range is in the buffer, and the piece outlives the stream's work.
            unsafe { queue.transfer(Transfer::Upload { to, from: piece() }, len) }
        };
        (0..bytes).step_by(PIECE_BYTES).try_for_each(send)
    }
}
