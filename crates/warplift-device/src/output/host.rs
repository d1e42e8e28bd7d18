//! Gives an output its shape and its index space, on the host.
//!
//! In a kernel, threads could choose differently, and then own the same element.

use super::SpaceLayout;
use crate::shape::Storage;
use crate::{DisjointSlice, Shape, Shaped, ViewError, on_device};

/// An output of `D` dimensions on the host, from [`DisjointSlice::shaped`]. [`Shaped`] has its sub-views.
///
/// A launch takes one for a parameter whose space is [`Elements`](super::Elements),
/// [`Runs`](super::Runs), [`Rows`](super::Rows) or [`Tiles`](super::Tiles). `into` makes that
/// `DisjointSlice`, for a field of a struct.
///
/// ```
/// use warplift_device::{DisjointSlice, Elements, ViewError};
///
/// fn interior(grid: DisjointSlice<f32>) -> Result<DisjointSlice<f32, Elements<2>>, ViewError> {
///     Ok(grid.shaped([64, 64])?.slice([1..63, 1..63])?.into())
/// }
/// ```
pub type NdOutput<'a, T, const D: usize> = Shaped<DisjointSlice<'a, T>, D>;

#[inline]
#[track_caller]
fn require_host() {
    assert!(
        !on_device(),
        "an output gets its shape and its index space on the host, not in a kernel"
    );
}

impl<'a, T> DisjointSlice<'a, T> {
    /// The elements as a row-major array. It is an error unless the extents' product is the length.
    ///
    /// # Panics
    /// In a kernel.
    #[inline]
    #[track_caller]
    pub fn shaped<const D: usize>(
        self,
        extents: [usize; D],
    ) -> Result<NdOutput<'a, T, D>, ViewError> {
        require_host();
        Shaped::dense(self, extents)
    }

    /// The elements at a shape's offsets. It is an error if one is past the end.
    ///
    /// # Panics
    /// In a kernel.
    #[inline]
    #[track_caller]
    pub fn with_shape<const D: usize>(
        self,
        shape: Shape<D>,
    ) -> Result<NdOutput<'a, T, D>, ViewError> {
        require_host();
        Shaped::new(self, shape)
    }

    /// The same elements in another index space, with that space's data.
    ///
    /// # Panics
    /// In a kernel.
    #[inline]
    #[track_caller]
    pub fn with_space<Space: SpaceLayout>(
        mut self,
        data: Space::Data,
    ) -> DisjointSlice<'a, T, Space> {
        require_host();
        // SAFETY: the old slice is gone, and a launch gives each thread a copy of the new one.
        unsafe { DisjointSlice::from_raw_parts_with_space(self.as_mut_ptr(), self.len(), data) }
    }
}

impl<T> Storage for DisjointSlice<'_, T> {
    #[inline]
    fn len(&self) -> usize {
        DisjointSlice::len(self)
    }

    #[inline]
    unsafe fn narrow(mut self, start: usize, len: usize) -> Self {
        if len == 0 {
            return Self::empty();
        }
        // SAFETY: the caller's promise, and the old slice is gone.
        unsafe { Self::from_raw_parts(self.as_mut_ptr().wrapping_add(start), len) }
    }
}

impl<'a, T, const D: usize, Space> From<NdOutput<'a, T, D>> for DisjointSlice<'a, T, Space>
where
    Space: SpaceLayout<Data = Shape<D>>,
{
    #[inline]
    fn from(output: NdOutput<'a, T, D>) -> Self {
        let shape = output.shape();
        output.into_storage().with_space(shape)
    }
}
