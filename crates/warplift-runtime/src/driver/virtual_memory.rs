//! The calls of virtual memory management. None of them needs a context.

use super::ffi::CUdevice;
use crate::error::{DriverError, Result};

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

impl Request {
    /// Makes the call, and gives its result, or 0 if it has none.
    pub fn send(self) -> Result<u64> {
        let why = "virtual memory management needs an NVIDIA GPU or the simulator";
        let send = super::provider()?.capabilities.virtual_memory;
        send.ok_or_else(|| DriverError::unsupported(why))?(self)
    }
}
