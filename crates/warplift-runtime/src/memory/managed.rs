//! Buffers in managed memory, which the host reads and writes in place.

use std::ptr::{slice_from_raw_parts_mut, with_exposed_provenance_mut};

use crate::driver::{Source, host_function};
use crate::streams::ordering::Tracked;
use crate::{CudaStream, DeviceBuffer, DeviceCopy, DeviceRange, DriverError, lock};

impl<T: Copy> DeviceBuffer<T> {
    /// A buffer of `len` zeroed elements in managed memory, whose pages move to whichever of the
    /// host and the devices uses them. [`with_host`](DeviceRange::with_host) lends it as a slice.
    pub fn managed<How>(stream: &CudaStream, len: usize) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        const { T::BITS.require_zero() };
        Self::allocate_from(stream, len, Source::Managed)?.with_zeros(stream)
    }
}

impl<T: Copy> DeviceRange<T> {
    /// Waits for the work that uses a [`managed`](DeviceBuffer::managed) buffer, and lends its elements to
    /// `then`. Meanwhile a graph that holds the buffer can't be launched.
    pub fn with_host<R>(&mut self, then: impl FnOnce(&mut [T]) -> R) -> Result<R, DriverError> {
        struct Loan<'a>(&'a dyn Tracked);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                lock(self.0.users()).unavailable = None;
            }
        }

        if !self.raw.is_managed() {
            return Err(DriverError::invalid(
                "only a buffer made by `DeviceBuffer::managed` can be lent to the host",
            ));
        }
        host_function::refuse()?;
        let mut users = lock(self.raw.users());
        users.require_available().and_then(|()| users.finish())?;
        users.tearing.rule_out()?;
        users.unavailable = Some("the buffer is lent to the host by `with_host`");
        drop(users);
        let _loan = Loan(&self.raw);
        let start = with_exposed_provenance_mut(self.raw.address as usize);
        // SAFETY: the host has the memory at this address, and no element is torn. Its
        // streams are idle, and admit no more work on it until the loan ends.
        Ok(then(unsafe { &mut *slice_from_raw_parts_mut(start, self.len()) }))
    }
}
