//! CUDA's calls of virtual memory management.

use std::ffi::c_int;
use std::ptr::from_ref;

use crate::driver::virtual_memory::Request::{self, *};
use crate::error::{DriverError, Result};

pub(super) fn send(request: Request) -> Result<u64> {
    /// `CUmemAllocationProp`, for pinned memory on a device.
    #[repr(C, align(8))]
    struct Physical([c_int; 8]);
    const MULTICAST_SUPPORTED: c_int = 132;
    const READ_WRITE: c_int = 3;
    let physical = |device| Physical([1, 0, 1, device, 0, 0, 0, 0]);
    // `CUmulticastObjectProp`, whose first field is padded to a word.
    let multicast = |devices: u32, size: usize| [devices.into(), size as u64, 0, 0];

    let api = &super::cuda::api()?.own;
    let mut result = 0_u64;
    let lacks =
        |name| DriverError::unsupported(format!("the CUDA driver lacks `{name}`: update it"));
    let out = &raw mut result;
    // A driver for CUDA 12.0 lacks multicast, so each function is looked up when it is called.
    macro_rules! call {
        (@blank $arg:expr) => { _ };
        ($name:ident($($arg:expr),*)) => {
            // SAFETY: each argument has its type in `cuda.h`, and the pointers are to live values.
            unsafe {
                let function: unsafe extern "C" fn($(call!(@blank $arg)),*) -> u32 =
                    api.library.get(stringify!($name)).ok_or_else(|| lacks(stringify!($name)))?;
                api.check(function($($arg),*))
            }
        };
    }
    // SAFETY: the symbol is not used.
    let has_multicast = || unsafe { api.library.get::<usize>("cuMulticastCreate") }.is_some();
    match request {
        Granularity(device) => {
            call!(cuMemGetAllocationGranularity(out, from_ref(&physical(device)), 0_i32))
        }
        Create { device, size } => {
            call!(cuMemCreate(out, size, from_ref(&physical(device)), 0_u64))
        }
        Release(handle) => call!(cuMemRelease(handle)),
        Reserve { size, align } => call!(cuMemAddressReserve(out, size, align, 0_u64, 0_u64)),
        Unreserve { start, size } => call!(cuMemAddressFree(start, size)),
        Map { start, size, handle } => call!(cuMemMap(start, size, 0_usize, handle, 0_u64)),
        Unmap { start, size } => call!(cuMemUnmap(start, size)),
        Allow { start, size, device } => {
            call!(cuMemSetAccess(start, size, [1, device, READ_WRITE].as_ptr(), 1_usize))
        }
        HasMulticast(_) if !has_multicast() => Ok(()),
        HasMulticast(device) => call!(cuDeviceGetAttribute(out, MULTICAST_SUPPORTED, device)),
        MulticastGranularity { devices, size, recommended } => {
            let kind = c_int::from(recommended);
            call!(cuMulticastGetGranularity(out, from_ref(&multicast(devices, size)), kind))
        }
        CreateMulticast { devices, size } => {
            call!(cuMulticastCreate(out, from_ref(&multicast(devices, size))))
        }
        AddDevice { multicast, device } => call!(cuMulticastAddDevice(multicast, device)),
        Bind { multicast, at, handle, offset, size } => {
            call!(cuMulticastBindMem(multicast, at, handle, offset, size, 0_u64))
        }
        Unbind { multicast, at, device, size } => {
            call!(cuMulticastUnbind(multicast, device, at, size))
        }
    }?;
    Ok(result)
}
