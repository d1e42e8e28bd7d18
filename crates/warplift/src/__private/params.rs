//! The parameter ABI: how each type of kernel parameter is listed for the compiler and read back.
//!
//! `Probe::<P>::PASSING` is an inherent constant for the types that are passed specially, and
//! otherwise comes from [`Fallback`]. So the type decides, whatever it is called. A type parameter
//! always falls back, which is as the host sees it too.

use core::marker::PhantomData;

use warplift_device::__private::descriptor::{Param, ParamKind, Partition, Text};
use warplift_device::__private::linking::Type;
use warplift_device::__private::{FlatSpace, InDomain, SpaceData};
use warplift_device::{DisjointSlice, Outputs, SpaceLayout, Uniform};

/// Passed as its own bytes.
pub const VALUE: u8 = 0;
/// A `Uniform<T>`, for which the host passes a `T`.
pub const UNIFORM: u8 = 1;
/// A `&[T]`.
pub const SLICE: u8 = 2;
/// A `&mut [T]`.
pub const SLICE_MUT: u8 = 3;
/// A `DisjointSlice`.
pub const DISJOINT: u8 = 4;

/// Answers questions about the parameter type `P`.
pub struct Probe<P>(PhantomData<P>);

/// A parameter of type `P`, which is passed in the way that `CLASS` names.
pub struct By<P, const CLASS: u8>(PhantomData<fn(P) -> P>);

/// A probe's answers for the types that have none of their own.
pub trait Fallback<P> {
    /// How `P` is passed.
    const PASSING: By<P, VALUE> = By(PhantomData);
    /// What the compiler may know of `P`, or of its pointer if it is a slice.
    const KIND: ParamKind = ParamKind::Bytes;
    /// Whether `P` is `Send`.
    const IS_SEND: bool = false;
    /// Whether `P` is a value that can go to every thread of a launch.
    const CROSSES: bool = false;
    /// Whether `P` is `Sync`.
    const IS_SYNC: bool = false;
    /// Compiles if a launch with this many axes suits `P`.
    #[inline(always)]
    fn suits<const DOMAIN: u8>() {}
}

impl<P> Fallback<P> for Probe<P> {}

macro_rules! answers {
    ($($name:ident: $answer:ty = $value:expr => $([$($generics:tt)*] $ty:ty),*;)*) => {$($(
        impl<$($generics)*> Probe<$ty> {
            #[allow(missing_docs)]
            pub const $name: $answer = $value;
        }
    )*)*};
}

answers! {
    PASSING: By<Uniform<T>, UNIFORM> = By(PhantomData) => [T] Uniform<T>;
    PASSING: By<&'a [T], SLICE> = By(PhantomData) => ['a, T] &'a [T];
    PASSING: By<&'a mut [T], SLICE_MUT> = By(PhantomData) => ['a, T] &'a mut [T];
    PASSING: By<DisjointSlice<'a, T, S>, DISJOINT> = By(PhantomData)
        => ['a, T, S: SpaceLayout] DisjointSlice<'a, T, S>;
    // No type with interior mutability is `Copy`.
    KIND: ParamKind = ParamKind::Input => [T: Copy] &[T];
    KIND: ParamKind = ParamKind::Pointer => [T] *const T, [T] *mut T;
    IS_SEND: bool = true => [P: Send] P;
    CROSSES: bool = true => [P: Outputs<Sent: Send>] P;
    IS_SYNC: bool = true => [P: Sync] P;
}

macro_rules! scalars {
    ($($kind:ident: $($ty:ty),*;)*) => {
        answers! { $(KIND: ParamKind = ParamKind::$kind => $([] $ty, [] Uniform<$ty>),*;)* }
    };
}

scalars! {
    Integer: u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, bool, char;
    Float: f32, f64;
}

impl<T, S: FlatSpace> Probe<DisjointSlice<'_, T, S>> {
    /// See [`Fallback::suits`].
    #[inline(always)]
    pub fn suits<const DOMAIN: u8>()
    where
        S: InDomain<DOMAIN>,
    {
    }
}

/// The launch parameters that one Rust parameter makes.
type Parts = [Option<Param>; 3];

/// The launch parameters of a kernel with `N` Rust parameters.
pub struct Params<const N: usize> {
    room: [[Param; 3]; N],
    len: usize,
}

impl<const N: usize> Params<N> {
    /// Strings the parts together.
    pub const fn new(parts: &[Parts]) -> Self {
        let mut params = Self { room: [[part::<()>("", ParamKind::Bytes); 3]; N], len: 0 };
        let mut parts = parts.as_flattened();
        while let [first, rest @ ..] = parts {
            if let Some(part) = *first {
                params.room.as_flattened_mut()[params.len] = part;
                params.len += 1;
            }
            parts = rest;
        }
        params
    }

