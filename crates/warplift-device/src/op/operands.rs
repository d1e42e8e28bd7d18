//! The types that operations take and give, and how a descriptor says where they lie.

use core::mem::{MaybeUninit, offset_of};

use warplift_abi::descriptor::{List, Text};
use warplift_abi::op::{Op, OpKind, Operand, Scalar};

use crate::cusimd::{CuSimd, SimdElement};

/// A type that an operation can take or give.
pub trait Register {
    /// The type of its parts.
    const SCALAR: Scalar;
    /// How many parts it has.
    const COUNT: u32 = 1;
}

macro_rules! registers {
    ($($scalar:ident: $($ty:ty),*;)*) => {
        $($(impl Register for $ty { const SCALAR: Scalar = Scalar::$scalar; })*)*
    };
}

registers! {
    Bool: bool;
    I16: u16, i16;
    I32: u32, i32;
    I64: u64, i64, usize, isize;
    F32: f32;
    F64: f64;
    Known: Known;
    SharedPointer: InShared;
    SourcePointer: Source;
}

impl<T> Register for *const T {
    const SCALAR: Scalar = Scalar::Pointer;
}

impl<T> Register for *mut T {
    const SCALAR: Scalar = Scalar::Pointer;
}

impl Register for () {
    const SCALAR: Scalar = Scalar::I32;
    const COUNT: u32 = 0;
}

impl<T: Register, const N: usize> Register for [T; N] {
    const SCALAR: Scalar = T::SCALAR;
    const COUNT: u32 = T::COUNT * N as u32;
}

impl<T: Register + SimdElement, const N: usize> Register for CuSimd<T, N> {
    const SCALAR: Scalar = T::SCALAR;
    const COUNT: u32 = N as u32;
}

/// An operand that is written into the instruction. The build fails unless it is a constant once
/// everything has been inlined.
#[repr(transparent)]
pub struct Known(pub i64);

/// A [`Known`] operand that has `COUNT` values.
#[repr(transparent)]
pub struct Below<const COUNT: u32>(Known);

impl<const COUNT: u32> Register for Below<COUNT> {
    const SCALAR: Scalar = Scalar::Known;
}

impl<const COUNT: u32> From<u32> for Below<COUNT> {
    #[inline(always)]
    fn from(value: u32) -> Self {
        assert!(value < COUNT, "the instruction does not have that selector");
        Self(Known(value.into()))
    }
}

impl From<u64> for Known {
    #[inline(always)]
    fn from(value: u64) -> Self {
        Self(value as i64)
    }
}

/// A pointer that an instruction takes as a 32-bit address in shared memory.
#[repr(transparent)]
pub struct InShared(*const ());

/// A pointer that an instruction only reads through.
#[repr(transparent)]
pub struct Source(*const ());

macro_rules! pointers {
    ($($pointer:ty => $form:ty),*) => {$(
        impl<T> From<$pointer> for $form {
            #[inline(always)]
            fn from(pointer: $pointer) -> Self {
                Self(pointer as *const ())
            }
        }
    )*};
}

pointers!(*const T => InShared, *mut T => InShared, *const T => Source);

/// A tuple of an operation's result and then its arguments.
pub trait Operands {
    const OUTPUTS: &[Operand];
    const INPUTS: &[Operand];
}

const fn at<T: Register>(offset: usize) -> Operand {
    Operand { ty: T::SCALAR, count: T::COUNT, offset: offset as u32 }
}

macro_rules! tuples {
    ([$($index:tt $ty:ident)*] $($next:tt $next_ty:ident $($rest:tt)*)?) => {
        impl<O: Register, $($ty: Register),*> Operands for (MaybeUninit<O>, $($ty,)*) {
            const OUTPUTS: &[Operand] = &[at::<O>(offset_of!(Self, 0))];
            const INPUTS: &[Operand] = &[$(at::<$ty>(offset_of!(Self, $index))),*];
        }
        tuples!(@then [$($index $ty)*] $($next $next_ty $($rest)*)?);
    };
    (@then $all:tt) => {};
    (@then [$($done:tt)*] $next:tt $ty:ident $($rest:tt)*) => {
        tuples!([$($done)* $next $ty] $($rest)*);
    };
}

tuples!([] 1 A 2 B 3 C 4 D 5 E 6 F 7 G 8 H 9 I);

/// Completes a row with its name, and the operands of the tuple `T`.
pub const fn over<T: Operands>(op: Op, name: &'static str, immediates: &'static [i64]) -> Op {
    let outputs =
        if matches!(op.kind, OpKind::InPlace) { op.outputs } else { List::new(T::OUTPUTS) };
    let inputs = List::new(T::INPUTS);
    Op { name: Text::new(name), outputs, inputs, immediates: List::new(immediates), ..op }
}

/// Makes the result of `op` the `T` that its first argument points at.
pub const fn in_place<T: Register>(op: Op) -> Op {
    Op { kind: OpKind::InPlace, outputs: List::new(const { &[at::<T>(0)] }), ..op }
}
