//! Each device's pool of stream-ordered memory, which keeps what is freed until it is trimmed.

use std::collections::BTreeMap;

use crate::device::index;
use crate::header::*;
use crate::state::{DEVICES, Handle, Outcome, State, put, valid};

/// The handle of device 0's pool, which the other devices' follow.
const FIRST_POOL: Handle = 0x200;

#[derive(Default)]
pub struct Pool {
    /// What it may keep through a wait.
    pub threshold: u64,
    /// The bytes that it holds and nothing uses.
    pub idle: u64,
    /// Sizes by address.
    used: BTreeMap<u64, u64>,
}

impl Pool {
    pub fn trim(&mut self, keep: u64) {
        self.idle = self.idle.min(keep.saturating_sub(self.used.values().sum()));
    }
}

impl State {
    fn pool(&mut self, pool: Handle) -> Outcome<&mut Pool> {
        valid((FIRST_POOL..FIRST_POOL + DEVICES).contains(&pool))?;
        Ok(&mut self.pools[pool - FIRST_POOL])
    }

    /// Takes back an allocation if it is a pool's, and says whether it is.
    pub fn return_to_pool(&mut self, address: u64) -> bool {
        let take = |pool: &mut Pool| pool.used.remove(&address).map(|size| pool.idle += size);
        self.pools.iter_mut().find_map(take).is_some()
    }

    /// The bytes that an allocation from outside the pools can have.
    pub fn free_memory(&self) -> u64 {
        self.simulator.free_memory().saturating_sub(self.pools.iter().map(|pool| pool.idle).sum())
    }
}

calls! { state;
    fn cuMemAllocAsync(out: *mut u64, size: usize, stream: Handle) {
        assert_ne!(state.emulated, "wsl", "the device has no pool");
        // A capture would make it the graph's allocation, which is not modelled.
        state.end(stream)?;
        let device = state.current()?;
        let address = state.allocate(size)?;
        let size = size as u64;
        if state.pools[device].idle < size {
            state.may_block("the pool grows");
        }
        let pool = &mut state.pools[device];
        pool.idle = pool.idle.saturating_sub(size);
        pool.used.insert(address, size);
        // Until the stream comes here, the memory is its last owner's.
        state.enqueue(stream, move |device| device.fill(address, 0xa5, size))?;
        put(out, address)
    }

    fn cuMemFreeAsync(address: u64, stream: Handle) {
        assert_ne!(state.emulated, "wsl", "the device has no pool");
        // A graph can free only its own allocations.
        valid(!state.captures.contains_key(&stream))?;
        state.forget(address);
        state.return_to_pool(address);
        state.enqueue(stream, move |device| device.free(address))
    }

    fn cuDeviceGetMemPool(out: *mut Handle, device: i32) {
        assert_ne!(state.emulated, "wsl", "the device has no pool");
        put(out, FIRST_POOL + index(device)?)
    }

    fn cuMemPoolGetAttribute(pool: Handle, attribute: u32, out: *mut u64) {
        let pool = state.pool(pool)?;
        let used: u64 = pool.used.values().sum();
        match attribute {
            CU_MEMPOOL_ATTR_RELEASE_THRESHOLD => put(out, pool.threshold),
            CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT => put(out, used + pool.idle),
            CU_MEMPOOL_ATTR_USED_MEM_CURRENT => put(out, used),
            _ => valid(false),
        }
    }

    fn cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: *const u64) {
        valid(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)?;
        state.pool(pool).map(|pool| pool.threshold = *value)
    }

    fn cuMemPoolTrimTo(pool: Handle, keep: u64) {
        state.pool(pool).map(|pool| pool.trim(keep))
    }
}
