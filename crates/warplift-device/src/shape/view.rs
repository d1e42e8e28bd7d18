//! Reads a view by one index for each axis.

use core::ops::Index;

use super::{Shape, Shaped, Storage};
use crate::{View, ViewError};

/// A [`View`] of `D` dimensions, from [`View::shaped`]. [`Shaped`] has its sub-views.
///
/// `view[[i, j]]` checks each index against its own axis. Accesses coalesce when neighbouring
/// threads differ along the axis whose stride is 1, which is the last unless it has been moved.
///
/// ```
/// use warplift_device::NdView;
///
/// fn laplacian(field: NdView<f32, 2>, [i, j]: [usize; 2]) -> f32 {
///     let around = field[[i - 1, j]] + field[[i + 1, j]] + field[[i, j - 1]] + field[[i, j + 1]];
///     around - 4.0 * field[[i, j]]
/// }
/// ```
///
/// # Panics
/// Reading its elements on the host panics.
pub type NdView<'a, T, const D: usize> = Shaped<View<'a, T>, D>;

impl<T> Storage for View<'_, T> {
    #[inline(always)]
    fn len(&self) -> usize {
        View::len(*self)
    }

    #[inline(always)]
    unsafe fn narrow(self, start: usize, len: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::from_raw_parts(self.as_ptr().wrapping_add(start), len) }
    }
}

impl<'a, T> View<'a, T> {
    /// The elements as a row-major array. It is an error unless the extents' product is the length.
    #[inline]
    pub fn shaped<const D: usize>(
        self,
        extents: [usize; D],
    ) -> Result<NdView<'a, T, D>, ViewError> {
        Shaped::dense(self, extents)
    }

    /// The elements at a shape's offsets. It is an error if one is past the end.
    #[inline]
    pub fn with_shape<const D: usize>(
        self,
        shape: Shape<D>,
    ) -> Result<NdView<'a, T, D>, ViewError> {
        Shaped::new(self, shape)
    }
}

impl<'a, T, const D: usize> NdView<'a, T, D> {
    /// The element at an index, or `None` if that exceeds any axis.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: [usize; D]) -> Option<&'a T> {
        let first = self.storage().as_slice().as_ptr();
        // SAFETY: the view holds every offset of the shape.
        Some(unsafe { &*first.add(self.shape().offset(index)?) })
    }
}

impl<'a, T> NdView<'a, T, 1> {
    /// The elements in order.
    #[inline(always)]
    #[track_caller]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a T> + Clone + use<'a, T> {
        let first = self.storage().as_slice().as_ptr();
        let shape = self.shape();
        // SAFETY: the view holds every offset of the shape.
        (0..shape.len()).map(move |index| unsafe { &*first.add(shape.wrapping_offset([index])) })
    }
}

impl<T, const D: usize> Index<[usize; D]> for NdView<'_, T, D> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: [usize; D]) -> &T {
        let first = self.storage().as_slice().as_ptr();
        // SAFETY: the view holds every offset of the shape.
        unsafe { &*first.add(self.shape().offset_or_panic(index)) }
    }
}
