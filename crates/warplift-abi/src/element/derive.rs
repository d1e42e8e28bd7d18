//! What the output of `#[derive(DeviceCopy)]` names.
//!
//! A type may derive `Pod` too, and then has `DeviceCopy` already. So the derive's impls are
//! conditional on a [`Probe`].

use core::marker::PhantomData;

use bytemuck::{AnyBitPattern, Pod};

use super::{Bits, Plain};

/// A type that derives `DeviceCopy` and is not `AnyBitPattern`, so that `bytemuck` has no impl for
/// its arrays. Safe code that implements it can at worst make an impl ambiguous.
pub trait Derived {}

/// Asks about a concrete type. Its own constants shadow those of [`Otherwise`] where they apply.
pub struct Probe<T>(PhantomData<T>);

#[allow(missing_docs)]
impl<T: Pod> Probe<T> {
    pub const IS_POD: bool = true;
}

#[allow(missing_docs)]
impl<T: AnyBitPattern> Probe<T> {
    pub const IS_ANY_BIT_PATTERN: bool = true;
}

/// The answers for every other type.
#[allow(missing_docs)]
pub trait Otherwise {
    const IS_POD: bool = false;
    const IS_ANY_BIT_PATTERN: bool = false;
}

impl<T> Otherwise for Probe<T> {}

/// Whether `bytemuck`'s impls cover a type.
pub struct Covered<const YES: bool>;

/// The marker of a derived impl. One that never applies must still differ from the one that does.
pub trait Marks {
    /// That marker.
    type Marker;
}

impl Marks for Covered<false> {
    type Marker = Plain;
}

impl Marks for Covered<true> {
    type Marker = Self;
}

/// The bits of a field that is spelt `PhantomData`, if it is one. `Pod` takes only `'static` ones.
pub const fn phantom<T: ?Sized>(_: PhantomData<PhantomData<T>>) -> Bits {
    Bits::PLAIN
}
