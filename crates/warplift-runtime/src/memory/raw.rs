//! Allocation and copies by raw address, in the context that the thread is bound to.

use std::ffi::c_void;

use crate::DriverError;
use crate::driver::ffi::{CUdeviceptr, CUstream};
use crate::driver::{Handle, Source, Transfer};
use crate::error::Result;
use crate::streams::session::Session;

/// Allocates device memory.
///
/// # Safety
/// The memory must be written before it is read.
pub unsafe fn malloc_sync(num_bytes: usize) -> Result<CUdeviceptr, DriverError> {
    Session::current()?.allocate(num_bytes, 1, Source::Device)
}

/// Allocates memory from the device's pool, which work queued later on the stream may use.
///
/// # Safety
/// The stream must be live, and the memory must be written before it is read.
pub unsafe fn malloc_async(stream: CUstream, num_bytes: usize) -> Result<CUdeviceptr, DriverError> {
    if num_bytes == 0 {
        return Ok(0);
    }
    Session::current()?.allocate(num_bytes, 1, Source::Pool(stream as Handle))
}

/// Frees device memory.
///
/// # Safety
/// The address must start an allocation that nothing uses any longer.
pub unsafe fn free_sync(dptr: CUdeviceptr) -> Result<(), DriverError> {
    // SAFETY: the caller's promise.
    unsafe { Session::current()?.free(dptr, Source::Device) }
}

/// Frees device memory once the stream has come this far.
///
/// # Safety
/// The stream must be live. The address must start an allocation that no other stream uses.
pub unsafe fn free_async(dptr: CUdeviceptr, stream: CUstream) -> Result<(), DriverError> {
    if dptr == 0 {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    unsafe { Session::current()?.free(dptr, Source::Pool(stream as Handle)) }
}

/// Allocates page-locked host memory.
///
/// # Safety
/// The memory must be written before it is read.
pub unsafe fn malloc_host(num_bytes: usize) -> Result<*mut c_void, DriverError> {
    Ok(Session::current()?.allocate(num_bytes, 1, Source::Pinned)? as *mut c_void)
}

/// Frees page-locked host memory.
///
/// # Safety
/// The pointer must come from [`malloc_host`], and nothing may use it any longer.
pub unsafe fn free_host(ptr: *mut c_void) -> Result<(), DriverError> {
    // SAFETY: the caller's promise.
    unsafe { Session::current()?.free(ptr as u64, Source::Pinned) }
}

/// Copies from the host on the default stream, and waits.
///
/// # Safety
/// Both sides must hold `num_bytes`, and no other stream may use `dst`.
pub unsafe fn memcpy_htod_sync<T>(
    dst: CUdeviceptr,
    src: *const T,
    num_bytes: usize,
) -> Result<(), DriverError> {
    // SAFETY: the caller's promise, and the default stream is always live.
    unsafe {
        memcpy_htod_async(dst, src, num_bytes, std::ptr::null_mut())?;
        Session::current()?.wait(|driver| driver.synchronize_stream(0))
    }
}

macro_rules! transfers {
    ($($(#[$doc:meta])* $name:ident$(<$t:ident>)?($($arg:ident: $ty:ty),*) => $what:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// The stream must be live. The memory must hold `num_bytes`, and must stay valid and
        /// free of races until the stream has done this.
        pub unsafe fn $name$(<$t>)?(
            $($arg: $ty,)*
            num_bytes: usize,
            stream: CUstream,
        ) -> Result<(), DriverError> {
            Session::current()?.call(|driver| match num_bytes {
                0 => Ok(()),
                // SAFETY: the caller's promise.
                _ => unsafe { driver.transfer($what, num_bytes, stream as Handle) },
            })
        }
    )*};
}

transfers! {
    /// Queues a copy from the host.
    memcpy_htod_async<T>(dst: CUdeviceptr, src: *const T) =>
        Transfer::Upload { to: dst, from: src.cast() };
    /// Queues a copy to the host.
    memcpy_dtoh_async<T>(dst: *mut T, src: CUdeviceptr) =>
        Transfer::Download { to: dst.cast(), from: src };
    /// Queues a copy within the device.
    memcpy_dtod_async(dst: CUdeviceptr, src: CUdeviceptr) => Transfer::Copy { to: dst, from: src };
    /// Queues setting each byte to `value`.
    memset_d8_async(dptr: CUdeviceptr, value: u8) => Transfer::Fill { to: dptr, byte: value };
}
