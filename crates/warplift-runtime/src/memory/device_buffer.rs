//! Owned, typed device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

pub use warplift_abi::element::{AtomicElement, DeviceCopy};
use warplift_abi::element::{BufferElement, bits_of};

use super::allocation::{Allocation, Home};
use crate::driver::Source;
use crate::driver::ffi::CUdeviceptr;
use crate::error::Result;
use crate::streams::ordering::{Access, Tracked, in_order};
use crate::streams::tearing::Tearing;
use crate::{CudaContext, CudaStream, DeviceRange, DriverError, PinnedHostBuffer, lock};

/// An array in device memory, freed on drop once the work that uses it has finished.
///
/// It dereferences to a [`DeviceRange`], which has its length, its copies, its slices and its views.
///
/// Its own methods and the typed launches keep their order across streams: a stream that uses it
/// first waits for any other whose use conflicts. Work queued by raw address is not seen.
///
#[doc = include_str!("../../doc/device_buffer.md")]
#[repr(transparent)]
pub struct DeviceBuffer<T> {
    pub(crate) raw: Allocation,
    element: PhantomData<T>,
}

/// The size of `len` elements, which like a slice's must fit in an `isize`.
pub(crate) fn size_of_array<T>(len: usize) -> Result<usize> {
    std::alloc::Layout::array::<T>(len).map(|layout| layout.size()).map_err(|_| {
        DriverError::invalid(format_args!(
            "the size of {len} elements of {} bytes overflows",
            size_of::<T>()
        ))
    })
}

impl<T> DeviceBuffer<T> {
    /// As [`DeviceRange::cu_deviceptr`].
    #[inline]
    pub fn cu_deviceptr(&self) -> CUdeviceptr {
        DeviceRange::cu_deviceptr(self)
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        DeviceRange::len(self)
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Takes over an allocation.
    ///
    /// # Safety
    /// Unless it has no bytes, `ptr` must start an allocation on the context's device that holds
    /// `len` valid elements, and that nothing else uses or frees. It may lie anywhere in one if the
    /// buffer ends in [`into_raw_parts`](Self::into_raw_parts), and so frees nothing.
    /// If some bytes are no valid `T`, it may not be used after a kernel's fault, which can leave one.
    pub unsafe fn from_raw_parts(ptr: CUdeviceptr, len: usize, ctx: Arc<CudaContext>) -> Self {
        let bytes = len.saturating_mul(size_of::<T>());
        let home = Home::on(&ctx.default_stream());
        let mut raw = Allocation::new(ptr, len, bytes, Source::Device, ctx, home);
        raw.has_cells = true;
        Self::typed(raw)
    }

    /// Waits for the work that uses the buffer, and gives up its allocation, which must outlive any
    /// graph or lazy launch that holds the buffer.
    pub fn into_raw_parts(self) -> (CUdeviceptr, usize, Arc<CudaContext>) {
        self.raw.disown();
        (self.raw.address, self.raw.len, self.context().clone())
    }

    pub(crate) fn typed(mut raw: Allocation) -> Self {
        if raw.bytes == 0 {
            raw.address = align_of::<T>() as u64;
        }
        Self { raw, element: PhantomData }
    }
}

impl<T: Copy> DeviceBuffer<T> {
    /// A buffer with unspecified contents.
    fn allocate<How>(stream: &CudaStream, len: usize) -> Result<Self>
    where
        T: BufferElement<How>,
    {
        Self::allocate_from(stream, len, Source::Device)
    }

    pub(crate) fn allocate_from<How>(
        stream: &CudaStream,
        len: usize,
        source: Source,
    ) -> Result<Self>
    where
        T: BufferElement<How>,
    {
        let context = stream.context();
        let bytes = size_of_array::<T>(len)?;
        let address = match bytes {
            0 => 0,
            bytes => context.session.allocate(bytes, align_of::<T>(), source)?,
        };
        let raw = Allocation::new(address, len, bytes, source, context.clone(), Home::on(stream));
        lock(raw.users()).tearing = Tearing::new(T::BITS.can_tear);
        if T::BITS.has_padding {
            context.session.allow_padding(address);
        }
        Ok(Self::typed(raw))
    }

    /// A buffer with unspecified contents, which exists once the stream has come this far.
    pub(crate) fn allocate_in_order<How>(stream: &CudaStream, len: usize) -> Result<Self>
    where
        T: BufferElement<How>,
    {
        let queue = &stream.queue;
        if queue.capture.is_some() {
            return Self::allocate(stream, len);
        }
        queue.require_usable()?;
        let buffer = Self::allocate_from(stream, len, Source::Pool(queue.handle))?;
        in_order(queue, [Some((&buffer.raw, Access::Write))], || Ok(())).map(|()| buffer)
    }

    /// A buffer for a launch to fill. If that faults, and some bytes are no valid `T`, it can't be used.
    ///
    /// # Safety
    /// The next use must be a launch on `stream` that writes every element, and reads none first.
    #[doc(hidden)]
    pub unsafe fn __unfilled<How>(stream: &CudaStream, len: usize) -> Result<Self, DriverError>
    where
        T: BufferElement<How>,
    {
        // The program could read the buffer before it launched the graph.
        stream.queue.refuse_in_capture("a new result, such as `collect`'s: use `collect_into`")?;
        let buffer = Self::allocate_in_order(stream, len)?;
        lock(buffer.raw.users()).tearing = Tearing::new(!T::BITS.takes_any);
        Ok(buffer)
    }

