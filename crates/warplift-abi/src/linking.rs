//! The descriptors of functions that cross between Rust and another language on the device.
//!
//! The host's C calling convention is not the device's. So values cross as a kernel's parameters
//! do, by an array of pointers, and the compiler makes the real call.

use crate::descriptor::{Address, List, Magic, Text};

/// The symbol of `fn(import: &'static Import, values: *const *mut u8)`, whose calls become calls of
/// the import. The first of `values` is where the result goes, and the rest are the arguments.
pub const CALL_MARKER: &str = "__warplift_v1_call";

/// A Rust type.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Type {
    /// An empty function, whose symbol spells the type. `type_name` is not `const`.
    pub name: Address,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
}

impl Type {
    /// Describes `T`.
    pub const fn of<T>() -> Self {
        fn named<T>() {
            let _: core::marker::PhantomData<T>;
        }
        Self {
            name: Address(named::<T> as *const ()),
            size: size_of::<T>(),
            align: align_of::<T>(),
        }
    }
}

/// A function of a `#[device] extern "C"` block.
#[repr(C)]
pub struct Import {
    /// [`Magic::IMPORT`].
    pub magic: Magic,
    /// Its symbol.
    pub name: Text,
    /// The result's type, and then each parameter's.
    pub types: List<Type>,
}

/// A `#[device]` function that other languages may call.
#[repr(C)]
pub struct Export {
    /// [`Magic::EXPORT`].
    pub magic: Magic,
    /// Its name.
    pub name: Text,
    /// The `module_path!()` where it is defined.
    pub module: Text,
    /// Its parameters' names, each followed by a space.
    pub params: Text,
    /// The result's type, and then each parameter's.
    pub types: List<Type>,
    /// Takes a pointer to a value of each of `types`, and calls it.
    pub entry: unsafe fn(values: *const *mut u8),
}

/// The result of an [`Export`] that turned out to be in an `impl` block, and so is none.
pub struct Associated;
