//! A borrow of a buffer as a plain value, which a closure can capture and a struct can hold.

use core::fmt;
use core::marker::PhantomData;
use core::ops::{Bound, Deref, RangeBounds};
use core::ptr::NonNull;

use warplift_abi::element::{For, Proof, bits_of};

use super::is_copy::is_copy;
use crate::on_device;

/// A shared borrow of a buffer's elements: a `Copy` value on the host, and a `&[T]` in a kernel.
///
/// `buffer.view()` makes one. It can be a kernel's parameter, or lie anywhere inside one, and the
/// launch treats its buffer as it does that of a `&[T]` parameter.
///
/// ```
/// use warplift_device::View;
///
/// #[derive(Clone, Copy)]
/// struct Graph<'a> {
///     starts: View<'a, u32>,
///     targets: View<'a, u32>,
/// }
///
/// impl Graph<'_> {
///     fn neighbours(&self, node: usize) -> &[u32] {
///         &self.targets[self.starts[node] as usize..self.starts[node + 1] as usize]
///     }
/// }
/// ```
///
/// A view can lie at any depth in a struct, an enum, a tuple, an array or a closure, but no buffer can hold
/// one. A closure must capture it with `move`. To write through such a value, use [`Cells`](crate::Cells),
/// or a view of atomics from `buffer.as_atomic().view()`.
///
/// It is as fast as a slice. Its bounds checks move out of loops, and if `T` is `Copy` it is read through the
/// read-only cache, even in generic code that has no such bound.
///
/// # What a launch does
/// A launch finds each view by its address, and treats its buffer as an input: it orders streams, a graph
/// keeps the buffer allocated, and a buffer on another device is an error. There can be any number of
/// views. With up to 32 buffers, a repeated launch allocates nothing and makes no system call for them.
///
/// An enum's unused payload can hold an old view. That is ignored if the compiler sees the kernel test the
/// tag, which it does not in an array that is indexed at run time. Otherwise the launch counts that buffer as
/// used too. This is safe, but the launch fails if the buffer is on another device or in `with_host`. An
/// `Option<View>` never has such a payload.
///
/// # Panics
/// Reading its elements on the host panics. Its own methods, but for
/// [`as_slice`](Self::as_slice), work on both sides.
#[repr(C)]
pub struct View<'a, T> {
    /// It dangles if there are no bytes, so that a launch never takes it for the next buffer's.
    start: NonNull<T>,
    len: usize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it is a `&[T]`.
unsafe impl<T: Sync> Send for View<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for View<'_, T> {}

impl<'a, T> View<'a, T> {
    #[doc(hidden)]
    pub const __LEN_OFFSET: usize = core::mem::offset_of!(Self, len);

    pub(crate) const EMPTY: Self = Self { start: NonNull::dangling(), len: 0, borrow: PhantomData };

    /// # Safety
    /// In a kernel, `start` and `len` must make a valid `&'a [T]` in global memory. Unless there are
    /// no bytes, the runtime must have exposed that memory, or launches will not order its uses.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn from_raw_parts(start: *const T, len: usize) -> Self {
        let dangles = !on_device() && (len == 0 || size_of::<T>() == 0);
        let start = if dangles { core::ptr::dangling_mut() } else { start.cast_mut() };
        // SAFETY: a slice's pointer is not null.
        Self { start: unsafe { NonNull::new_unchecked(start) }, len, borrow: PhantomData }
    }

    /// The number of elements.
    #[inline]
    pub const fn len(self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The device's address of the first element. If there are no bytes, it may dangle.
    #[inline(always)]
    pub fn as_ptr(self) -> *const T {
        if on_device() { self.marked::<false>() } else { self.start.as_ptr() }
    }

    /// The pointer, as the compiler knows a view's. A launch then looks for a buffer at that word,
    /// and does not refuse the stale bytes that the compiler can't tell from it.
    #[inline(always)]
    fn marked<const IS_READ_ONLY: bool>(self) -> *const T {
        // SAFETY: it is aligned and in global memory. It is called read-only just if `T` is `Copy`,
        // and nothing changes a borrowed value of such a type.
        let start = unsafe {
            op!("view", request(OpKind::View), (self.start.as_ptr().cast() => *const u8)
                [align_of::<T>(), IS_READ_ONLY] -> *const u8)
        };
        start.cast()
    }

    /// The elements, for as long as the buffer is borrowed.
    ///
    /// # Panics
    /// On the host.
    #[inline(always)]
    #[track_caller]
    pub fn as_slice(self) -> &'a [T] {
        assert!(
            on_device(),
            "a `View`'s elements are in device memory, and were read on the host: read them in a \
             kernel, or copy the buffer with `to_host_vec`"
        );
        let start = if is_copy::<T>() { self.marked::<true>() } else { self.marked::<false>() };
        // SAFETY: this is a kernel, so the constructor's promise holds.
        unsafe { &*core::ptr::slice_from_raw_parts(start, self.len) }
    }

    /// A view of some of the elements. A range that is not in this one is an error.
    #[inline]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self, ViewError> {
        let range = ViewError::check_range(range, self.len)?;
        // SAFETY: these elements are among ours.
        Ok(unsafe { Self::from_raw_parts(self.as_ptr().wrapping_add(range.start), range.len()) })
    }

    /// The same bytes as elements of another type, such as `bf16`s in 16-byte chunks. It is an
    /// error if they do not divide evenly, or are misaligned.
    #[inline]
    pub fn cast<U: Copy>(
        self: For<For<Self, T, impl Proof<T>>, U, impl Proof<U>>,
    ) -> Result<View<'a, U>, ViewError>
    where
        T: Copy,
    {
        const { bits_of::<T, _>().require_cast_to(bits_of::<U, _>()) };
        const { assert!(size_of::<U>() != 0, "a view can't be cast to a zero-sized type") };
        let (bytes, size, align) = (self.len * size_of::<T>(), size_of::<U>(), align_of::<U>());
        let excess = self.as_ptr().addr() % align;
        if !bytes.is_multiple_of(size) {
            return Err(ViewError::Uneven { bytes, size });
        } else if bytes != 0 && excess != 0 {
            return Err(ViewError::Misaligned { excess, align });
        }
        let start = if bytes == 0 { core::ptr::dangling() } else { self.as_ptr().cast() };
        // SAFETY: the bytes are the same and are aligned, any are valid, and neither type changes them.
        Ok(unsafe { View::from_raw_parts(start, bytes / size) })
    }
}

