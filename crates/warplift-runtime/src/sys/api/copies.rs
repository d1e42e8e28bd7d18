//! Copies and fills. One with no stream goes on the default stream, and waits.

use std::ffi::{c_uchar, c_uint, c_ushort, c_void};

use super::constants::*;
use super::contexts::session_of;
use super::valid;
use crate::DriverError;
use crate::driver::ffi::*;
use crate::driver::{Driver, Handle, Transfer, code};
use crate::error::Result;
use crate::streams::session::Session;

/// A texture's storage, which nothing here makes.
pub type CUarray = *mut c_void;

/// A copy of a rectangle.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[allow(missing_docs, reason = "as in `cuda.h`")]
pub struct CUDA_MEMCPY2D {
    pub srcXInBytes: usize,
    pub srcY: usize,
    pub srcMemoryType: CUmemorytype,
    pub srcHost: *const c_void,
    pub srcDevice: CUdeviceptr,
    pub srcArray: CUarray,
    pub srcPitch: usize,
    pub dstXInBytes: usize,
    pub dstY: usize,
    pub dstMemoryType: CUmemorytype,
    pub dstHost: *mut c_void,
    pub dstDevice: CUdeviceptr,
    pub dstArray: CUarray,
    pub dstPitch: usize,
    pub WidthInBytes: usize,
    pub Height: usize,
}

/// A copy of a box.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[allow(missing_docs, reason = "as in `cuda.h`")]
pub struct CUDA_MEMCPY3D {
    pub srcXInBytes: usize,
    pub srcY: usize,
    pub srcZ: usize,
    pub srcLOD: usize,
    pub srcMemoryType: CUmemorytype,
    pub srcHost: *const c_void,
    pub srcDevice: CUdeviceptr,
    pub srcArray: CUarray,
    pub reserved0: *mut c_void,
    pub srcPitch: usize,
    pub srcHeight: usize,
    pub dstXInBytes: usize,
    pub dstY: usize,
    pub dstZ: usize,
    pub dstLOD: usize,
    pub dstMemoryType: CUmemorytype,
    pub dstHost: *mut c_void,
    pub dstDevice: CUdeviceptr,
    pub dstArray: CUarray,
    pub reserved1: *mut c_void,
    pub dstPitch: usize,
    pub dstHeight: usize,
    pub WidthInBytes: usize,
    pub Height: usize,
    pub Depth: usize,
}

/// An address, and which side's it is.
#[derive(Clone, Copy)]
enum Place {
    Host(u64),
    Device(u64),
    /// It is the device's if the device knows it.
    Unified(u64),
}

use Place::*;

/// The emulated work of one stream. Its methods are `unsafe` as [`Driver::transfer`] is.
struct Emulated<'a>(&'a dyn Driver, Handle);

