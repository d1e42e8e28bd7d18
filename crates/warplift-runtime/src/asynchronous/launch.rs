//! Lazy launches, and the buffers that they can own.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::device_operation::operation;
use super::{DeviceError, DeviceFuture, DeviceOperation, ExecutionContext};
use crate::launch::destination::Deferred;
use crate::{DeviceBuffer, RowWidth};

/// A lazy launch, which borrows its buffers for `'a`. It gives `R` back once it is queued.
#[must_use = "a lazy launch does nothing until it is awaited, or `sync` is called"]
pub struct AsyncKernelLaunch<'a, R = ()> {
    launch: Result<Deferred, DeviceError>,
    owned: R,
    borrows: PhantomData<&'a mut ()>,
}

/// A lazy launch that owns its buffers, and gives them back: one as itself, and several as a tuple.
pub type OwnedAsyncKernelLaunch<R> = AsyncKernelLaunch<'static, R>;

impl<R> AsyncKernelLaunch<'_, R> {
    #[doc(hidden)]
    pub fn __new(launch: Result<Deferred, impl Into<DeviceError>>, owned: R) -> Self {
        Self { launch: launch.map_err(Into::into), owned, borrows: PhantomData }
    }

    #[doc(hidden)]
    pub fn __checked<E>(launch: Result<Deferred, E>, owned: R) -> Result<Self, E> {
        Ok(Self { launch: Ok(launch?), owned, borrows: PhantomData })
    }
}

operation!([R: Send + 'static] AsyncKernelLaunch<'_, R> => R, |this, context| {
    this.launch?.queue(context.get_cuda_stream())?;
    Ok(this.owned)
});

impl<R> fmt::Debug for AsyncKernelLaunch<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsyncKernelLaunch").finish_non_exhaustive()
    }
}

/// The owner of a buffer, which an owned launch takes for a `&[T]`.
pub trait KernelSliceArg: Send + 'static {
    /// The type of the elements.
    type Elem;
    /// The buffer.
    fn buffer(&self) -> &DeviceBuffer<Self::Elem>;
}

/// The only owner of a buffer, which an owned launch takes for an output.
pub trait KernelSliceArgMut: KernelSliceArg {
    /// The buffer.
    fn buffer_mut(&mut self) -> &mut DeviceBuffer<Self::Elem>;
}

impl<T: Send + 'static> KernelSliceArg for DeviceBuffer<T> {
    type Elem = T;

    fn buffer(&self) -> &Self {
        self
    }
}

impl<T: Send + 'static> KernelSliceArgMut for DeviceBuffer<T> {
    fn buffer_mut(&mut self) -> &mut Self {
        self
    }
}

impl<B: KernelSliceArg + Sync> KernelSliceArg for Arc<B> {
    type Elem = B::Elem;

    fn buffer(&self) -> &DeviceBuffer<B::Elem> {
        B::buffer(self)
    }
}

/// As [`RowWidth`], for a launch that owns the buffer.
#[derive(Debug)]
pub struct RowWidthOwned<B> {
    buffer: B,
    width: u32,
}

impl<B> RowWidthOwned<B> {
    /// Takes the buffer as rows of `width` elements.
    pub fn new(buffer: B, width: u32) -> Self {
        Self { buffer, width }
    }

    /// The elements in a row.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The buffer.
    pub fn buffer(&self) -> &B {
        &self.buffer
    }

    /// Gives the buffer back.
    pub fn into_buffer(self) -> B {
        self.buffer
    }

    /// Lends the rows to a launch that borrows them.
    pub fn rows(&mut self) -> RowWidth<'_, B::Elem>
    where
        B: KernelSliceArgMut,
    {
        RowWidth::new(self.buffer.buffer_mut(), self.width)
    }
}
