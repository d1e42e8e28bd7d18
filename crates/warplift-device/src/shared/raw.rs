//! Shared memory as references and pointers, for code that answers for its own races.

use core::marker::PhantomData;
use core::ops::{Index, IndexMut};

use super::storage::{self, Storage};

/// `N` elements of shared memory, aligned to at least `ALIGN`, for a `static mut`.
///
/// Each block has its own, which starts uninitialised. The array's address is its first element's.
/// Indexing checks bounds, and panics on the host. The caller of the `unsafe` block that names the
/// static answers for writing an element before reading it, and for the barriers between threads.
///
/// ```no_run
/// use warplift_device::{SharedArray, thread};
///
/// fn from_neighbour(value: f32) -> f32 {
///     static mut TILE: SharedArray<f32, 256> = SharedArray::UNINIT;
///     let t = thread::threadIdx_x() as usize;
///     // SAFETY: each of 256 threads writes its own element, and a barrier precedes the reads.
///     unsafe {
///         TILE[t] = value;
///         thread::sync_threads();
///         TILE[t ^ 1]
///     }
/// }
/// ```
#[repr(transparent)]
pub struct SharedArray<T, const N: usize, const ALIGN: usize = 0>(Storage<[T; N], ALIGN>);

impl<T, const N: usize, const ALIGN: usize> SharedArray<T, N, ALIGN> {
    /// The initialiser of a static, or of a field of one whose other fields are shared too.
    #[allow(clippy::declare_interior_mutable_const)]
    pub const UNINIT: Self = Self(Storage::UNINIT);

    /// `N`.
    #[inline(always)]
    pub const fn len() -> usize {
        N
    }

    /// Whether `N` is 0.
    #[inline(always)]
    pub const fn is_empty() -> bool {
        N == 0
    }

    /// `ALIGN`.
    #[inline(always)]
    pub const fn alignment() -> usize {
        ALIGN
    }

    /// The address of the first element.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *const T {
        core::ptr::from_ref(self).cast()
    }

    /// The address of the first element.
    #[inline(always)]
    pub const fn as_mut_ptr(&mut self) -> *mut T {
        core::ptr::from_mut(self).cast()
    }

    /// The address of the first element, without making a reference that other threads alias.
    ///
    /// # Safety
    /// `shared` must point to a `SharedArray` in a static.
    #[inline(always)]
    pub const unsafe fn as_raw_mut_ptr(shared: *mut Self) -> *mut T {
        shared.cast()
    }
}

impl<T, const N: usize, const ALIGN: usize> Index<usize> for SharedArray<T, N, ALIGN> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        // SAFETY: in a kernel the array is in a static, which only `unsafe` code can reach, since
        // it is not `Sync`. That code answers for the element's being written and not raced.
        unsafe { &*storage::element(self.as_ptr().cast_mut(), N, index) }
    }
}

impl<T, const N: usize, const ALIGN: usize> IndexMut<usize> for SharedArray<T, N, ALIGN> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        // SAFETY: as for `index`.
        unsafe { &mut *storage::element(self.as_mut_ptr(), N, index) }
    }
}

/// The shared memory whose size the launch chooses, aligned for a `T` and to `ALIGN`.
///
/// A block has one such region, so every use of this type, with any `T`, starts at one address.
#[derive(Clone, Copy)]
pub struct DynamicSharedArray<T, const ALIGN: usize = 16>(PhantomData<*mut T>);

impl<T, const ALIGN: usize> DynamicSharedArray<T, ALIGN> {
    /// `ALIGN`.
    #[inline(always)]
    pub const fn alignment() -> usize {
        ALIGN
    }

    /// The start of the region.
    #[inline(always)]
    pub fn get() -> *mut T {
        Self::get_raw().cast()
    }

    /// The start of the region, as bytes.
    #[inline(always)]
    pub fn get_raw() -> *mut u8 {
        storage::dynamic_start::<T, ALIGN>()
    }

    /// The address `byte_offset` bytes into the region.
    #[inline(always)]
    pub fn offset(byte_offset: usize) -> *mut T {
        Self::get_raw().wrapping_add(byte_offset).cast()
    }
}

/// The offset of `ptr` within shared memory, which is how some instructions take an address.
///
/// # Safety
/// `ptr` must point into this block's shared memory.
#[inline(always)]
pub unsafe fn cvta_generic_to_shared_offset(ptr: *const u8) -> u64 {
    crate::nvidia::shared_offset(ptr)
}