/// Runs `work` on the default stream, and waits for it.
fn now(driver: &dyn Driver, work: impl FnOnce(Emulated<'_>) -> Result<()>) -> Result<()> {
    // SAFETY: the default stream is always live.
    work(Emulated(driver, 0)).and_then(|()| unsafe { driver.synchronize_stream(0) })
}

/// One end of a copy of a rectangle or a box, in a row that counts from the start of its memory.
macro_rules! place {
    ($copy:ident, $kind:ident $host:ident $device:ident, $x:ident + $row:expr, $pitch:ident) => {{
        let fits = $copy.$x.checked_add($copy.WidthInBytes).is_some_and(|end| end <= $copy.$pitch);
        valid(fits || $row == 0 && $copy.Height == 1)?;
        let offset = ($row as u64).wrapping_mul($copy.$pitch as u64).wrapping_add($copy.$x as u64);
        match $copy.$kind {
            CUmemorytype_enum_CU_MEMORYTYPE_HOST => Host(offset.wrapping_add($copy.$host as u64)),
            CUmemorytype_enum_CU_MEMORYTYPE_DEVICE => Device(offset.wrapping_add($copy.$device)),
            CUmemorytype_enum_CU_MEMORYTYPE_UNIFIED => Unified(offset.wrapping_add($copy.$device)),
            _ => return Err(DriverError(code::INVALID_VALUE)),
        }
    }};
}

impl Emulated<'_> {
    unsafe fn transfer(&self, transfer: Transfer, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        if bytes == 0 { Ok(()) } else { unsafe { self.0.transfer(transfer, bytes, self.1) } }
    }

    unsafe fn copy(&self, to: Place, from: Place, bytes: usize) -> Result<()> {
        let resolve = |place| match place {
            Unified(address) if self.0.can_copy_at(address) => Device(address),
            Unified(address) => Host(address),
            _ => place,
        };
        let transfer = match (resolve(to), resolve(from)) {
            _ if bytes == 0 => return Ok(()),
            (Host(0), _) | (_, Host(0)) => return Err(DriverError(code::INVALID_VALUE)),
            (Device(to), Device(from)) => Transfer::Copy { to, from },
            (Device(to), Host(from)) => Transfer::Upload { to, from: from as _ },
            (Host(to), Device(from)) => Transfer::Download { to: to as _, from },
            _ => return Err(DriverError::unsupported("neither end of the copy is on the device")),
        };
        // SAFETY: the caller's promise.
        unsafe { self.transfer(transfer, bytes) }
    }

    /// Repeats an element. Backends fill only bytes, so this writes the first and then doubles it.
    unsafe fn fill(&self, to: u64, element: &[u8], count: usize) -> Result<()> {
        valid(to.is_multiple_of(element.len() as u64))?;
        let bytes = count.checked_mul(element.len()).ok_or(DriverError(code::INVALID_VALUE))?;
        // SAFETY: the caller's promise, and every transfer is within the range.
        unsafe {
            self.transfer(Transfer::Fill { to, byte: element[0] }, bytes)?;
            if count == 0 || element.iter().all(|&byte| byte == element[0]) {
                return Ok(());
            }
            for (to, &byte) in (to..).zip(element) {
                self.transfer(Transfer::Fill { to, byte }, 1)?;
            }
            let mut done = element.len();
            while done < bytes {
                let more = done.min(bytes - done);
                self.transfer(Transfer::Copy { to: to + done as u64, from: to }, more)?;
                done += more;
            }
        }
        Ok(())
    }

    unsafe fn rectangle(&self, copy: *const CUDA_MEMCPY2D) -> Result<()> {
        // SAFETY: the caller's promise.
        let copy = unsafe { copy.as_ref() }.ok_or(DriverError(code::INVALID_VALUE))?;
        for y in 0..copy.Height {
            let (to, from) = (copy.dstY + y, copy.srcY + y);
            let to = place!(copy, dstMemoryType dstHost dstDevice, dstXInBytes + to, dstPitch);
            let from = place!(copy, srcMemoryType srcHost srcDevice, srcXInBytes + from, srcPitch);
            // SAFETY: the caller's promise.
            unsafe { self.copy(to, from, copy.WidthInBytes) }?;
        }
        Ok(())
    }

    unsafe fn layers(&self, copy: *const CUDA_MEMCPY3D) -> Result<()> {
        // SAFETY: the caller's promise.
        let copy = unsafe { copy.as_ref() }.ok_or(DriverError(code::INVALID_VALUE))?;
        for (z, y) in (0..copy.Depth).flat_map(|z| (0..copy.Height).map(move |y| (z, y))) {
            let to = (copy.dstZ + z) * copy.dstHeight + copy.dstY + y;
            let from = (copy.srcZ + z) * copy.srcHeight + copy.srcY + y;
            let to = place!(copy, dstMemoryType dstHost dstDevice, dstXInBytes + to, dstPitch);
            let from = place!(copy, srcMemoryType srcHost srcDevice, srcXInBytes + from, srcPitch);
            // SAFETY: the caller's promise.
            unsafe { self.copy(to, from, copy.WidthInBytes) }?;
        }
        Ok(())
    }

    unsafe fn peer(
        &self,
        to: u64,
        to_context: CUcontext,
        from: u64,
        from_context: CUcontext,
        bytes: usize,
    ) -> Result<()> {
        if Session::current()?.properties.context != to_context as Handle {
            let why = "on this device, a copy between contexts is queued in that of its target";
            return Err(DriverError::unsupported(why));
        }
        let context = session_of(from_context)?.properties.context;
        // SAFETY: the caller's promise.
        unsafe { self.transfer(Transfer::PeerCopy { to, from, context }, bytes) }
    }
}

/// Each row is a call that waits, its form for a stream, and the method of [`Emulated`] for both.
macro_rules! transfers {
    ($(
        $what:literal $waits:ident $queues:ident($($arg:ident: $ty:ty),*) => $method:ident $passed:tt;
    )*) => {calls! { cuda; $(
        #[doc = concat!("Waits for the default stream to ", $what, ".")]
        fn $waits($($arg: $ty),*) {
            cuda.wait_or(&|driver| now(driver, |stream| stream.$method $passed))
        }

        #[doc = concat!("Has a stream ", $what, ".")]
        fn $queues($($arg: $ty,)* stream: CUstream) {
            cuda.or(&|driver| Emulated(driver, stream as Handle).$method $passed)
        }
    )*}};
}

transfers! {
    "copy from the host" cuMemcpyHtoD_v2 cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize)
        => copy(Device(to), Host(from as u64), bytes);
    "copy to the host" cuMemcpyDtoH_v2 cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize)
        => copy(Host(to as u64), Device(from), bytes);
    "copy within the device" cuMemcpyDtoD_v2 cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize)
        => copy(Device(to), Device(from), bytes);
    "copy in the direction that the addresses imply" cuMemcpy cuMemcpyAsync(to: CUdeviceptr, from: CUdeviceptr, bytes: usize)
        => copy(Unified(to), Unified(from), bytes);
    "copy a rectangle" cuMemcpy2D_v2 cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D) => rectangle(copy);
    "copy a box" cuMemcpy3D_v2 cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D) => layers(copy);
    "copy from another device" cuMemcpyPeer cuMemcpyPeerAsync(
        to: CUdeviceptr, to_context: CUcontext, from: CUdeviceptr, from_context: CUcontext, bytes: usize
    ) => peer(to, to_context, from, from_context, bytes);
    "set `count` bytes" cuMemsetD8_v2 cuMemsetD8Async(to: CUdeviceptr, value: c_uchar, count: usize)
        => fill(to, &[value], count);
    "set `count` 16-bit words" cuMemsetD16_v2 cuMemsetD16Async(to: CUdeviceptr, value: c_ushort, count: usize)
        => fill(to, &value.to_le_bytes(), count);
    "set `count` 32-bit words" cuMemsetD32_v2 cuMemsetD32Async(to: CUdeviceptr, value: c_uint, count: usize)
        => fill(to, &value.to_le_bytes(), count);
}
