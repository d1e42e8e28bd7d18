//! The driver's start, its errors' names, and what a device is.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::Arc;

use super::attributes::attribute;
use super::constants::CUdevice_attribute;
use super::{put, valid};
use crate::DriverError;
use crate::driver::ffi::*;
use crate::driver::{self, code};
use crate::error::Result;
use crate::streams::session::Session;

/// The release of CUDA that other backends claim to be, whose PTX the simulator reads.
const EMULATED_VERSION: c_int = 13_000;

/// A session on a device: the thread's own, or any other, or else a new one.
pub(super) fn session_on(device: CUdevice) -> Result<Arc<Session>> {
    let ordinal = usize::try_from(device).map_err(|_| DriverError(code::INVALID_DEVICE))?;
    let mut open = Session::current().into_iter().chain(Session::all());
    open.find(|session| session.ordinal == ordinal).map_or_else(|| Session::open(ordinal), Ok)
}

/// Stores a code's name or meaning, or null if it has none.
///
/// # Safety
/// `out` must be null or writable.
unsafe fn put_text(out: *mut *const c_char, text: Option<&'static CStr>) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { put(out, text.map_or(std::ptr::null(), CStr::as_ptr)) }.and(valid(text.is_some()))
}

calls! { cuda;
    /// Chooses and starts the backend. Every other call does so too.
    fn cuInit(flags: c_uint) {
        valid(flags == 0)?;
        (driver::provider()?.device_count)().map(drop)
    }

    /// Stores the driver's release, as in 12040 for CUDA 12.4. Other backends give 13000.
    fn cuDriverGetVersion(version: *mut c_int) {
        cuda.unbound_or(&|| put(version, EMULATED_VERSION))
    }

    /// Stores a code's name.
    fn cuGetErrorName(error: CUresult, name: *mut *const c_char) {
        let own = || put_text(name, describe(error).map(|(name, _)| name));
        own().or_else(|_| cuda.unbound_or(&own))
    }

    /// Stores what a code means.
    fn cuGetErrorString(error: CUresult, meaning: *mut *const c_char) {
        let own = || put_text(meaning, describe(error).map(|(_, meaning)| meaning));
        own().or_else(|_| cuda.unbound_or(&own))
    }

    /// Stores the driver's name for a device.
    fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int) {
        cuda.unbound_or(&|| put(device, session_on(ordinal)?.properties.device))
    }

    /// Stores as much of a device's name as fits, and a NUL.
    fn cuDeviceGetName(name: *mut c_char, capacity: c_int, device: CUdevice) {
        cuda.unbound_or(&|| {
            valid(!name.is_null() && capacity > 0)?;
            let session = session_on(device)?;
            let text = &session.properties.name;
            let len = text.len().min(capacity as usize - 1);
            name.copy_from(text.as_ptr().cast(), len);
            put(name.add(len), 0)
        })
    }

    /// Stores one of a device's properties. The simulator's clock rates, bus width and L2 size are
    /// typical figures that it does not model. HIP and OpenCL give only the limits of a launch.
    fn cuDeviceGetAttribute(value: *mut c_int, which: CUdevice_attribute, device: CUdevice) {
        cuda.unbound_or(&|| {
            let found = attribute(&*session_on(device)?, which);
            put(value, found.ok_or(DriverError(code::INVALID_VALUE))?)
        })
    }

    /// Stores the size of a device's memory.
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice) {
        cuda.unbound_or(&|| {
            let bound = Session::current();
            let (_, total) = session_on(device)?.call(|driver| driver.memory_info())?;
            super::contexts::bind(bound.ok())?;
            put(bytes, total)
        })
    }

    /// Stores whether a device can be given access to another's memory.
    fn cuDeviceCanAccessPeer(can: *mut c_int, device: CUdevice, peer: CUdevice) {
        cuda.unbound_or(&|| {
            let bound = Session::current();
            session_on(peer)?;
            let is_peer = session_on(device)?.call(|driver| driver.can_access_peer(peer))?;
            super::contexts::bind(bound.ok())?;
            put(can, (is_peer && device != peer).into())
        })
    }
}
