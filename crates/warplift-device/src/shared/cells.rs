//! Shared memory that safe code can use: values go in and out by copy, and any bits are a value.
//!
//! To LLVM, a load that races or finds nothing written yields `undef`, and has no other effect.
//! Every result is frozen before it is given a type, which turns `undef` into some fixed bits.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;
use warplift_abi::element::AnyBytes;

use super::storage::{self, Storage};
use crate::sealed::Sealed;

/// `N` cells of shared memory, aligned to at least `ALIGN`, for a plain `static`.
///
/// Each block has its own. Reading a cell that nobody wrote, or without a barrier after another
/// thread's write, gives an arbitrary value, and nothing worse. So `T` must be a type for which
/// [any bytes are valid](AnyBytes): a number, a `Pod` type, or an array, a tuple or a derived struct
/// of those. The simulator fails a launch that uses a cell which nobody wrote.
///
/// ```no_run
/// use warplift_device::{SharedCells, thread};
///
/// fn from_neighbour(value: f32) -> f32 {
///     static TILE: SharedCells<f32, 256> = SharedCells::UNINIT;
///     let t = thread::threadIdx_x() as usize;
///     TILE.set(t, value);
///     thread::sync_threads();
///     TILE.get(t ^ 1)
/// }
/// ```
#[repr(transparent)]
pub struct SharedCells<T, const N: usize, const ALIGN: usize = 0>(Storage<[T; N], ALIGN>);

// SAFETY: no method lends a reference to a cell or is harmed by a race, and all panic on the host.
unsafe impl<T: Copy, const N: usize, const ALIGN: usize> Sync for SharedCells<T, N, ALIGN> {}

impl<T: Copy, const N: usize, const ALIGN: usize> SharedCells<T, N, ALIGN> {
    /// The initialiser of a static, or of a field of one whose other fields are shared too.
    #[allow(clippy::declare_interior_mutable_const)]
    pub const UNINIT: Self = Self(Storage::UNINIT);

    /// `N`.
    #[inline(always)]
    pub const fn len(&self) -> usize {
        N
    }

    /// The address of the first cell.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut T {
        core::ptr::from_ref(self).cast_mut().cast()
    }
}

/// Cells as in [`SharedCells`], over the shared memory whose size the launch chooses.
///
/// A block has one such region, so each [`new`](Self::new) views the same bytes. Use
/// [`split_at`](Self::split_at) to share them out.
#[derive(Clone, Copy)]
pub struct DynamicSharedCells<T> {
    /// Bytes from the start of the region. A pointer would hide from the optimiser which memory
    /// this is, once the view is passed to a function or kept in a struct.
    offset: usize,
    len: usize,
    cells: PhantomData<*mut T>,
}

impl<T: Copy> DynamicSharedCells<T> {
    /// As many cells as fit in the launch's `shared_mem_bytes`.
    #[inline(always)]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self::over(0, super::dynamic_smem_size() as usize)
    }

    #[inline(always)]
    fn over(offset: usize, bytes: usize) -> Self {
        const { assert!(size_of::<T>() != 0, "shared cells cannot have a size of zero") };
        Self { offset, len: bytes / size_of::<T>(), cells: PhantomData }
    }

    /// The first `mid` cells, and as many cells of `U` as fit, aligned, in the rest.
    ///
    /// # Panics
    /// If there are fewer than `mid` cells.
    #[inline(always)]
    #[track_caller]
    pub fn split_at<U: Copy>(self, mid: usize) -> (Self, DynamicSharedCells<U>) {
        assert!(mid <= self.len, "dynamic shared memory is too small for this split");
        let end = self.offset + self.len * size_of::<T>();
        let rest = (self.offset + mid * size_of::<T>()).next_multiple_of(align_of::<U>());
        (Self { len: mid, ..self }, DynamicSharedCells::over(rest, end.saturating_sub(rest)))
    }

    /// How many cells there are.
    #[inline(always)]
    pub const fn len(&self) -> usize {
        self.len
    }

    /// The address of the first cell.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        storage::dynamic_start::<T, 16>().wrapping_add(self.offset).cast()
    }
}

