//! What `#[device]` expands to, where a function crosses between Rust and CUDA C++.

use core::marker::PhantomData;

pub use warplift_abi::linking::{Associated, Export, Import, Type};

/// Stands for a call of `import`. On the host it panics.
///
/// # Safety
/// `values` must point to a pointer to a value of each of the import's types, and the function's
/// own conditions must hold.
#[inline(never)]
#[unsafe(export_name = "__warplift_v1_call")]
pub unsafe extern "C-unwind" fn call(import: &'static Import, _values: *const *mut u8) {
    panic!("`{}` exists only on the device, and was called on the host", import.name.get())
}

/// Moves an export's argument out of its place.
///
/// # Safety
/// The pointer at `index` must be to a `T` that is not used again.
#[inline(always)]
pub unsafe fn take<T>(values: *const *mut u8, index: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { values.add(index).read().cast::<T>().read() }
}

/// Puts an export's result in its place.
///
/// # Safety
/// The first pointer must be to room for a `T`.
#[inline(always)]
pub unsafe fn give<T>(values: *const *mut u8, result: T) {
    // SAFETY: the caller's promise.
    unsafe { values.read().cast::<T>().write(result) }
}

/// An argument for a call that is only there to have its types inferred.
pub fn any<T>(_: PhantomData<T>) -> T {
    unreachable!()
}

/// The type that was inferred for an argument.
pub const fn param<T>(_: PhantomData<T>) -> Type {
    Type::of::<T>()
}

/// The type that a call gives.
pub const fn result<T>(_: &impl FnOnce() -> T) -> Type {
    Type::of::<T>()
}