impl<T> Clone for View<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

/// A view of no elements.
impl<T> Default for View<'_, T> {
    #[inline]
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<T> Deref for View<'_, T> {
    type Target = [T];

    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T> AsRef<[T]> for View<'_, T> {
    #[inline(always)]
    #[track_caller]
    fn as_ref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<'a, T> IntoIterator for View<'a, T> {
    type Item = &'a T;
    type IntoIter = core::slice::Iter<'a, T>;

    #[inline(always)]
    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.as_slice().iter()
    }
}

impl<'a, T> IntoIterator for &View<'a, T> {
    type Item = &'a T;
    type IntoIter = core::slice::Iter<'a, T>;

    #[inline(always)]
    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.as_slice().iter()
    }
}

/// Shows the address and the length, and reads no element.
impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View").field("address", &self.as_ptr()).field("len", &self.len).finish()
    }
}

/// Why a [`View`] can't be sliced, cast or shaped.
///
/// ```
/// use warplift_device::{View, ViewError};
///
/// let error = View::<f32>::default().slice(..3).unwrap_err();
/// assert_eq!(error, ViewError::OutOfRange { start: 0, end: 3, len: 0 });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ViewError {
    /// The range `start..end` is not within `len` elements. A bound may be one past `usize::MAX`.
    OutOfRange { start: u128, end: u128, len: usize },
    /// The view's `bytes` are no multiple of the new element's `size`.
    Uneven { bytes: usize, size: usize },
    /// The view starts `excess` bytes after a multiple of the new element's alignment.
    Misaligned { excess: usize, align: usize },
    /// A shape that `needed` so many elements was given `len`.
    WrongLength { needed: usize, len: usize },
    /// A shape would span more than `isize::MAX` elements.
    TooLarge,
    /// The stride along `axis` would not step over what the smaller strides span.
    Overlapping { axis: usize },
    /// The range `start..end` is not within the `extent` of an `axis`.
    OutsideAxis { axis: usize, start: u128, end: u128, extent: usize },
    /// A step along an axis is 0.
    ZeroStep,
    /// A shape of `rank` axes has no `axis`.
    NoSuchAxis { axis: usize, rank: usize },
    /// An order of axes leaves out the one that is `missing`.
    NotAPermutation { missing: usize },
}

impl ViewError {
    /// The indices that a range names, if `len` elements have them all.
    #[doc(hidden)]
    #[inline]
    pub fn check_range(
        range: impl RangeBounds<usize>,
        len: usize,
    ) -> Result<core::ops::Range<usize>, Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => len as u128,
        };
        if start > end || end > len as u128 {
            return Err(Self::OutOfRange { start, end, len });
        }
        Ok(start as usize..end as usize)
    }
}

impl fmt::Display for ViewError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::OutOfRange { start, end, len } => {
                write!(f, "the range {start}..{end} is not in a buffer of {len} elements")
            }
            Self::Uneven { bytes, size } => {
                write!(f, "a view of {bytes} bytes does not divide into elements of {size} bytes")
            }
            Self::Misaligned { excess, align } => write!(
                f,
                "the elements must be aligned to {align} bytes, and the view starts {excess} bytes \
                 after such an address"
            ),
            Self::WrongLength { needed, len } => {
                write!(f, "the shape needs {needed} elements, and there are {len}")
            }
            Self::TooLarge => f.write_str("the shape spans more than `isize::MAX` elements"),
            Self::Overlapping { axis } => {
                write!(f, "the stride along axis {axis} is too small to keep the elements apart")
            }
            Self::OutsideAxis { axis, start, end, extent } => {
                write!(
                    f,
                    "the range {start}..{end} is not in axis {axis}, whose extent is {extent}"
                )
            }
            Self::ZeroStep => f.write_str("the step along an axis must be at least 1"),
            Self::NoSuchAxis { axis, rank } => {
                write!(f, "a shape of {rank} dimensions has no axis {axis}")
            }
            Self::NotAPermutation { missing } => {
                write!(f, "the new order of the axes leaves out axis {missing}")
            }
        }
    }
}

impl core::error::Error for ViewError {}