/// Gives whatever bits of `value` are undefined some fixed value.
#[inline(always)]
fn freeze<T: AnyBytes<How>, How>(mut value: MaybeUninit<T>) -> T {
    let () = T::CHECK;
    let bytes = value.as_mut_ptr().cast::<u8>();
    // SAFETY: the operation covers exactly `value`, after which it has bits, and any will do.
    unsafe {
        op!("freeze", request(OpKind::Freeze),
            (bytes => *mut u8) [size_of::<T>(), align_of::<T>()] -> ());
        value.assume_init()
    }
}

/// Declares the atomic updates, from one table, for the trait, its integers and both kinds of cells.
macro_rules! atomics {
    ($($name:ident($($arg:ident),*) $doc:literal;)*) => {
        /// An integer that shared cells can update atomically. This trait is sealed.
        pub trait SharedInteger: Pod + Sealed {
            $(
                #[doc(hidden)]
                unsafe fn $name(cell: *mut Self, $($arg: Self),*) -> Self;
            )*
        }

        macro_rules! integer {
            ($ty:ty, $atomic:ty) => {
                impl Sealed for $ty {}
                impl SharedInteger for $ty {$(
                    #[inline(always)]
                    unsafe fn $name(cell: *mut Self, $($arg: Self),*) -> Self {
                        // SAFETY: the caller passes a cell, which is aligned to its size.
                        atomics!(@call unsafe { <$atomic>::from_ptr(cell) }, $name, $($arg),*)
                    }
                )*}
            };
        }

        macro_rules! atomic_methods {
            () => {$(
                #[doc = concat!("Atomically ", $doc, ", and gives what the cell held before.")]
                ///
                /// It orders no other access: a barrier does that. Panics if there is no cell `index`.
                #[inline(always)]
                #[track_caller]
                pub fn $name(&self, index: usize, $($arg: T),*) -> T
                where
                    T: SharedInteger,
                {
                    // SAFETY: `cell` checks the index.
                    freeze(MaybeUninit::new(unsafe { T::$name(self.cell(index), $($arg),*) }))
                }
            )*};
        }
    };
    (@call $cell:expr, compare_and_swap, $current:ident, $new:ident) => {
        match $cell.compare_exchange($current, $new, Relaxed, Relaxed) {
            Ok(before) | Err(before) => before,
        }
    };
    (@call $cell:expr, $name:ident, $value:ident) => { $cell.$name($value, Relaxed) };
}

atomics! {
    fetch_add(value) "adds `value` to a cell, wrapping";
    fetch_sub(value) "subtracts `value` from a cell, wrapping";
    fetch_min(value) "lowers a cell to `value`";
    fetch_max(value) "raises a cell to `value`";
    fetch_and(value) "clears the bits of a cell that `value` lacks";
    fetch_or(value) "sets the bits of `value` in a cell";
    fetch_xor(value) "flips the bits of `value` in a cell";
    swap(value) "stores `value` in a cell";
    compare_and_swap(current, new) "stores `new` in a cell if it holds `current`";
}

integer!(u32, AtomicU32);
integer!(i32, AtomicI32);
integer!(u64, AtomicU64);
integer!(i64, AtomicI64);

macro_rules! cell_methods {
    () => {
        /// Whether there are no cells.
        #[inline(always)]
        pub const fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// The value of cell `index`. Panics if there is no such cell.
        #[inline(always)]
        #[track_caller]
        pub fn get<How>(&self, index: usize) -> T
        where
            T: AnyBytes<How>,
        {
            // SAFETY: `cell` checks the index, and a `MaybeUninit` may hold anything.
            freeze(unsafe { self.cell(index).cast::<MaybeUninit<T>>().read() })
        }

        /// Stores `value` in cell `index`. Panics if there is no such cell.
        #[inline(always)]
        #[track_caller]
        pub fn set<How>(&self, index: usize, value: T)
        where
            T: AnyBytes<How>,
        {
            let () = T::CHECK;
            // SAFETY: `cell` checks the index, and no reference to a cell exists.
            unsafe { self.cell(index).write(value) }
        }

        #[inline(always)]
        #[track_caller]
        fn cell(&self, index: usize) -> *mut T {
            // SAFETY: there are `len` cells.
            unsafe { storage::element(self.as_ptr(), self.len(), index) }
        }

        atomic_methods!();
    };
}

impl<T: Copy, const N: usize, const ALIGN: usize> SharedCells<T, N, ALIGN> {
    cell_methods!();
}

impl<T: Copy> DynamicSharedCells<T> {
    cell_methods!();
}
