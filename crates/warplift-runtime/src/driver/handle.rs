//! Handles that are boxes, for the drivers whose objects are our own.

use super::Handle;
use crate::error::Result;

pub(super) fn into_handle<T>(value: T) -> Handle {
    Box::into_raw(Box::new(value)).expose_provenance()
}

/// # Safety
/// The handle must be a `T`'s, which stays live for `'a`.
pub(super) unsafe fn borrow<'a, T>(handle: Handle) -> &'a T {
    // SAFETY: the caller's promise.
    unsafe { &*std::ptr::with_exposed_provenance(handle) }
}

/// # Safety
/// The handle must come from [`into_handle`] for a `T`, and must not be used again.
pub(super) unsafe fn destroy<T>(handle: Handle) -> Result<()> {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::<T>::from_raw(std::ptr::with_exposed_provenance_mut(handle)) });
    Ok(())
}
