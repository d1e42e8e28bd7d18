//! Values that the host sets and kernels read through the constant cache.

use core::cell::UnsafeCell;

/// A type that can live in [`ConstantMemory`].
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
/// The host's setters change the device's copy. Read on the host, it keeps its initial value.
#[repr(transparent)]
pub struct ConstantMemory<T: ConstantMemoryValue>(UnsafeCell<T>);

// SAFETY: no method writes. The cell only keeps rustc from folding in the initial value.
unsafe impl<T: ConstantMemoryValue + Send> Sync for ConstantMemory<T> {}

impl<T: ConstantMemoryValue> ConstantMemory<T> {
    /// Zero until the host sets it.
    #[allow(clippy::declare_interior_mutable_const)]
    // SAFETY: `ConstantMemoryValue` promises that zero is valid.
    pub const UNINIT: Self = Self::new(unsafe { core::mem::zeroed() });

    /// `value` until the host sets it.
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// Copies the value.
    #[inline(always)]
    pub fn get(&self) -> T {
        *self.get_ref()
    }

    /// Borrows the value, so that one element of a table can be read without copying the rest.
    #[inline(always)]
    pub fn get_ref(&self) -> &T {
        // SAFETY: no kernel can write to constant memory.
        unsafe { &*self.0.get() }
    }
}
