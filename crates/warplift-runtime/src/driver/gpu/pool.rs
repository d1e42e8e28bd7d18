//! A device's pool of stream-ordered memory.
//!
//! By default every wait returns the pool's idle memory to the system, so a loop that waits would
//! pay for a full allocation in each iteration. We keep it until something else needs it.

use std::sync::OnceLock;

use super::headers::cuda::*;
use super::library::{Table, call};
use crate::driver::Handle;
use crate::error::Result;

pub(super) struct Pool {
    api: &'static Table<Calls>,
    device: CUdevice,
    /// Asked for at the first allocation, since the driver then reserves addresses for it.
    handle: OnceLock<Handle>,
}

impl Pool {
    pub fn new(api: &'static Table<Calls>, device: CUdevice) -> Self {
        Self { api, device, handle: OnceLock::new() }
    }

    fn attribute(&self, pool: Handle, attribute: CUmemPool_attribute) -> Result<u64> {
        let mut value = 0_u64;
        call!(self.api, cuMemPoolGetAttribute(pool, attribute, (&raw mut value).cast()))?;
        Ok(value)
    }

    pub fn allocate(&self, bytes: usize, stream: Handle) -> Result<u64> {
        if self.handle.get().is_none() {
            let pool = call!(self.api => cuDeviceGetMemPool(self.device))?;
            let threshold = CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            let mut all = u64::MAX;
            // Any other value is another library's choice.
            if self.attribute(pool, threshold)? == 0 {
                call!(self.api, cuMemPoolSetAttribute(pool, threshold, (&raw mut all).cast()))?;
            }
            let _ = self.handle.set(pool);
        }
        call!(self.api => cuMemAllocAsync(bytes, stream))
    }

    pub fn free(&self, address: u64, stream: Handle) -> Result<()> {
        call!(self.api, cuMemFreeAsync(address, stream))
    }

    /// The bytes that it holds and no buffer uses.
    pub fn idle_bytes(&self) -> Result<usize> {
        let Some(&pool) = self.handle.get() else { return Ok(0) };
        let reserved = self.attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        let used = self.attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
        Ok(reserved.saturating_sub(used) as usize)
    }

    /// Returns those to the system, and says whether there may have been any.
    pub fn trim(&self) -> bool {
        self.handle.get().is_some_and(|&pool| call!(self.api, cuMemPoolTrimTo(pool, 0)).is_ok())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // The pool is the device's, and would keep its memory after the context.
        self.trim();
    }
}
