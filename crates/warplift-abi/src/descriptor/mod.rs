//! Constants that the device library and the macros leave in a crate's bitcode for the compiler.
//!
//! All are `repr(C)`, so the compiler reads a constant's bytes at the offsets of these same types.
//! Those that it must find unprompted begin with a [`Magic`].

mod contract;
mod kernel;

use core::any::TypeId;

pub use self::contract::{Bounds, Contract, Partition, Requirement};
pub use self::kernel::{Kernel, Param, ParamKind, Registration};

/// The version of the descriptors and the markers, on which the library and the compiler must agree.
pub const VERSION: u32 = 2;

/// Opens a descriptor, and says which kind it is and which version wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Magic {
    /// Always [`Magic::SIGNATURE`].
    pub signature: [u8; 16],
    /// The [`VERSION`] of the library that wrote it.
    pub version: u32,
    /// Which descriptor follows.
    pub kind: u32,
}

impl Magic {
    /// Bytes that no program's own constant begins with.
    pub const SIGNATURE: [u8; 16] = *b"\x7fwarplift\xc3\x1b\x9e\x52\xa7\x04\xd6";
    /// Opens a [`Registration`].
    pub const KERNEL: Self = Self::new(1);
    /// Opens a [`Substitution`].
    pub const SUBSTITUTION: Self = Self::new(2);
    /// Opens a [`Shared`].
    pub const SHARED: Self = Self::new(3);
    /// Opens a [`Constant`].
    pub const CONSTANT: Self = Self::new(4);
    /// Opens an [`Import`](crate::linking::Import).
    pub const IMPORT: Self = Self::new(5);
    /// Opens an [`Export`](crate::linking::Export).
    pub const EXPORT: Self = Self::new(6);

    const fn new(kind: u32) -> Self {
        Self { signature: Self::SIGNATURE, version: VERSION, kind }
    }
}

/// A `&'static [T]` with a defined layout.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct List<T> {
    start: *const T,
    len: usize,
}

// SAFETY: a `List` is a shared reference to a static slice.
unsafe impl<T: Sync> Sync for List<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Send for List<T> {}

impl<T> List<T> {
    /// Wraps a slice.
    pub const fn new(items: &'static [T]) -> Self {
        Self { start: items.as_ptr(), len: items.len() }
    }

    /// The slice that was wrapped.
    pub const fn get(&self) -> &'static [T] {
        // SAFETY: both fields came from one `&'static [T]`.
        unsafe { core::slice::from_raw_parts(self.start, self.len) }
    }
}

/// A `&'static str` with a defined layout.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Text(List<u8>);

impl Text {
    /// Wraps a string.
    pub const fn new(text: &'static str) -> Self {
        Self(List::new(text.as_bytes()))
    }

    /// The string that was wrapped.
    pub const fn get(&self) -> &'static str {
        // SAFETY: the bytes came from a `str`.
        unsafe { core::str::from_utf8_unchecked(self.0.get()) }
    }
}

/// The address of a function or a static, which only the compiler follows.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Address(pub *const ());

// SAFETY: nothing reads or writes through it.
unsafe impl Sync for Address {}

/// Declares a field-less enum that the compiler can read back from its number.
macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u32)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            /// The variant with this number.
            pub fn from_number(number: u32) -> Option<Self> {
                [$(Self::$variant),*].get(number as usize).copied()
            }
        }
    };
}
pub(crate) use numbered;

/// Supplies the device's version of a function.
#[repr(C)]
pub struct Substitution {
    /// [`Magic::SUBSTITUTION`].
    pub magic: Magic,
    /// What is replaced: a C symbol (`memcmp`), a Rust path without generic arguments
    /// (`core::panicking::panic_fmt`), an LLVM intrinsic (`llvm.sin.f32`), or a portable
    /// [`Op`](crate::op::Op) (`operation lane_id`). Empty if `original` says.
    pub name: Text,
    /// What is replaced, for a function that has no dependable name, or null.
    pub original: Address,
    /// A function with the same signature.
    pub replacement: Address,
    /// Whether only the calls that write a panic's message are replaced.
    pub in_panic_message: bool,
    /// The [targets](crate::target) that it is for. It prevails over one that is for all.
    pub targets: u32,
}

/// Marks storage as shared memory: the storage's first eight bytes point to one of these.
#[repr(C)]
pub struct Shared {
    /// [`Magic::SHARED`].
    pub magic: Magic,
    /// The size of the storage.
    pub size: usize,
    /// The least alignment of the storage, which may exceed its type's.
    pub align: usize,
}

/// Asks for a static to live in constant memory, where the host can overwrite it.
#[repr(C)]
pub struct Constant {
    /// [`Magic::CONSTANT`].
    pub magic: Magic,
    /// What the host looks the static up by.
    pub key: TypeId,
    /// The static.
    pub storage: Address,
}

/// The bits of a key, as the image lists them.
pub fn key_bits(key: TypeId) -> u128 {
    // SAFETY: at run time a `TypeId` is sixteen initialised bytes; `transmute` checks the size.
    unsafe { core::mem::transmute(key) }
}
