//! cuda-oxide's owner of device memory, which here is a [`DeviceBuffer`] by another name.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use warplift::asynchronous::device_context::with_cuda_context;
use warplift::asynchronous::{KernelSliceArg, KernelSliceArgMut};
use warplift::{CudaContext, CudaStream, DeviceBuffer, sys};

/// A slice type.
pub trait Slice {
    /// The type of its elements.
    type Element;
}

impl<T> Slice for [T] {
    type Element = T;
}

/// What says where memory is: a device's number, or from upstream's release 0.5 a stream.
pub trait Location {
    /// The context of the memory.
    fn owner(&self) -> Arc<CudaContext>;
}

impl Location for usize {
    fn owner(&self) -> Arc<CudaContext> {
        with_cuda_context(*self, Clone::clone).expect("the memory has a device")
    }
}

impl Location for Arc<CudaStream> {
    fn owner(&self) -> Arc<CudaContext> {
        self.context().clone()
    }
}

/// A `DeviceBox<[T]>` dereferences to a `DeviceBuffer<T>`, and is freed as one is.
pub struct DeviceBox<S: Slice + ?Sized>(DeviceBuffer<S::Element>);

impl<T> DeviceBox<[T]> {
    /// Takes over an allocation.
    ///
    /// # Safety
    /// As for [`DeviceBuffer::from_raw_parts`]. Work that names it by its address must be ordered
    /// with its other uses, and with its drop.
    ///
    /// # Panics
    /// If there is no such device.
    pub unsafe fn from_raw_parts(
        dptr: sys::CUdeviceptr,
        len: usize,
        location: impl Location,
    ) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { DeviceBuffer::from_raw_parts(dptr, len, location.owner()) })
    }

    /// The number of its device.
    pub fn device_id(&self) -> usize {
        self.context().ordinal()
    }
}

impl<T> Deref for DeviceBox<[T]> {
    type Target = DeviceBuffer<T>;

    fn deref(&self) -> &DeviceBuffer<T> {
        &self.0
    }
}

impl<T> DerefMut for DeviceBox<[T]> {
    fn deref_mut(&mut self) -> &mut DeviceBuffer<T> {
        &mut self.0
    }
}

impl<T: Send + 'static> KernelSliceArg for DeviceBox<[T]> {
    type Elem = T;

    fn buffer(&self) -> &DeviceBuffer<T> {
        self
    }
}

impl<T: Send + 'static> KernelSliceArgMut for DeviceBox<[T]> {
    fn buffer_mut(&mut self) -> &mut DeviceBuffer<T> {
        self
    }
}
