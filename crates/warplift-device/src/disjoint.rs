//! An output slice in which each element has one owning thread.

use core::fmt;
use core::marker::PhantomData;
use core::ptr::NonNull;

use crate::output::SpaceLayout;
use crate::thread::{FlatIndexSpace, Index1D, IndexFormula, Runtime2DIndex, ThreadIndex};

/// A kernel's output. Every thread has a copy, through which it reaches only its own elements.
///
/// `IndexSpace` says which elements those are, and [`mine`](Self::mine) gives them. The slice is not
/// `Send`, since a thread that was sent a second copy could borrow one element twice. Elements of
/// size zero are never exposed.
///
/// ```
/// use warplift_device::DisjointSlice;
///
/// fn squares(mut out: DisjointSlice<usize>) {
///     if let Some((index, element)) = out.mine() {
///         *element = index * index;
///     }
/// }
/// ```
///
/// On the host, `buffer.output()` makes one, for a field of a struct of [`Outputs`](crate::Outputs)
/// or to be [shaped](Self::shaped). Its elements can't be reached there.
///
#[doc = include_str!("../doc/disjoint_slice.md")]
#[repr(C)]
pub struct DisjointSlice<'a, T, IndexSpace: SpaceLayout = Index1D> {
    ptr: *mut T,
    len: usize,
    space: IndexSpace::Data,
    borrow: PhantomData<&'a mut [T]>,
}

/// Tells the optimiser what it can't know of a pointer that came inside a larger parameter. It would
/// otherwise test each `Option<&mut T>` that is made from it.
///
/// # Safety
/// The pointer must not be null.
#[inline(always)]
pub(crate) unsafe fn not_null<T>(pointer: *mut T) -> *mut T {
    // SAFETY: the caller's promise.
    unsafe { core::hint::assert_unchecked(!pointer.is_null()) };
    pointer
}

// SAFETY: a shared reference gives only the length and the row width.
unsafe impl<T, IndexSpace: SpaceLayout> Sync for DisjointSlice<'_, T, IndexSpace> {}

/// Shows the address and the length, and reads no element.
impl<T, IndexSpace: SpaceLayout> fmt::Debug for DisjointSlice<'_, T, IndexSpace> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DisjointSlice").field("address", &self.ptr).field("len", &self.len).finish()
    }
}

impl<T, IndexSpace: SpaceLayout> Default for DisjointSlice<'_, T, IndexSpace> {
    #[inline(always)]
    fn default() -> Self {
        Self::empty()
    }
}

impl<T, IndexSpace: SpaceLayout> DisjointSlice<'_, T, IndexSpace> {
    /// A slice with no elements, whose accessors all give `None`.
    ///
    /// Its pointer is dangling, but aligned and not null. A row width is 0.
    #[inline(always)]
    pub const fn empty() -> Self {
        // SAFETY: no space reaches an element of a slice of length 0.
        unsafe {
            Self::from_raw_parts_with_space(NonNull::dangling().as_ptr(), 0, IndexSpace::EMPTY)
        }
    }

    /// Makes a slice of the `len` elements at `ptr`, with the space's data in `space`.
    ///
    /// # Safety
    /// The elements must be valid to read and write while the slice lives. They may be reached in
    /// no other way than through one slice in each thread, all made from the same three arguments.
    #[inline(always)]
    pub const unsafe fn from_raw_parts_with_space(
        ptr: *mut T,
        len: usize,
        space: IndexSpace::Data,
    ) -> Self {
        Self { ptr, len, space, borrow: PhantomData }
    }

    #[inline(always)]
    pub(crate) const fn data(&self) -> IndexSpace::Data {
        self.space
    }

    /// How many elements the whole slice has, with any gaps between those of a shape.
    #[inline(always)]
    pub const fn len(&self) -> usize {
        self.len
    }

    /// Whether the whole slice has no elements.
    #[inline(always)]
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The address of the first element.
    #[inline(always)]
    pub const fn as_mut_ptr(&mut self) -> *mut T {
        self.ptr
    }

    /// Any element, whoever owns it.
    ///
    /// # Safety
    /// `idx` must be below the length, and no other thread may use the element meanwhile.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_unchecked_mut(&mut self, idx: usize) -> &mut T {
        debug_assert!(idx < self.len, "`get_unchecked_mut` is past the end of the slice");
        // SAFETY: the caller's promise.
        unsafe { &mut *self.ptr.add(idx) }
    }

    /// The address of element `first`, if `owned` holds and the slice has element `last`, which is
    /// no lower.
    #[inline(always)]
    pub(crate) fn span(&mut self, owned: bool, first: usize, last: usize) -> Option<*mut T> {
        if owned & (last < self.len) & (size_of::<T>() != 0) {
            // SAFETY: `first <= last < len`.
            Some(unsafe { not_null(self.ptr.add(first)) })
        } else {
            None
        }
    }

    /// Whether an accessor can answer `None` before it reads registers that the host lacks.
    #[inline(always)]
    pub(crate) fn is_empty_on_host(&self) -> bool {
        !crate::on_device() && self.is_empty()
    }
}

