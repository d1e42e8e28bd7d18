//! Global memory that any thread may read and write: values go in and out by copy, and any bits are a value.

#[macro_use]
pub(crate) mod access;
mod shaped;

use core::cell::UnsafeCell;
use core::fmt;
use core::marker::PhantomData;
use core::ops::RangeBounds;

use warplift_abi::element::{For, Proof, bits_of};

pub use access::{CellInteger, CellNumber};
pub use shaped::NdCells;

use crate::cache::{self, Hint};
use crate::shape::check_index;
use crate::{View, ViewError, on_device};

/// A buffer's elements as cells, which every thread of a kernel can read and write.
///
/// `buffer.cells()` makes one. Like a [`View`], it is `Copy`, and can be a kernel's parameter or lie
/// anywhere inside one. It is for updates in place and for scatter, where the compiler can't see that
/// each element has one writer. If two threads do race, the cell holds an arbitrary value and nothing
/// worse happens. `cargo warplift sanitize` reports the race.
///
/// ```
/// use warplift_device::Cells;
///
/// fn butterfly(values: Cells<f32>, low: usize, high: usize) {
///     let (first, second) = (values.get(low), values.get(high));
///     values.set(low, first + second);
///     values.set(high, first - second);
/// }
/// ```
///
/// Any bytes must be a valid `T`, so it can't hold a `bool` or an enum. `get` and `set` are plain loads and
/// stores, as wide as the type's alignment allows, and never use the read-only cache.
///
/// Cells say nothing of a launch's shape. So give the launch the number of threads or the extents to
/// cover, and find each thread's index with [`index_within`](crate::thread::index_within).
///
/// # Atomic updates
/// Cells of a [`CellNumber`] have `fetch_add`, `fetch_sub` and `swap`, and those of a [`CellInteger`] have
/// more. Each gives what the cell held before. To add to a vector's components, cast the cells, as in
/// `buffer.cells().cast::<f32>()?.shaped([len, 3])?`.
///
/// Floats are added in whatever order the threads arrive, so a sum's last bits can differ between runs. In
/// global memory, NVIDIA's `f32` addition treats subnormal numbers as zero.
///
/// # Panics
/// Reading or writing a cell on the host panics.
#[repr(transparent)]
pub struct Cells<'a, T> {
    /// Only its address and its length are used, as its elements do change.
    view: View<'a, T>,
    /// Makes it invariant in `T`.
    cells: PhantomData<&'a UnsafeCell<T>>,
}

// SAFETY: values cross threads by copy, and no method lends a reference or is harmed by a race.
unsafe impl<T: Send> Send for Cells<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Cells<'_, T> {}

impl<'a, T> Cells<'a, T> {
    /// # Safety
    /// Any bytes must be a valid `T`. For `'a`, only cells may use the view's memory, which the
    /// runtime must have exposed as writable.
    #[doc(hidden)]
    #[inline(always)]
    pub const unsafe fn over(view: View<'a, T>) -> Self {
        Self { view, cells: PhantomData }
    }

    /// The number of cells.
    #[inline]
    pub const fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether there are no cells.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// The device's address of the first cell. If there are no bytes, it may dangle.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        self.view.as_ptr().cast_mut()
    }

    /// Some of the cells. A range that is not among these is an error.
    #[inline]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self, ViewError> {
        Ok(Self { view: self.view.slice(range)?, ..self })
    }

    /// The same bytes as cells of another type, such as `f32`s in 16-byte chunks. It is an error if
    /// they do not divide evenly, or are misaligned. Neither type may have padding.
    #[inline]
    pub fn cast<U: Copy>(
        self: For<For<Self, T, impl Proof<T>>, U, impl Proof<U>>,
    ) -> Result<Cells<'a, U>, ViewError>
    where
        T: Copy,
    {
        // The view's cast checks the other direction.
        const { bits_of::<U, _>().require_cast_to(bits_of::<T, _>()) };
        // SAFETY: the memory is the same, and any bytes are a valid `U`.
        self.view.cast().map(|view| unsafe { Cells::over(view) })
    }

    #[inline(always)]
    #[track_caller]
    fn start(&self) -> *mut T {
        assert!(
            on_device(),
            "`Cells` are in device memory, and were used on the host: use them in a kernel, or copy \
             the buffer with `to_host_vec`"
        );
        self.as_ptr()
    }

    #[inline(always)]
    #[track_caller]
    fn cell(&self, index: usize) -> *mut T {
        let start = self.start();
        check_index(index, self.len());
        // SAFETY: there is such a cell.
        unsafe { start.add(index) }
    }
}

/// The methods of flat and shaped cells, which differ in their index.
macro_rules! global_methods {
    ($index:ty) => {
        /// The value of a cell. Panics if there is no such cell.
        #[inline(always)]
        #[track_caller]
        pub fn get(&self, index: $index) -> T {
            // SAFETY: `cell` checks the index, and any bytes are a valid `T`.
            unsafe { access::read(self.cell(index)) }
        }

        /// Stores `value` in a cell. Panics if there is no such cell.
        #[inline(always)]
        #[track_caller]
        pub fn set(&self, index: $index, value: T) {
            // SAFETY: `cell` checks the index, and no reference to a cell exists.
            unsafe { self.cell(index).write(value) }
        }

        /// As [`get`](Self::get), with a hint for the caches.
        #[inline(always)]
        #[track_caller]
        pub fn get_hinted(&self, index: $index, hint: Hint) -> T {
            // SAFETY: as for `get`.
            unsafe { access::read(cache::hinted(self.cell(index), hint)) }
        }

        /// As [`set`](Self::set), with a hint for the caches.
        #[inline(always)]
        #[track_caller]
        pub fn set_hinted(&self, index: $index, value: T, hint: Hint) {
            // SAFETY: as for `set`.
            unsafe { cache::hinted(self.cell(index), hint).write(value) }
        }

        atomic_updates!($index, Device);
    };
}

impl<T: Copy> Cells<'_, T> {
    global_methods!(usize);
}

impl<T: Copy, const D: usize> NdCells<'_, T, D> {
    global_methods!([usize; D]);
}

impl<T> Clone for Cells<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Cells<'_, T> {}

/// No cells.
impl<T> Default for Cells<'_, T> {
    #[inline]
    fn default() -> Self {
        Self { view: View::EMPTY, cells: PhantomData }
    }
}

/// Shows the address and the length, and reads no cell.
impl<T> fmt::Debug for Cells<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cells").field("address", &self.as_ptr()).field("len", &self.len()).finish()
    }
}
