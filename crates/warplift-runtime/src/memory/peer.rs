//! Lets the kernels of one device use the memory of another.
//!
//! [`copy_from_device_async`](crate::DeviceRange::copy_from_device_async) works between any two
//! devices, and is quicker between peers.
//!
//! Access lets a kernel follow raw pointers to the other device. A slice or a view that is passed to a
//! kernel must still be on the stream's device.

use crate::driver::{code, ffi};
use crate::{CudaContext, DriverError};

/// Whether kernels on `from` can be given access to the memory of `to`.
pub fn can_access_peer(from: &CudaContext, to: &CudaContext) -> Result<bool, DriverError> {
    Ok(from != to && from.session.call(|driver| driver.can_access_peer(to.cu_device()))?)
}

/// Lets kernels on `from` follow addresses in the buffers of `to`, if they could not already.
/// Buffers from the device's pool stay inaccessible.
pub fn enable_peer_access(from: &CudaContext, to: &CudaContext) -> Result<(), DriverError> {
    if !can_access_peer(from, to)? {
        return Err(DriverError::detailed(
            code::PEER_ACCESS_UNSUPPORTED,
            format_args!("device {} is no peer of device {}", to.ordinal(), from.ordinal()),
        ));
    }
    set(from, to, true, code::PEER_ACCESS_ALREADY_ENABLED)
}

/// Undoes [`enable_peer_access`], if that was called.
pub fn disable_peer_access(from: &CudaContext, to: &CudaContext) -> Result<(), DriverError> {
    set(from, to, false, code::PEER_ACCESS_NOT_ENABLED)
}

fn set(
    from: &CudaContext,
    to: &CudaContext,
    allowed: bool,
    already: ffi::CUresult,
) -> Result<(), DriverError> {
    let peer = to.session.properties.context;
    // SAFETY: the other context is borrowed.
    match from.session.call(|driver| unsafe { driver.set_peer_access(peer, allowed) }) {
        Err(error) if error.0 == already => Ok(()),
        outcome => outcome,
    }
}