impl<'a, T, IndexSpace: SpaceLayout<Data = ()>> DisjointSlice<'a, T, IndexSpace> {
    /// Makes a slice of the `len` elements at `ptr`.
    ///
    /// # Safety
    /// As for [`from_raw_parts_with_space`](Self::from_raw_parts_with_space).
    #[inline(always)]
    pub const unsafe fn from_raw_parts(ptr: *mut T, len: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::from_raw_parts_with_space(ptr, len, ()) }
    }

    /// Makes a slice of the elements of `slice`.
    ///
    /// # Safety
    /// Other threads may reach the elements only through slices like this one.
    #[inline(always)]
    pub const unsafe fn from_mut_slice(slice: &'a mut [T]) -> Self {
        // SAFETY: the borrow keeps the elements valid, and the caller answers for other threads.
        unsafe { Self::from_raw_parts(slice.as_mut_ptr(), slice.len()) }
    }
}

impl<T, IndexSpace: SpaceLayout<Data = u32>> DisjointSlice<'_, T, IndexSpace> {
    /// The length of a row, which the host chose with `RowWidth`.
    #[inline(always)]
    pub const fn row_width(&self) -> u32 {
        self.space
    }
}

impl<T, IndexSpace: FlatIndexSpace + SpaceLayout> DisjointSlice<'_, T, IndexSpace> {
    /// This thread's element, or `None` if the index is past the end or not valid.
    #[inline(always)]
    pub fn get_mut(&mut self, idx: ThreadIndex<'_, IndexSpace>) -> Option<&mut T> {
        self.element(&idx)
    }

    #[inline(always)]
    fn element(&mut self, idx: &ThreadIndex<'_, IndexSpace>) -> Option<&mut T> {
        let element = self.span(idx.is_valid(), idx.raw, idx.raw)?;
        // SAFETY: no other thread has this index, and this one's slice stays borrowed.
        Some(unsafe { &mut *element })
    }
}

impl<T, IndexSpace: IndexFormula + SpaceLayout> DisjointSlice<'_, T, IndexSpace> {
    /// This thread's element and its index, or `None` if it has none.
    #[inline(always)]
    pub fn get_mut_indexed<'kernel>(
        &mut self,
    ) -> Option<(&mut T, ThreadIndex<'kernel, IndexSpace>)> {
        if self.is_empty_on_host() {
            return None;
        }
        let idx = IndexSpace::current()?;
        Some((self.element(&idx)?, idx))
    }
}

impl<T> DisjointSlice<'_, T, Runtime2DIndex> {
    /// This thread's element, or `None` if it is past the end of its row or of the slice.
    ///
    /// The width is this slice's own, so one thread's index suits slices of different widths.
    #[inline(always)]
    pub fn get_mut(&mut self, idx: ThreadIndex<'_, Runtime2DIndex>) -> Option<&mut T> {
        let width = self.row_width() as usize;
        let offset = idx.row() * width + idx.col();
        let element = self.span(idx.col() < width, offset, offset)?;
        // SAFETY: within one width, distinct rows and columns give distinct offsets.
        Some(unsafe { &mut *element })
    }
}
