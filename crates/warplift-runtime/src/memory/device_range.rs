//! What can be done with borrowed device memory, whether it is a whole buffer or a slice of one.

use std::fmt;
use std::marker::PhantomData;
use std::ptr::{slice_from_raw_parts, slice_from_raw_parts_mut};
use std::sync::Arc;

use super::allocation::Allocation;
use crate::driver::ffi::CUdeviceptr;
use crate::driver::{Transfer, code};
use crate::error::Result;
use crate::streams::ordering::{Access, Tracked, in_order};
use crate::{
    AtomicElement, CudaContext, CudaStream, DeviceBuffer, DeviceCopy, DriverError,
    PinnedHostBuffer, lock,
};

/// Elements in device memory. It is to a [`DeviceBuffer`] and its slices what `[T]` is to a `Vec`.
///
/// Launches and copies take a reference to one, and `&buffer` or `&mut slice` coerces to that. It has
/// no size, so `mem::swap` can't take a slice's memory out of its borrow.
///
/// ```no_run
/// use warplift_runtime::{CudaStream, DeviceBuffer, DeviceRange, DriverError};
///
/// fn clear(stream: &CudaStream, values: &mut DeviceRange<f32>) -> Result<(), DriverError> {
///     values.zero_async(stream)
/// }
///
/// fn clear_twice(stream: &CudaStream, mut all: DeviceBuffer<f32>) -> Result<(), DriverError> {
///     clear(stream, &mut all)?;
///     let mut front = all.slice_mut(..10)?;
///     clear(stream, &mut front)
/// }
/// ```
///
/// To pass a slice without naming it, write `&*all.slice(..10)?`. Streams are ordered by whole buffers, so
/// work on two slices of one buffer does not overlap in time if either is written.
///
/// A slice lives on the host. To put a range in a closure or in a kernel's struct, make a
/// [`view`](Self::view) of it.
#[repr(C)]
pub struct DeviceRange<T> {
    pub(crate) raw: Allocation,
    element: PhantomData<T>,
    _unsized: [()],
}

impl<T> DeviceRange<T> {
    #[inline]
    pub(crate) fn over(raw: &Allocation) -> &Self {
        // SAFETY: the other fields have no size, and no invalid value.
        unsafe { &*(slice_from_raw_parts(raw, 0) as *const Self) }
    }

    #[inline]
    pub(crate) fn over_mut(raw: &mut Allocation) -> &mut Self {
        // SAFETY: as above.
        unsafe { &mut *(slice_from_raw_parts_mut(raw, 0) as *mut Self) }
    }

    /// The device's address of the first element. If there are no bytes, it dangles.
    #[inline]
    pub fn cu_deviceptr(&self) -> CUdeviceptr {
        self.raw.address
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.raw.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.raw.len == 0
    }

    /// The size of all the elements.
    #[inline]
    pub fn num_bytes(&self) -> usize {
        self.raw.bytes
    }

    /// The context that it came from.
    #[inline]
    pub fn context(&self) -> &Arc<CudaContext> {
        self.raw.context()
    }

    /// The stream that it was made on, or its context's default stream if that one has been dropped or
    /// was a capture's. Its parallel iterators run there, unless they name another.
    pub fn stream(&self) -> Arc<CudaStream> {
        self.raw.stream()
    }

    /// Lends the buffer as atomics, for a kernel's `&[AtomicU32]` parameter or the like.
    pub fn as_atomic<A: AtomicElement<Value = T>>(&mut self) -> &DeviceBuffer<A> {
        self.raw.has_cells = true;
        // SAFETY: a buffer is a transparent wrapper of an `Allocation`, and the elements have one
        // representation. The exclusive borrow keeps anything from using them as plain values.
        unsafe { &*std::ptr::from_ref(&self.raw).cast() }
    }

