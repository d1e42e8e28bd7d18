//! Allocation of device, managed and page-locked memory.

use std::collections::BTreeSet;
use std::ffi::{c_uint, c_void};
use std::sync::Mutex;

use super::constants::*;
use super::{put, valid};
use crate::driver::Source;
use crate::driver::ffi::*;
use crate::error::Result;
use crate::memory::{free_async, free_host, malloc_async, malloc_host};
use crate::streams::session::Session;
use crate::{DriverError, lock};

/// The managed allocations, which the call that frees device memory frees too.
static MANAGED: Mutex<BTreeSet<CUdeviceptr>> = Mutex::new(BTreeSet::new());

/// A row of a pitched allocation starts at a multiple of this.
const PITCH_ALIGNMENT: usize = 512;

/// # Safety
/// `out` must be null or writable.
unsafe fn allocate(out: *mut CUdeviceptr, bytes: usize, source: Source) -> Result<()> {
    valid(!out.is_null() && bytes != 0)?;
    let address = Session::current()?.allocate(bytes, 1, source)?;
    lock(&MANAGED).extend((source == Source::Managed).then_some(address));
    // SAFETY: the caller's promise.
    unsafe { put(out, address) }
}

calls! { cuda;
    /// Stores the bytes of the device's memory that are free, and all of them. Either pointer can be null.
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) {
        let bytes = Session::current()?.call(|driver| driver.memory_info())?;
        let _ = (put(free, bytes.0), put(total, bytes.1));
        Ok(())
    }

    /// Allocates device memory.
    fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize) {
        allocate(address, bytes, Source::Device)
    }

    /// Allocates rows of device memory, and stores the bytes from one to the next.
    fn cuMemAllocPitch_v2(
        address: *mut CUdeviceptr, pitch: *mut usize, width: usize, height: usize, element: c_uint
    ) {
        valid(matches!(element, 4 | 8 | 16))?;
        let row = width.checked_next_multiple_of(PITCH_ALIGNMENT).unwrap_or(usize::MAX);
        put(pitch, row)?;
        allocate(address, row.saturating_mul(height), Source::Device)
    }

    /// Allocates memory that the host and the devices have at the same address.
    fn cuMemAllocManaged(address: *mut CUdeviceptr, bytes: usize, flags: c_uint) {
        valid(matches!(flags, CUmemAttach_flags_enum_CU_MEM_ATTACH_GLOBAL | CUmemAttach_flags_enum_CU_MEM_ATTACH_HOST))?;
        allocate(address, bytes, Source::Managed)
    }

    /// Frees device or managed memory. Zero is no allocation.
    fn cuMemFree_v2(address: CUdeviceptr) {
        let source = if lock(&MANAGED).remove(&address) { Source::Managed } else { Source::Device };
        if address == 0 { Ok(()) } else { Session::current()?.free(address, source) }
    }

    /// Allocates memory that work queued later on the stream may use.
    fn cuMemAllocAsync(address: *mut CUdeviceptr, bytes: usize, stream: CUstream) {
        valid(!address.is_null())?;
        put(address, malloc_async(stream, bytes)?)
    }

    /// Frees device memory once the stream has come this far.
    fn cuMemFreeAsync(address: CUdeviceptr, stream: CUstream) {
        free_async(address, stream)
    }

    /// Allocates page-locked host memory.
    fn cuMemAllocHost_v2(pointer: *mut *mut c_void, bytes: usize) {
        valid(!pointer.is_null())?;
        put(pointer, malloc_host(bytes.max(1))?)
    }

    /// The same. Whatever the flags, the memory is portable and mapped, and is not write-combined.
    fn cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: c_uint) {
        valid(!pointer.is_null() && flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED)?;
        put(pointer, malloc_host(bytes.max(1))?)
    }

    /// Frees page-locked host memory. Null is no allocation.
    fn cuMemFreeHost(pointer: *mut c_void) {
        if pointer.is_null() { Ok(()) } else { free_host(pointer) }
    }

    /// Stores the device's address of page-locked memory.
    fn cuMemHostGetDevicePointer_v2(address: *mut CUdeviceptr, pointer: *mut c_void, flags: c_uint) {
        cuda.or(&|_| valid(flags == 0).and_then(|()| put(address, pointer as CUdeviceptr)))
    }

    /// Locks the pages of the program's own memory, for quicker copies. Only NVIDIA's driver can map
    /// them for kernels too.
    fn cuMemHostRegister_v2(pointer: *mut c_void, bytes: usize, flags: c_uint) {
        cuda.or(&|_| {
            if flags & CU_MEMHOSTREGISTER_DEVICEMAP != 0 {
                let why = "this device can't map registered memory: allocate it with `cuMemHostAlloc`";
                return Err(DriverError::unsupported(why));
            }
            valid(!pointer.is_null() && bytes != 0)
        })
    }

    /// Undoes [`cuMemHostRegister_v2`].
    fn cuMemHostUnregister(pointer: *mut c_void) {
        cuda.or(&|_| valid(!pointer.is_null()))
    }
}
