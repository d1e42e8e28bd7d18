//! What the macros' output and the runtime call. None of it is stable.

use core::any::TypeId;
use core::marker::PhantomData;

pub use warplift_abi::descriptor;
use warplift_abi::descriptor::{Magic, Registration};

/// The marker type of a kernel instance.
///
/// # Safety
/// The descriptor's entry must read its parameters as the descriptor lists them.
pub unsafe trait Kernel {
    /// What the compiler needs to know.
    const DESCRIPTOR: &'static descriptor::Kernel;
}

/// What asks the compiler for `K`, once it is in the bitcode.
pub const fn registration<K: Kernel + 'static>() -> Registration {
    Registration { magic: Magic::KERNEL, key: TypeId::of::<K>(), kernel: K::DESCRIPTOR }
}

/// The key by which the image lists `K`. A call of this is what makes a generic instance exist.
#[inline]
pub fn key<K: Kernel>() -> u128 {
    let marker: &dyn Keyed = &PhantomData::<K>;
    // SAFETY: only the lifetime changes, and `key` reads nothing: lifetimes are erased before a
    // `TypeId` is computed, so a closure that borrows has one all the same.
    let marker: &(dyn Keyed + 'static) = unsafe { core::mem::transmute(marker) };
    descriptor::key_bits(marker.key())
}

trait Keyed {
    fn key(&self) -> TypeId
    where
        Self: 'static;
}

impl<K: Kernel> Keyed for PhantomData<K> {
    #[inline]
    fn key(&self) -> TypeId
    where
        Self: 'static,
    {
        keep(const { &registration::<K>() });
        TypeId::of::<K>()
    }
}

/// Puts a constant in the unoptimised bitcode. The host's optimiser then drops the call, and with
/// it the host's copy of the kernel.
#[inline(never)]
fn keep<T>(_: &'static T) {}
