//! cuda-oxide's trait for a buffer's elements.
//!
//! Warplift's own covers every `Pod` type. Rust then lets it cover no array of a type that implements
//! it by hand, and no `Pod` type implement it, and cuda-oxide's programs do both.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::num::Wrapping;
use std::sync::atomic::*;

use warplift::atomic::*;
use warplift::cusimd::{CuSimd, SimdElement};
use warplift::vector::*;
use warplift_abi::element::BufferElement;

/// A type whose values are plain bytes. Derive it for a struct or a union of such types.
///
/// # Safety
/// Any bytes, all zeros included, must be a valid value.
pub unsafe trait DeviceCopy: Copy {}

/// A type that a buffer can be cast to: a [`DeviceCopy`] type, or an atomic that every block may use.
///
/// # Safety
/// Any bytes must be a valid value. Whatever changes it through a shared reference must be atomic.
pub unsafe trait CastElement {}

// SAFETY: any bytes are valid, and a `Copy` type has no interior mutability.
unsafe impl<T: DeviceCopy> CastElement for T {}

macro_rules! implement {
    ($name:ident: where $([$($generics:tt)*] $ty:ty;)*) => {$(
        // SAFETY: any bytes are valid in it if they are in its parts, and only an atomic has a cell.
        unsafe impl<$($generics)*> $name for $ty {}
    )*};
    ($name:ident: $($ty:ty),*) => { implement! { $name: where $([] $ty;)* } };
    (tuples) => {};
    (tuples $first:ident $($rest:ident)*) => {
        implement! { DeviceCopy: where [$first: DeviceCopy, $($rest: DeviceCopy),*] ($first, $($rest),*); }
        implement!(tuples $($rest)*);
    };
}

implement!(DeviceCopy: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
implement!(DeviceCopy: (), f32, f64, half::f16, half::bf16);
implement!(DeviceCopy: F32x2, F32x4, F64x2, U32x2, U32x4, U16x4, U16x8);
implement! {
    DeviceCopy: where
    [T: DeviceCopy, const N: usize] [T; N];
    [T: DeviceCopy + SimdElement, const N: usize] CuSimd<T, N>;
    [T: DeviceCopy] MaybeUninit<T>;
    [T: DeviceCopy] Wrapping<T>;
    [T: ?Sized] PhantomData<T>;
    [T: ?Sized] *const T;
    [T: ?Sized] *mut T;
}
implement!(tuples A B C D E F G H);
implement!(CastElement: AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize);
implement!(CastElement: AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize);
implement!(CastElement: DeviceAtomicU32, DeviceAtomicI32, DeviceAtomicU64, DeviceAtomicI64);
implement!(CastElement: SystemAtomicU32, SystemAtomicI32, SystemAtomicU64, SystemAtomicI64);
implement!(CastElement: DeviceAtomicF32, DeviceAtomicF64, SystemAtomicF32, SystemAtomicF64);

/// A `T`, as an element of Warplift's own buffers.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Element<T>(T);

// SAFETY: any bytes are valid.
unsafe impl<T: DeviceCopy> warplift::DeviceCopy for Element<T> {}

/// A `T`, as either end of a cast.
#[repr(transparent)]
pub(crate) struct Cast<T>(T);

// SAFETY: any bytes are valid, and it is changed only by atomics.
unsafe impl<T: CastElement> BufferElement for Cast<T> {}

pub(crate) fn elements<T>(values: &[T]) -> &[Element<T>] {
    // SAFETY: an `Element<T>` is laid out as a `T`.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), values.len()) }
}
