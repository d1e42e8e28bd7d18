//! Device memory, mapped host memory, and copies.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::slice;

use crate::device::owner;
use crate::header::*;
use crate::state::{Handle, Outcome, State, code, put, valid};

const PAGE: u64 = 4096;

/// The pages that an allocation covers.
fn pages(address: u64, size: usize) -> (*mut libc::c_void, usize) {
    ((address - address % PAGE) as _, size + (address % PAGE) as usize)
}

fn contains(allocations: &BTreeMap<u64, usize>, address: u64) -> bool {
    let before = allocations.range(..=address).next_back();
    before.is_some_and(|(start, &size)| address - start < size as u64)
}

/// Aligned no better than a real driver promises, so that the runtime's padding is tested.
fn host_layout(size: usize) -> Outcome<Layout> {
    Layout::from_size_align(size, 256).map_err(|_| CUDA_ERROR_OUT_OF_MEMORY)
}

impl State {
    /// Refuses at once, as the driver does, a range whose ends the device can't reach.
    fn reachable(&self, address: u64, size: usize) -> Outcome {
        self.current()?;
        let ends = [address, address.saturating_add(size as u64).saturating_sub(1)];
        valid(size == 0 || ends.iter().all(|&end| self.simulator.read(end, &mut [0]).is_ok()))
    }

    fn copy_with_host(&self, address: usize) {
        if !contains(&self.host_memory, address as u64) {
            self.may_block("it copies pageable memory");
        }
    }

    pub fn allocate(&mut self, size: usize) -> Outcome<u64> {
        self.current().and(valid(size > 0))?;
        let address = self.simulator.allocate(size as u64).map_err(code)?;
        self.device_memory.insert(address, size);
        // A real driver reserves the host's pages at a device's addresses, so they look mapped.
        let (start, len) = pages(address, size);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: the flags keep it from replacing any page.
        assert_eq!(unsafe { libc::mmap(start, len, libc::PROT_NONE, flags, -1, 0) }, start);
        Ok(address)
    }

    /// Undoes all of `allocate` but the simulator's part.
    pub fn forget(&mut self, address: u64) {
        let size = self.device_memory.remove(&address).expect("no allocation starts there");
        let (start, len) = pages(address, size);
        // SAFETY: `allocate` mapped these pages, which nothing can read.
        unsafe { libc::munmap(start, len) };
    }

    fn allocate_host(&mut self, size: usize) -> Outcome<*mut u8> {
        self.current().and(valid(size > 0))?;
        // SAFETY: the size is not zero, and the memory is unmapped before it is freed.
        unsafe {
            let pointer = std::alloc::alloc(host_layout(size)?);
            if pointer.is_null() {
                return Err(CUDA_ERROR_OUT_OF_MEMORY);
            }
            // Junk that reads as a complete panic report, unless the runtime clears it.
            pointer.write_bytes(0xa5, size);
            pointer.copy_from(1_u32.to_ne_bytes().as_ptr(), size.min(4));
            self.simulator.map_host(pointer, size).map_err(code).map(|_| pointer)
        }
    }

    /// # Safety
    /// `allocate_host` must have given the pointer for this size.
    unsafe fn free_host(&self, pointer: *mut u8, size: usize) -> Outcome {
        self.simulator.unmap_host(pointer).map_err(code)?;
        // SAFETY: the caller's promise.
        unsafe { std::alloc::dealloc(pointer, host_layout(size)?) };
        Ok(())
    }
}

calls! { state;
    fn cuMemAlloc_v2(out: *mut u64, size: usize) {
        state.current()?;
        state.may_block("it allocates outside the pool");
        if size as u64 > state.free_memory() {
            return Err(CUDA_ERROR_OUT_OF_MEMORY);
        }
        put(out, state.allocate(size)?)
    }

    fn cuMemFree_v2(address: u64) {
        state.current()?;
        if !state.return_to_pool(address) {
            state.may_block("it frees outside the pool");
        }
        if let Some(size) = state.managed_memory.remove(&address) {
            return state.free_host(address as _, size);
        }
        state.forget(address);
        state.simulator.free(address).map_err(code)
    }

    fn cuMemAllocManaged(out: *mut *mut u8, size: usize, flags: u32) {
        assert!(state.emulated != "wsl" && flags == CU_MEM_ATTACH_GLOBAL, "not modelled");
        let pointer = state.allocate_host(size)?;
        state.managed_memory.insert(pointer as u64, size);
        put(out, pointer)
    }

    fn cuMemGetInfo_v2(free: *mut u64, total: *mut u64) {
        state.current()?;
        put(free, state.free_memory()).and(put(total, state.simulator.properties().total_memory))
    }

    fn cuMemHostAlloc(out: *mut *mut u8, size: usize, flags: u32) {
        assert_eq!(flags, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP, "not modelled");
        state.may_block("it locks pages");
        let pointer = state.allocate_host(size)?;
        state.host_memory.insert(pointer as u64, size);
        put(out, pointer)
    }

    fn cuMemFreeHost(pointer: *mut u8) {
        state.current()?;
        state.may_block("it unlocks pages");
        let size = state.host_memory.remove(&(pointer as u64)).expect("no allocation starts there");
        state.free_host(pointer, size)
    }

    fn cuPointerGetAttribute(out: *mut u32, attribute: u32, address: u64) {
        state.reachable(address, 1)?;
        if attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED {
            return put(out, contains(&state.managed_memory, address).into());
        }
        valid(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)?;
        let on_host = contains(&state.host_memory, address);
        put(out, if on_host { CU_MEMORYTYPE_HOST } else { CU_MEMORYTYPE_DEVICE })
    }

    fn cuMemcpyHtoDAsync_v2(to: u64, from: usize, size: usize, stream: Handle) {
        state.reachable(to, size).and(valid(from != 0))?;
        state.copy_with_host(from);
        state.enqueue(stream, move |device| device.write(to, slice::from_raw_parts(from as _, size)))
    }

    fn cuMemcpyDtoHAsync_v2(to: usize, from: u64, size: usize, stream: Handle) {
        state.reachable(from, size).and(valid(to != 0))?;
        state.copy_with_host(to);
        state.enqueue(stream, move |device| device.read(from, slice::from_raw_parts_mut(to as _, size)))
    }

    fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: usize, stream: Handle) {
        state.reachable(to, size).and(state.reachable(from, size))?;
        state.enqueue(stream, move |device| device.copy(to, from, size as u64))
    }

    fn cuMemcpyPeerAsync(
        to: u64, to_context: Handle, from: u64, from_context: Handle, size: usize, stream: Handle
    ) {
        state.end(stream)?;
        valid(owner(to_context) != owner(from_context))?;
        state.reachable(to, size).and(state.reachable(from, size))?;
        state.enqueue(stream, move |device| device.copy(to, from, size as u64))
    }

    fn cuMemsetD32Async(to: u64, word: u32, count: usize, stream: Handle) {
        state.reachable(to, 4 * count).and(valid(to.is_multiple_of(4)))?;
        state.enqueue(stream, move |device| device.write(to, &word.to_le_bytes().repeat(count)))
    }

    fn cuMemsetD8Async(to: u64, byte: u8, size: usize, stream: Handle) {
        state.reachable(to, size)?;
        state.enqueue(stream, move |device| device.fill(to, byte, size as u64))
    }
}
