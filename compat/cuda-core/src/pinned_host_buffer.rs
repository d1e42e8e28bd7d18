//! Warplift's page-locked buffer, with constructors that take cuda-oxide's elements.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use warplift::{CudaContext, DriverError};

use crate::element::{DeviceCopy, Element, elements};

type Native<T> = warplift::PinnedHostBuffer<T>;

/// An array in page-locked host memory. It dereferences to a [`warplift::PinnedHostBuffer`], and so
/// to a slice.
pub struct PinnedHostBuffer<T>(Native<T>);

impl<T: DeviceCopy> PinnedHostBuffer<T> {
    /// An array of `len` elements whose bytes are all zero.
    pub fn zeroed(ctx: &Arc<CudaContext>, len: usize) -> Result<Self, DriverError> {
        Native::zeroed(ctx, len).map(Self::unwrapped)
    }

    /// A copy of `data`.
    pub fn from_slice(ctx: &Arc<CudaContext>, data: &[T]) -> Result<Self, DriverError> {
        Native::from_slice(ctx, elements(data)).map(Self::unwrapped)
    }

    fn unwrapped(buffer: Native<Element<T>>) -> Self {
        let buffer = std::mem::ManuallyDrop::new(buffer);
        // SAFETY: the buffer is `repr(C)`, its elements are laid out as `T`s, and it is given up.
        Self(unsafe { std::mem::transmute_copy(&*buffer) })
    }
}

impl<T> Deref for PinnedHostBuffer<T> {
    type Target = Native<T>;

    fn deref(&self) -> &Native<T> {
        &self.0
    }
}

impl<T> DerefMut for PinnedHostBuffer<T> {
    fn deref_mut(&mut self) -> &mut Native<T> {
        &mut self.0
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

impl<T> std::fmt::Debug for PinnedHostBuffer<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