    /// The launch parameters, in order.
    pub const fn get(&self) -> &[Param] {
        self.room.as_flattened().split_at(self.len).0
    }
}

const fn part<T>(name: &'static str, kind: ParamKind) -> Param {
    assert!(size_of::<T>() <= u32::MAX as usize, "a kernel's parameter is too large");
    Param {
        kind,
        size: size_of::<T>() as u32,
        align: align_of::<T>() as u32,
        element_align: 1,
        exclusive: false,
        ty: Type::of::<T>(),
        name: Text::new(name),
        partition: Partition::NONE,
    }
}

/// A pointer and a length, and then a row width if `Width` has a size.
const fn slice<T, Width>(
    name: &'static str,
    kind: ParamKind,
    exclusive: bool,
    partition: Partition,
) -> Parts {
    let kind = if matches!(kind, ParamKind::Input) { kind } else { ParamKind::Slice };
    let passes_width = size_of::<Width>() != 0;
    let pointer = Param {
        element_align: align_of::<T>() as u32,
        exclusive,
        ty: Type::of::<T>(),
        partition: Partition { passes_width, ..partition },
        ..part::<usize>(name, kind)
    };
    let width = if passes_width { Some(part::<Width>(name, ParamKind::Integer)) } else { None };
    [Some(pointer), Some(part::<usize>(name, ParamKind::Integer)), width]
}

/// The parts of a parameter whose elements `unsafe` code divides among the threads, in a launch of any shape.
pub const fn unpartitioned(mut parts: Parts) -> Parts {
    if let Some(first) = &mut parts[0] {
        first.partition = Partition::NONE;
    }
    parts
}

/// Points to the pointer to the next launch parameter.
type Cursor = *const *const u8;

/// # Safety
/// The next launch parameter must be a `T`.
#[inline(always)]
unsafe fn next<T>(cursor: &mut Cursor) -> T {
    // SAFETY: an entry is given one pointer for each parameter that its descriptor lists. That of
    // a zero-sized one may be anything.
    unsafe {
        let bytes = cursor.read().cast::<T>();
        *cursor = cursor.add(1);
        if const { size_of::<T>() == 0 } { core::ptr::dangling::<T>().read() } else { bytes.read() }
    }
}

impl<P, const CLASS: u8> By<P, CLASS> {
    /// `CLASS`.
    pub const fn class(self) -> u8 {
        CLASS
    }
}

macro_rules! passing {
    ($(
        [$($generics:tt)*] $ty:ty, $class:ident:
        |$name:ident, $kind:ident| $parts:expr, |$cursor:ident| $read:expr;
    )*) => {$(
        impl<$($generics)*> By<$ty, $class> {
            /// The launch parameters, given the probe's `KIND`.
            pub const fn describe(self, $name: &'static str, $kind: ParamKind) -> Parts {
                $parts
            }

            /// Rebuilds the argument.
            ///
            /// # Safety
            /// The next launch parameters must be those that `describe` lists, and be valid.
            #[inline(always)]
            pub unsafe fn read(self, $cursor: &mut Cursor) -> $ty {
                // SAFETY: the caller's promise.
                unsafe { $read }
            }
        }
    )*};
}

passing! {
    [P] P, VALUE: |name, kind| [Some(part::<P>(name, kind)), None, None], |at| next(at);
    [T] Uniform<T>, UNIFORM:
        |name, kind| [Some(part::<T>(name, kind)), None, None],
        |at| Uniform::new_unchecked(next(at));
    ['a, T] &'a [T], SLICE:
        |name, kind| slice::<T, ()>(name, kind, false, Partition::NONE),
        |at| &*core::ptr::slice_from_raw_parts(next(at), next(at));
    ['a, T] &'a mut [T], SLICE_MUT:
        |name, kind| slice::<T, ()>(name, kind, true, Partition::NONE),
        |at| &mut *core::ptr::slice_from_raw_parts_mut(next(at), next(at));
    ['a, T, S: SpaceLayout] DisjointSlice<'a, T, S>, DISJOINT:
        |name, kind| match S::Data::IS_ONE_PARAMETER {
            true => [Some(part::<DisjointSlice<'a, T, S>>(name, kind)), None, None],
            false => slice::<T, S::Data>(name, kind, true, S::PARTITION),
        },
        |at| if const { S::Data::IS_ONE_PARAMETER } {
            next(at)
        } else {
            let (start, len) = (next(at), next(at));
            let has_width = const { size_of::<S::Data>() != 0 };
            let width = if has_width { next(at) } else { S::EMPTY };
            DisjointSlice::from_raw_parts_with_space(start, len, width)
        };
}
