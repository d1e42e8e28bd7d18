//! Values that the host sets and kernels read through the constant cache.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering};

/// A type that can live in [`ConstantMemory`]. Under `#[constant]`, every `DeviceCopy` type can too.
///
/// # Safety
/// Zero bytes must be a valid value of the type.
pub unsafe trait ConstantMemoryValue: Copy {}

macro_rules! values {
    ($([$($generics:tt)*] $ty:ty),* $(,)?) => {$(
        // SAFETY: zero is a valid number, `bool` or thin pointer, and these add only padding.
        unsafe impl<$($generics)*> ConstantMemoryValue for $ty {}
    )*};
    (plain $($ty:ty)*) => { values!($([] $ty),*); };
    (tuples) => {};
    (tuples $first:ident $($rest:ident)*) => {
        values!([$first: ConstantMemoryValue, $($rest: ConstantMemoryValue),*] ($first, $($rest),*));
        values!(tuples $($rest)*);
    };
}

values!(plain bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);
values!([] (), [T] *const T, [T] *mut T, [T: ConstantMemoryValue, const N: usize] [T; N]);
values!(tuples A B C D E F G H);

/// The type of a `#[constant]` static. It is fastest when a warp's lanes read the same address.
///
/// A setter changes the copy of its own context. The host reads the value that any setter last gave.
#[repr(transparent)]
pub struct ConstantMemory<T: Copy>(UnsafeCell<T>);

// SAFETY: no method writes. The cell only keeps rustc from folding in the initial value.
unsafe impl<T: Copy + Send> Sync for ConstantMemory<T> {}

impl<T: ConstantMemoryValue> ConstantMemory<T> {
    /// Zero until the host sets it.
    #[allow(clippy::declare_interior_mutable_const)]
    // SAFETY: `ConstantMemoryValue` promises that zero is valid.
    pub const UNINIT: Self = Self::new(unsafe { core::mem::zeroed() });
}

impl<T: Copy> ConstantMemory<T> {
    /// `value` until the host sets it.
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// Copies the value.
    #[inline(always)]
    pub fn get(&self) -> T {
        let mut room = MaybeUninit::<T>::uninit();
        // SAFETY: `room` has the value's size, and the address is that of a `T`.
        unsafe { *locate(self.0.get().cast(), size_of::<T>(), room.as_mut_ptr().cast()).cast() }
    }

    /// Borrows the value, so that one element of a table can be read without copying the rest.
    /// On the host, the reference keeps that value if the constant is set later.
    #[inline(always)]
    pub fn get_ref(&self) -> &T {
        // SAFETY: the address is that of a `T`, which neither a kernel nor a setter writes.
        unsafe { &*locate(self.0.get().cast(), size_of::<T>(), null_mut()).cast() }
    }

    /// The address of the host's static. From now on the host reads every constant through `locator`.
    ///
    /// # Safety
    /// `locator` must give the address of a valid value of each, which stays so unless it is `room`.
    #[doc(hidden)]
    pub unsafe fn __redirect(&self, locator: Locator) -> *const T {
        LOCATOR.store(locator as *mut (), Ordering::Release);
        self.0.get()
    }
}

/// Gives the address of a constant's present value, which it may first copy to `room` unless that is null.
type Locator = unsafe fn(storage: *const u8, size: usize, room: *mut u8) -> *const u8;

/// The runtime's, once a setter has run.
static LOCATOR: AtomicPtr<()> = AtomicPtr::new(null_mut());

/// # Safety
/// `room` must be null, or writable for `size` bytes.
#[inline(never)]
unsafe fn locate(storage: *const u8, size: usize, room: *mut u8) -> *const u8 {
    // SAFETY: the pointer is null or a `Locator`, and the rest is the caller's promise.
    unsafe {
        let locator: Option<Locator> = core::mem::transmute(LOCATOR.load(Ordering::Acquire));
        locator.map_or(storage, |locator| locator(storage, size, room))
    }
}

#[inline(always)]
fn in_place(storage: *const u8, _: usize, _: *mut u8) -> *const u8 {
    storage
}

substitute! {
    fn locate => in_place;
}
