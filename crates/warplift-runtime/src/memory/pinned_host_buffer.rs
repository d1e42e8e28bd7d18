//! Page-locked host memory, which a device copies to and from faster, and without the host waiting.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use super::device_buffer::size_of_array;
use crate::driver::Source;
use crate::{CudaContext, DeviceCopy, DriverError};

/// An array in page-locked host memory. It dereferences to a slice.
pub struct PinnedHostBuffer<T: DeviceCopy> {
    elements: *mut [T],
    context: Arc<CudaContext>,
}

// SAFETY: it owns its elements, as a `Box` does.
unsafe impl<T: DeviceCopy + Send> Send for PinnedHostBuffer<T> {}
// SAFETY: as above.
unsafe impl<T: DeviceCopy + Sync> Sync for PinnedHostBuffer<T> {}

impl<T: DeviceCopy> PinnedHostBuffer<T> {
    /// An array of `len` elements whose bytes are all zero.
    pub fn zeroed(ctx: &Arc<CudaContext>, len: usize) -> Result<Self, DriverError> {
        let bytes = size_of_array::<T>(len)?;
        let mut start = NonNull::<T>::dangling().as_ptr();
        if bytes != 0 {
            start = ctx.session.allocate(bytes, align_of::<T>(), Source::Pinned)? as *mut T;
            // SAFETY: the allocation has room for `len` elements.
            unsafe { start.write_bytes(0, len) };
        }
        let elements = std::ptr::slice_from_raw_parts_mut(start, len);
        Ok(Self { elements, context: ctx.clone() })
    }

    /// A copy of `data`.
    pub fn from_slice(ctx: &Arc<CudaContext>, data: &[T]) -> Result<Self, DriverError> {
        let mut buffer = Self::zeroed(ctx, data.len())?;
        buffer.copy_from_slice(data);
        Ok(buffer)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    /// The size of all the elements.
    pub fn num_bytes(&self) -> usize {
        self.len() * size_of::<T>()
    }

    /// The context that it came from.
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    /// The address of the first element.
    pub fn as_ptr(&self) -> *const T {
        self.elements.cast()
    }

    /// The address of the first element, for writing.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.elements.cast()
    }

    /// The elements.
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: they are initialised, and ours.
        unsafe { &*self.elements }
    }

    /// The elements, for writing.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: they are initialised, and ours.
        unsafe { &mut *self.elements }
    }
}

impl<T: DeviceCopy> Drop for PinnedHostBuffer<T> {
    fn drop(&mut self) {
        if self.num_bytes() != 0 {
            let address = self.as_ptr() as u64;
            // SAFETY: this is the only owner.
            self.context.clean_up(move |session| unsafe { session.free(address, Source::Pinned) });
        }
    }
}

impl<T: DeviceCopy> Deref for PinnedHostBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T: DeviceCopy> DerefMut for PinnedHostBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.as_mut_slice()
    }
}

impl<T: DeviceCopy> AsRef<[T]> for PinnedHostBuffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: DeviceCopy> AsMut<[T]> for PinnedHostBuffer<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T: DeviceCopy> fmt::Debug for PinnedHostBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PinnedHostBuffer")
            .field("address", &self.as_ptr())
            .field("len", &self.len())
            .finish()
    }
}
