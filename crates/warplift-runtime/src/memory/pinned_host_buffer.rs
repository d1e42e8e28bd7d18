//! Page-locked host memory, which a device copies to and from faster, and without the host waiting.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use super::device_buffer::size_of_array;
use crate::driver::Source;
use crate::{CudaContext, DeviceCopy, DriverError};

/// An array in page-locked host memory. It dereferences to a slice.
#[repr(C)]
pub struct PinnedHostBuffer<T> {
    elements: *mut [T],
    context: Arc<CudaContext>,
}

// SAFETY: it owns its elements, as a `Box` does.
unsafe impl<T: Send> Send for PinnedHostBuffer<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for PinnedHostBuffer<T> {}

impl<T> PinnedHostBuffer<T> {
    /// An array of `len` elements whose bytes are all zero. If that may be no valid `T`, as with an
    /// enum, it does not compile.
    pub fn zeroed<How>(ctx: &Arc<CudaContext>, len: usize) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        const { T::BITS.require_zero() };
        let mut buffer = Self::unwritten(ctx, len)?;
        // SAFETY: the allocation has room for `len` elements.
        unsafe { buffer.as_mut_ptr().write_bytes(0, len) };
        Ok(buffer)
    }

    /// A copy of `data`.
    pub fn from_slice<How>(ctx: &Arc<CudaContext>, data: &[T]) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        let mut buffer = Self::unwritten(ctx, data.len())?;
        // SAFETY: the allocation is new, and has room for the elements, which are `Copy`.
        unsafe { buffer.as_mut_ptr().copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        Ok(buffer)
    }

    fn unwritten(ctx: &Arc<CudaContext>, len: usize) -> Result<Self, DriverError> {
        let start = match size_of_array::<T>(len)? {
            0 => NonNull::dangling().as_ptr(),
            bytes => ctx.session.allocate(bytes, align_of::<T>(), Source::Pinned)? as *mut T,
        };
        Ok(Self { elements: std::ptr::slice_from_raw_parts_mut(start, len), context: ctx.clone() })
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

impl<T> Drop for PinnedHostBuffer<T> {
    fn drop(&mut self) {
        if self.num_bytes() != 0 {
            let address = self.as_ptr() as u64;
            // SAFETY: this is the only owner.
            self.context.clean_up(move |session| unsafe { session.free(address, Source::Pinned) });
        }
    }
}

impl<T> Deref for PinnedHostBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T> DerefMut for PinnedHostBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.as_mut_slice()
    }
}

impl<T> AsRef<[T]> for PinnedHostBuffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T> AsMut<[T]> for PinnedHostBuffer<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T> fmt::Debug for PinnedHostBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PinnedHostBuffer")
            .field("address", &self.as_ptr())
            .field("len", &self.len())
            .finish()
    }
}
