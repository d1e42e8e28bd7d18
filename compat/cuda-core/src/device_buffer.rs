//! Warplift's buffer, with constructors that take cuda-oxide's elements.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use warplift::asynchronous::{KernelSliceArg, KernelSliceArgMut};
use warplift::sys::CUdeviceptr;
use warplift::{CudaContext, CudaStream, DriverError};

use crate::PinnedHostBuffer;
use crate::element::{Cast, Element, elements};
pub use crate::element::{CastElement, DeviceCopy};

type Native<T> = warplift::DeviceBuffer<T>;

/// An array in device memory. It dereferences to a [`warplift::DeviceBuffer`], which has its copies
/// and its slices, and converts to and from one.
pub struct DeviceBuffer<T>(Native<T>);

/// # Safety
/// One of the two types must be a transparent wrapper of the other.
unsafe fn retyped<T, U>(buffer: Native<T>) -> Native<U> {
    let buffer = std::mem::ManuallyDrop::new(buffer);
    // SAFETY: a buffer is a transparent wrapper of an untyped allocation, and this one is given up.
    unsafe { std::mem::transmute_copy(&*buffer) }
}

/// Each row is a constructor of Warplift's, and what it is passed.
macro_rules! constructors {
    ($($(#[$doc:meta])* [$($unsafety:tt)?] $name:ident($($arg:ident: $ty:ty => $passed:expr),*);)*) => {
        impl<T: DeviceCopy> DeviceBuffer<T> {$(
            #[doc = concat!("As [`warplift::DeviceBuffer::", stringify!($name), "`].")]
            $(#[$doc])*
            pub $($unsafety)? fn $name($($arg: $ty),*) -> Result<Self, DriverError> {
                // SAFETY: any promise is the caller's, and an `Element<T>` wraps a `T`.
                unsafe { Ok(Self(retyped(Native::<Element<T>>::$name($($passed),*)?))) }
            }
        )*}
    };
}

constructors! {
    [] from_host(stream: &CudaStream => stream, data: &[T] => elements(data));
    [] zeroed(stream: &CudaStream => stream, len: usize => len);
    [] zeroed_async(stream: &CudaStream => stream, len: usize => len);
    [] managed(stream: &CudaStream => stream, len: usize => len);
    /// # Safety
    /// No element may be read before it is written.
    [unsafe] uninitialized_async(stream: &Arc<CudaStream> => stream, len: usize => len);
    /// # Safety
    /// `data` must stay alive and unchanged until the stream has made the copy.
    [unsafe] from_host_async_unchecked(stream: &CudaStream => stream, data: &[T] => elements(data));
}

impl<T: DeviceCopy> DeviceBuffer<T> {
    /// A copy of page-locked memory, without waiting.
    ///
    /// # Safety
    /// `data` must stay alive and unchanged until the stream has made the copy.
    pub unsafe fn from_pinned_host(
        stream: &CudaStream,
        data: &PinnedHostBuffer<T>,
    ) -> Result<Self, DriverError> {
        // SAFETY: the caller's promise.
        unsafe { Self::from_host_async_unchecked(stream, data) }
    }

    /// Sets every byte to zero, without waiting.
    pub fn zero_async(&mut self, stream: &CudaStream) -> Result<(), DriverError> {
        let buffer = std::ptr::from_mut(&mut self.0).cast::<Native<Element<T>>>();
        // SAFETY: a buffer is a transparent wrapper of an untyped allocation.
        unsafe { &mut *buffer }.zero_async(stream)
    }

    /// As [`warplift::DeviceBuffer::drop_async`].
    ///
    /// # Safety
    /// No other stream may still use the buffer by its raw address.
    pub unsafe fn drop_async(self, stream: &CudaStream) -> Result<(), DriverError> {
        // SAFETY: the caller's promise.
        unsafe { self.0.drop_async(stream) }
    }
}

impl<T: CastElement> DeviceBuffer<T> {
    /// The same bytes as elements of another type, which must have the same size and alignment.
    pub fn cast_elem<A: CastElement>(self) -> DeviceBuffer<A> {
        // SAFETY: a `Cast` wraps its type.
        unsafe { DeviceBuffer(retyped(retyped::<T, Cast<T>>(self.0).cast_elem::<Cast<A>>())) }
    }

    /// The same bytes as elements of another size, or the buffer back if they do not divide evenly
    /// or are misaligned.
    pub fn cast_chunks<A: CastElement>(self) -> Result<DeviceBuffer<A>, Self> {
        // SAFETY: a `Cast` wraps its type.
        unsafe {
            match retyped::<T, Cast<T>>(self.0).cast_chunks::<Cast<A>>() {
                Ok(cast) => Ok(DeviceBuffer(retyped(cast))),
                Err(same) => Err(Self(retyped(same))),
            }
        }
    }
}

impl<T> DeviceBuffer<T> {
    /// The device's address of the first element.
    pub fn cu_deviceptr(&self) -> CUdeviceptr {
        self.0.cu_deviceptr()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes over an allocation.
    ///
    /// # Safety
    /// As for [`warplift::DeviceBuffer::from_raw_parts`].
    pub unsafe fn from_raw_parts(ptr: CUdeviceptr, len: usize, ctx: Arc<CudaContext>) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { Native::from_raw_parts(ptr, len, ctx) })
    }

    /// As [`warplift::DeviceBuffer::into_raw_parts`].
    pub fn into_raw_parts(self) -> (CUdeviceptr, usize, Arc<CudaContext>) {
        self.0.into_raw_parts()
    }
}

impl<T> Deref for DeviceBuffer<T> {
    type Target = Native<T>;

    fn deref(&self) -> &Native<T> {
        &self.0
    }
}

impl<T> DerefMut for DeviceBuffer<T> {
    fn deref_mut(&mut self) -> &mut Native<T> {
        &mut self.0
    }
}

impl<T> From<Native<T>> for DeviceBuffer<T> {
    fn from(buffer: Native<T>) -> Self {
        Self(buffer)
    }
}

impl<T> From<DeviceBuffer<T>> for Native<T> {
    fn from(buffer: DeviceBuffer<T>) -> Self {
        buffer.0
    }
}

impl<T> std::fmt::Debug for DeviceBuffer<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Send + 'static> KernelSliceArg for DeviceBuffer<T> {
    type Elem = T;

    fn buffer(&self) -> &Native<T> {
        self
    }
}

impl<T: Send + 'static> KernelSliceArgMut for DeviceBuffer<T> {
    fn buffer_mut(&mut self) -> &mut Native<T> {
        self
    }
}
