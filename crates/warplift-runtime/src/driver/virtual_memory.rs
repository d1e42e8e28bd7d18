//! The calls of virtual memory management, on either backend. None of them needs a context.

use std::ffi::c_int;
use std::ptr::from_ref;

use super::cuda_api;
use super::ffi::CUdevice;
use crate::Backend;
use crate::error::Result;

/// A call. Memory and multicast objects are named by handles.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Request {
    Granularity(CUdevice),
    Create { device: CUdevice, size: usize },
    Release(u64),
    Reserve { size: usize, align: usize },
    Unreserve { start: u64, size: usize },
    Map { start: u64, size: usize, handle: u64 },
    Unmap { start: u64, size: usize },
    Allow { start: u64, size: usize, device: CUdevice },
    HasMulticast(CUdevice),
    MulticastGranularity { devices: u32, size: usize, recommended: bool },
    CreateMulticast { devices: u32, size: usize },
    AddDevice { multicast: u64, device: CUdevice },
    Bind { multicast: u64, at: usize, handle: u64, offset: usize, size: usize },
    Unbind { multicast: u64, at: usize, device: CUdevice, size: usize },
}

use Request::*;

impl Request {
    /// Makes the call, and gives its result, or 0 if it has none.
    pub fn send(self) -> Result<u64> {
        match super::backend()? {
            Backend::Cuda => self.on_cuda(),
            #[cfg(feature = "sim")]
            Backend::Simulator => self.on_simulator(),
            #[cfg(not(feature = "sim"))]
            Backend::Simulator => Err(super::no_simulator()),
            _ => Err(crate::DriverError::detailed(
                crate::driver::ffi::cudaError_enum_CUDA_ERROR_NOT_SUPPORTED,
                "virtual memory management needs an NVIDIA GPU or the simulator",
            )),
        }
    }

    fn on_cuda(self) -> Result<u64> {
        /// `CUmemAllocationProp`, for pinned memory on a device.
        #[repr(C, align(8))]
        struct Physical([c_int; 8]);
        const MULTICAST_SUPPORTED: c_int = 132;
        const READ_WRITE: c_int = 3;
        let physical = |device| Physical([1, 0, 1, device, 0, 0, 0, 0]);
        // `CUmulticastObjectProp`, whose first field is padded to a word.
        let multicast = |devices: u32, size: usize| [devices.into(), size as u64, 0, 0];

        let (api, mut result) = (cuda_api::load()?, 0_u64);
        let out = &raw mut result;
        // A driver for CUDA 12.0 lacks multicast, so each function is looked up when it is called.
        macro_rules! call {
            (@blank $arg:expr) => { _ };
            ($name:ident($($arg:expr),*)) => {
                // SAFETY: each argument has its type in `cuda.h`, and the pointers are to live values.
                unsafe {
                    let function: unsafe extern "C" fn($(call!(@blank $arg)),*) -> u32 =
                        cuda_api::optional(stringify!($name))?;
                    api.check(function($($arg),*))
                }
            };
        }
        // SAFETY: the symbol is not used.
        let has_multicast = || unsafe { cuda_api::optional::<usize>("cuMulticastCreate") }.is_ok();
        match self {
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
                call!(cuMulticastGetGranularity(
                    out,
                    from_ref(&multicast(devices, size)),
                    c_int::from(recommended)
                ))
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

    #[cfg(feature = "sim")]
    fn on_simulator(self) -> Result<u64> {
        use std::sync::{LazyLock, Mutex};
        use warplift_sim::Mappings;

        static MAPPINGS: LazyLock<Mutex<Mappings>> = LazyLock::new(Mutex::default);
        let (all, mut map) = (super::sim_machine::devices()?, crate::lock(&MAPPINGS));
        let find = |number: CUdevice| {
            all.get(number as usize)
                .ok_or_else(|| super::no_such_device(number as usize, all.len()))
        };
        let done = |outcome: Result<(), _>| outcome.map(|()| 0);
        match self {
            Granularity(device) => return find(device).map(|_| Mappings::GRANULARITY),
            MulticastGranularity { .. } => Ok(Mappings::GRANULARITY),
            HasMulticast(device) => {
                Ok((find(device)?.properties().has_clusters() && all.len() > 1).into())
            }
            Create { device, size } => map.create(find(device)?, device as usize, size as u64),
            CreateMulticast { devices, size } => {
                map.create_multicast(devices as usize, size as u64)
            }
            Release(handle) => done(map.release(handle)),
            Reserve { size, align } => map.reserve(size as u64, align as u64),
            Unreserve { start, size } => done(map.unreserve(start, size as u64)),
            Map { start, size, handle } => done(map.map(start, size as u64, handle)),
            Unmap { start, size } => done(map.unmap(start, size as u64)),
            Allow { start, size, device } => done(map.allow(start, size as u64, find(device)?)),
            AddDevice { multicast, device } => {
                done(find(device).map(|_| map.add_device(multicast, device as usize))?)
            }
            Bind { multicast, at, handle, offset, size } => {
                done(map.bind(multicast, at as u64, handle, offset as u64, size as u64))
            }
            Unbind { multicast, device, .. } => done(map.unbind(multicast, device as usize)),
        }
        .map_err(super::sim::convert)
    }
}