    /// Queues a transfer to or from the first `len` elements.
    ///
    /// # Safety
    /// The other side must stay valid and unshared until the transfer has run.
    unsafe fn transfer(
        &self,
        stream: &CudaStream,
        access: Access,
        what: Transfer,
        len: usize,
    ) -> Result<()> {
        let queue = &stream.queue;
        queue.session.require_device_of(&self.raw.context().session, "the buffer")?;
        // SAFETY: the caller's promise for one side, and the ordering for ours.
        in_order(queue, [Some((&self.raw, access))], || unsafe {
            queue.transfer(what, len * size_of::<T>())
        })
    }

    fn require_len(&self, fits: bool, what: &str, len: usize) -> Result<()> {
        if fits {
            return Ok(());
        }
        let own = self.len();
        Err(DriverError::invalid(format_args!(
            "the buffer has {own} elements, and {what} has {len}"
        )))
    }
}

impl<T: Copy> DeviceRange<T> {
    /// The elements, once the stream has caught up.
    pub fn to_host_vec(&self, stream: &CudaStream) -> Result<Vec<T>, DriverError> {
        let mut host = Vec::<T>::new();
        host.try_reserve_exact(self.len())
            .map_err(|error| DriverError::detailed(code::OUT_OF_MEMORY, error))?;
        // SAFETY: the vector has room, and the copy has filled it before its length is set.
        unsafe {
            self.download(stream, host.as_mut_ptr())?;
            stream.synchronize()?;
            host.set_len(self.len());
        }
        Ok(host)
    }

    /// Copies the elements to the start of `dst`, and waits for the stream.
    pub fn copy_to_host(&self, stream: &CudaStream, dst: &mut [T]) -> Result<(), DriverError> {
        self.require_len(dst.len() >= self.len(), "the destination", dst.len())?;
        if lock(self.raw.users()).tearing.is_possible() {
            // A copy that fails must leave no invalid value in `dst`.
            return self.to_host_vec(stream).map(|all| dst[..all.len()].copy_from_slice(&all));
        }
        // SAFETY: `dst` has room, and is borrowed until the copy has run.
        unsafe { self.download(stream, dst.as_mut_ptr()) }?;
        stream.synchronize()
    }

    /// Copies the elements to the start of page-locked memory, and waits for the stream.
    pub fn copy_to_pinned_host(
        &self,
        stream: &CudaStream,
        dst: &mut PinnedHostBuffer<T>,
    ) -> Result<(), DriverError> {
        self.copy_to_host(stream, dst)
    }

    /// Copies the elements to the start of page-locked memory, without waiting.
    ///
    /// # Safety
    /// `dst` must stay alive and unused until the stream has made the copy. If the stream fails, and
    /// some bytes are no valid `T`, it must not be read.
    pub unsafe fn copy_to_pinned_host_async(
        &self,
        stream: &CudaStream,
        dst: &mut PinnedHostBuffer<T>,
    ) -> Result<(), DriverError> {
        self.require_len(dst.len() >= self.len(), "the destination", dst.len())?;
        // SAFETY: `dst` has room, and the rest is the caller's promise.
        unsafe { self.download(stream, dst.as_mut_ptr()) }
    }

    /// # Safety
    /// `to` must have room for the elements until the stream has copied them.
    unsafe fn download(&self, stream: &CudaStream, to: *mut T) -> Result<()> {
        let download = Transfer::Download { to: to.cast(), from: self.raw.address };
        // SAFETY: the caller's promise.
        unsafe { self.transfer(stream, Access::Read, download, self.len()) }
    }

    /// Overwrites the buffer with a slice of the same length, and waits for the stream.
    pub fn copy_from_host(&mut self, stream: &CudaStream, src: &[T]) -> Result<(), DriverError> {
        // SAFETY: `src` is borrowed until the copy has run.
        unsafe { self.copy_from_host_async_unchecked(stream, src) }?;
        stream.synchronize()
    }

