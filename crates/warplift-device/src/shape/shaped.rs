//! Gives a shape to a view or an output, and takes sub-views of it.

use core::ops::RangeBounds;

use super::Shape;
use crate::ViewError;

/// A handle to a flat run of elements.
pub trait Storage {
    fn len(&self) -> usize;

    /// The `len` elements from `start`.
    ///
    /// # Safety
    /// It must have them.
    unsafe fn narrow(self, start: usize, len: usize) -> Self;
}

/// Elements with a [`Shape`], such as an [`NdView`](super::NdView) or an [`NdOutput`](crate::NdOutput).
///
/// A sub-view copies nothing. An index or a range that is out of bounds is an error.
///
/// ```
/// use warplift_device::{NdView, ViewError};
///
/// /// The red channel of a picture's top left corner, with its columns as rows.
/// fn corner(picture: NdView<u8, 3>) -> Result<NdView<u8, 2>, ViewError> {
///     Ok(picture.index_axis(2, 0)?.slice([..16, ..32])?.transposed())
/// }
/// ```
///
/// There are one to four axes, and a sub-view's indices start at 0. The ranges in one array must be of one
/// type, so beside `1..3`, write `0..width` rather than `..`.
///
/// A kernel can shape and cut a view, as in `matrix.index_axis(0, row).unwrap()`. Only the host can do so
/// to an output, because all its threads must agree on the shape.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Shaped<S, const D: usize> {
    /// It holds the shape's span.
    storage: S,
    shape: Shape<D>,
}

impl<S: Storage, const D: usize> Shaped<S, D> {
    /// All the elements, in row-major order.
    #[inline]
    pub(crate) fn dense(storage: S, extents: [usize; D]) -> Result<Self, ViewError> {
        let shape = Shape::new(extents)?;
        if shape.len() != storage.len() {
            return Err(ViewError::WrongLength { needed: shape.len(), len: storage.len() });
        }
        Ok(Self { storage, shape })
    }

    /// As many elements as the shape spans.
    #[inline]
    pub(crate) fn new(storage: S, shape: Shape<D>) -> Result<Self, ViewError> {
        if shape.span() > storage.len() {
            return Err(ViewError::WrongLength { needed: shape.span(), len: storage.len() });
        }
        Ok(Self { storage, shape })
    }

    #[inline(always)]
    pub(crate) fn storage(&self) -> &S {
        &self.storage
    }

    /// All that the shape spans, with the gaps.
    #[doc(hidden)]
    #[inline(always)]
    pub fn into_storage(self) -> S {
        self.storage
    }

    /// The extents and the strides.
    #[inline(always)]
    pub const fn shape(&self) -> Shape<D> {
        self.shape
    }

    /// The number of indices along each axis.
    #[inline(always)]
    pub const fn extents(&self) -> [usize; D] {
        self.shape.extents
    }

    /// The elements in a range along each axis.
    #[inline]
    pub fn slice(mut self, ranges: [impl RangeBounds<usize>; D]) -> Result<Self, ViewError> {
        for (axis, range) in ranges.into_iter().enumerate() {
            self = self.slice_axis(axis, range)?;
        }
        Ok(self)
    }

    /// The elements in a range along one axis.
    #[inline]
    pub fn slice_axis(
        self,
        axis: usize,
        range: impl RangeBounds<usize>,
    ) -> Result<Self, ViewError> {
        self.narrow(axis, range, 1)
    }

    /// The elements at every `step`-th index along one axis, from the first.
    #[inline]
    pub fn step_axis(self, axis: usize, step: usize) -> Result<Self, ViewError> {
        self.narrow(axis, .., step)
    }

    /// The same elements with the axes in reverse order.
    #[inline]
    pub fn transposed(mut self) -> Self {
        self.shape = self.shape.select(core::array::from_fn(|axis| D - 1 - axis));
        self
    }

    /// The same elements, whose axis `n` is this one's `axes[n]`.
    #[inline]
    pub fn permuted(mut self, axes: [usize; D]) -> Result<Self, ViewError> {
        if let Some(missing) = (0..D).find(|axis| !axes.iter().any(|named| named == axis)) {
            return Err(ViewError::NotAPermutation { missing });
        }
        self.shape = self.shape.select(axes);
        Ok(self)
    }

    /// The same elements with `E` axes, of which the new ones come first and have one index each.
    #[inline]
    pub fn with_leading_axes<const E: usize>(self) -> Shaped<S, E> {
        const { assert!(E >= D, "this can't take axes away") };
        let mut shape = Shape { extents: [1; E], ..Shape::EMPTY };
        shape.extents[E - D..].copy_from_slice(&self.shape.extents);
        shape.strides[E - D..].copy_from_slice(&self.shape.strides);
        Shaped { storage: self.storage, shape }
    }

    #[inline(always)]
    fn narrow(
        self,
        axis: usize,
        range: impl RangeBounds<usize>,
        step: usize,
    ) -> Result<Self, ViewError> {
        let Self { storage, mut shape } = self;
        let first = shape.narrow(axis, range, step)?;
        let start = if shape.is_empty() { 0 } else { first };
        // SAFETY: there are no elements, or the first and the last were among the old shape's.
        Ok(Self { storage: unsafe { storage.narrow(start, shape.span()) }, shape })
    }
}

macro_rules! lower_ranks {
    ($($rank:literal => $lower:literal),*) => {$(
        impl<S: Storage> Shaped<S, $rank> {
            /// The elements at one index along an axis, without that axis.
            #[inline]
            pub fn index_axis(self, axis: usize, index: usize) -> Result<Shaped<S, $lower>, ViewError> {
                let Self { storage, shape } = self.slice_axis(axis, index..=index)?;
                let others = core::array::from_fn(|kept| kept + usize::from(kept >= axis));
                Ok(Shaped { storage, shape: shape.select(others) })
            }
        }

        impl<S: Storage> Shaped<S, $lower> {
            /// The same elements, with one axis cut into two of these extents, as a row is into heads.
            /// It is an error unless their product is that axis's extent.
            #[inline]
            pub fn split_axis(self, axis: usize, extents: [usize; 2]) -> Result<Shaped<S, $rank>, ViewError> {
                let len = *self.shape.extents.get(axis).ok_or(ViewError::NoSuchAxis { axis, rank: $lower })?;
                let needed = extents[0].saturating_mul(extents[1]);
                if needed != len {
                    return Err(ViewError::WrongLength { needed, len });
                }
                let mut shape = self.shape.select(core::array::from_fn(|new| new - usize::from(new > axis)));
                shape.extents[axis..][..2].copy_from_slice(&extents);
                // It wraps only if the outer axis has one index, whose stride counts for nothing.
                shape.strides[axis] = shape.strides[axis].wrapping_mul(extents[1]);
                Ok(Shaped { storage: self.storage, shape })
            }
        }
    )*};
}

lower_ranks!(2 => 1, 3 => 2, 4 => 3);