    /// A copy of `data`. It waits for the stream.
    pub fn from_host<How>(stream: &CudaStream, data: &[T]) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        let mut buffer = Self::allocate(stream, data.len())?;
        buffer.copy_from_host(stream, data)?;
        Ok(buffer)
    }

    /// A buffer of `len` copies of `value`, made on the device. It waits for the stream's earlier work.
    ///
    /// ```no_run
    /// # use warplift_runtime::{CudaStream, DeviceBuffer, DriverError};
    /// # fn example(stream: &CudaStream) -> Result<(), DriverError> {
    /// let distances = DeviceBuffer::filled(stream, 1000, u32::MAX)?;
    /// let parents = DeviceBuffer::filled(stream, 1000, None::<u32>)?;
    /// # Ok(()) }
    /// ```
    pub fn filled<How>(stream: &CudaStream, len: usize, value: T) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        let mut buffer = Self::allocate(stream, len)?;
        buffer.fill(stream, value)?;
        Ok(buffer)
    }

    /// A copy of `data`, which is dropped when the stream has read it.
    pub(crate) fn from_vec_async<How>(stream: &CudaStream, data: Vec<T>) -> Result<Self>
    where
        T: BufferElement<How> + Send + 'static,
    {
        stream.queue.refuse_in_capture("an upload")?;
        let buffer = Self::allocate_in_order(stream, data.len())?;
        // SAFETY: the buffer has the vector's size, and the ordering protects it.
        let upload = || unsafe { stream.upload_staged(buffer.raw.address, data) };
        in_order(&stream.queue, [Some((&buffer.raw, Access::Write))], upload).map(|()| buffer)
    }

    /// A copy of `data`, without waiting.
    ///
    /// # Safety
    /// `data` must stay alive and unchanged until the stream has made the copy.
    pub unsafe fn from_host_async_unchecked<How>(
        stream: &CudaStream,
        data: &[T],
    ) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        let mut buffer = Self::allocate(stream, data.len())?;
        // SAFETY: the caller's promise.
        unsafe { buffer.copy_from_host_async_unchecked(stream, data) }?;
        Ok(buffer)
    }

    /// A copy of page-locked memory, without waiting.
    ///
    /// # Safety
    /// `data` must stay alive and unchanged until the stream has made the copy.
    pub unsafe fn from_pinned_host<How>(
        stream: &CudaStream,
        data: &PinnedHostBuffer<T>,
    ) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        // SAFETY: the caller's promise.
        unsafe { Self::from_host_async_unchecked(stream, data) }
    }

    /// A buffer of `len` elements whose bytes are all zero. If that may be no valid `T`, as with an
    /// enum, it does not compile: use [`filled`](Self::filled).
    pub fn zeroed<How>(stream: &CudaStream, len: usize) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        const { bits_of::<T, How>().require_zero() };
        Self::allocate(stream, len)?.with_zeros(stream)
    }

    /// As [`zeroed`](Self::zeroed), from the device's pool, in the stream's order. That is much
    /// quicker for short-lived buffers that end in [`drop_async`](Self::drop_async).
    pub fn zeroed_async<How>(stream: &CudaStream, len: usize) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        const { bits_of::<T, How>().require_zero() };
        Self::allocate_in_order(stream, len)?.with_zeros(stream)
    }

    /// Zeros it, which the caller has checked that `T` allows.
    pub(crate) fn with_zeros(mut self, stream: &CudaStream) -> Result<Self> {
        if stream.queue.capture.is_some() {
            // The program can read the buffer before it launches the graph, or never launch it.
            self.zero_bytes(&*stream.context().new_stream()?)?;
        }
        self.zero_bytes(stream).map(|()| self)
    }

    /// A buffer of `len` elements that are not yet written, from the device's pool. Any bytes must be a
    /// valid `T`, since a kernel borrows an element to write it.
    ///
    /// # Safety
    /// No element may be read before it is written.
    pub unsafe fn uninitialized_async<How>(
        stream: &Arc<CudaStream>,
        len: usize,
    ) -> Result<Self, DriverError>
    where
        T: DeviceCopy<How>,
    {
        const { bits_of::<T, How>().require_any_bytes() };
        Self::allocate_in_order(stream, len)
    }

    /// Frees the buffer after the work that `stream` holds now, without waiting for it.
    ///
    /// # Safety
    /// No other stream may still use the buffer by its raw address.
    pub unsafe fn drop_async(self, stream: &CudaStream) -> Result<(), DriverError> {
        self.raw.release_on(&stream.queue)
    }
}

impl<T> Deref for DeviceBuffer<T> {
    type Target = DeviceRange<T>;

    #[inline]
    fn deref(&self) -> &DeviceRange<T> {
        DeviceRange::over(&self.raw)
    }
}

impl<T> DerefMut for DeviceBuffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut DeviceRange<T> {
        DeviceRange::over_mut(&mut self.raw)
    }
}

impl<T> fmt::Debug for DeviceBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        DeviceRange::fmt(self, f)
    }
}