    /// Overwrites the buffer with a slice of the same length, without waiting.
    ///
    /// # Safety
    /// `src` must stay alive and unchanged until the stream has made the copy.
    pub unsafe fn copy_from_host_async_unchecked(
        &mut self,
        stream: &CudaStream,
        src: &[T],
    ) -> Result<(), DriverError> {
        self.require_len(src.len() == self.len(), "the source", src.len())?;
        // SAFETY: the caller's promise.
        unsafe { self.upload(stream, src) }
    }

    /// # Safety
    /// `src` must stay alive and unchanged until the stream has made the copy.
    unsafe fn upload(&mut self, stream: &CudaStream, src: &[T]) -> Result<()> {
        self.require_len(src.len() <= self.len(), "the source", src.len())?;
        let upload = Transfer::Upload { to: self.raw.address, from: src.as_ptr().cast() };
        // SAFETY: the caller's promise.
        unsafe { self.transfer(stream, Access::Write, upload, src.len()) }
    }

    /// Overwrites the start of the buffer from page-locked memory, without waiting.
    ///
    /// # Safety
    /// `src` must stay alive and unchanged until the stream has made the copy.
    pub unsafe fn copy_from_pinned_host_async(
        &mut self,
        stream: &CudaStream,
        src: &PinnedHostBuffer<T>,
    ) -> Result<(), DriverError> {
        // SAFETY: the caller's promise.
        unsafe { self.upload(stream, src) }
    }

    /// Overwrites the buffer with another of the same length, without waiting. The other may be on
    /// any device.
    pub fn copy_from_device_async(
        &mut self,
        other: &DeviceRange<T>,
        stream: &CudaStream,
    ) -> Result<(), DriverError> {
        self.require_len(other.len() == self.len(), "the source", other.len())?;
        let (to, from) = (&self.raw, &other.raw);
        let queue = &stream.queue;
        queue.session.require_device_of(&to.context().session, "the buffer")?;
        let copy = if from.context() == to.context() {
            Transfer::Copy { to: to.address, from: from.address }
        } else {
            queue.refuse_in_capture("a copy between devices")?;
            let context = from.context().session.properties.context;
            Transfer::PeerCopy { to: to.address, from: from.address, context }
        };
        let uses = [Some((to as _, Access::Write)), Some((from as _, Access::Read))];
        // SAFETY: both buffers have that size, and the ordering protects them.
        in_order(queue, uses, || unsafe { queue.transfer(copy, to.bytes) })
    }

    /// Sets every element to `value`. It waits for the stream's earlier work.
    pub fn fill(&mut self, stream: &CudaStream, value: T) -> Result<(), DriverError> {
        let Allocation { address, bytes, len, .. } = self.raw;
        self.slice_mut(..len.min(1))?.copy_from_host(stream, &[value][..len.min(1)])?;
        // A driver fills only with words, so each copy doubles what is done.
        let mut done = size_of::<T>();
        while done < bytes {
            let copy = Transfer::Copy { to: address + done as u64, from: address };
            let step = done.min(bytes - done);
            // SAFETY: both ranges are in the buffer, and do not overlap.
            unsafe { self.transfer(stream, Access::Write, copy, step / size_of::<T>()) }?;
            done += step;
        }
        Ok(())
    }

    /// Sets every byte to zero, without waiting. If that may be no valid `T`, as with an enum, it does
    /// not compile: use [`fill`](Self::fill).
    pub fn zero_async<How>(&mut self, stream: &CudaStream) -> Result<(), DriverError>
    where
        T: DeviceCopy<How>,
    {
        const { T::BITS.require_zero() };
        self.zero_bytes(stream)
    }

    pub(super) fn zero_bytes(&mut self, stream: &CudaStream) -> Result<()> {
        let fill = Transfer::Fill { to: self.raw.address, byte: 0 };
        // SAFETY: there is no other side.
        unsafe { self.transfer(stream, Access::Write, fill, self.len()) }
    }
}

impl<T> fmt::Debug for DeviceRange<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceBuffer")
            .field("address", &format_args!("{:#x}", self.raw.address))
            .field("len", &self.len())
            .field("device", &self.context().ordinal())
            .finish()
    }
}
