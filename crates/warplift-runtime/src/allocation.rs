//! A buffer without its element type: a range of device memory, and a share in that memory.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::ordering::Users;
use crate::sys::CUdeviceptr;
use crate::{CudaContext, lock};

/// A range of elements. A clone is the same range.
#[derive(Clone)]
pub(crate) struct Allocation {
    /// Aligned and non-null even if there are no bytes, as a slice's pointer must be.
    pub address: CUdeviceptr,
    pub len: usize,
    pub bytes: usize,
    /// Whether a cast gave it an element type that its bytes may not be valid for.
    pub unproven: bool,
    /// Names the mutable view that it is or lies in, or is 0. While Rust's borrows are kept, two
    /// ranges that overlap have the same number.
    pub loan: u64,
    memory: Arc<Memory>,
}

/// What a buffer shares with its views. It is freed with the last of them.
struct Memory {
    start: CUdeviceptr,
    owned: AtomicBool,
    context: Arc<CudaContext>,
    users: Mutex<Users>,
}

impl Allocation {
    /// Takes over the memory at `address`, unless there are no bytes.
    pub fn new(address: CUdeviceptr, len: usize, bytes: usize, context: Arc<CudaContext>) -> Self {
        let (owned, users) = ((bytes != 0).into(), Mutex::default());
        let memory = Arc::new(Memory { start: address, owned, context, users });
        Self { address, len, bytes, unproven: false, loan: 0, memory }
    }

    #[inline]
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.memory.context
    }

    #[inline]
    pub fn users(&self) -> &Mutex<Users> {
        &self.memory.users
    }

    /// Some of the elements, which have `size` bytes each.
    pub fn part(&self, range: Range<usize>, size: usize, mutable: bool) -> Self {
        static LOANS: AtomicU64 = AtomicU64::new(1);
        Self {
            address: self.address + (range.start * size) as u64,
            len: range.len(),
            bytes: range.len() * size,
            loan: if mutable { LOANS.fetch_add(1, Relaxed) } else { self.loan },
            ..self.clone()
        }
    }

    /// Waits for the work that uses the memory, and leaves freeing it to the caller.
    pub fn disown(&self) {
        self.memory.owned.store(false, Relaxed);
        let finished = lock(self.users()).finish();
        self.context().record_err(finished);
    }

    /// Drops it, and gives the error that a destructor could not.
    pub fn release(self) -> Result<()> {
        Arc::into_inner(self.memory).map_or(Ok(()), |mut memory| memory.release())
    }
}

impl Memory {
    fn release(&mut self) -> Result<()> {
        let finished = lock(&self.users).finish();
        if !std::mem::take(self.owned.get_mut()) {
            return finished;
        }
        // SAFETY: we own the allocation, and its streams are idle or dead.
        finished.and(unsafe { self.context.session.free(self.start) })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let released = self.release();
        self.context.record_err(released);
    }
}
