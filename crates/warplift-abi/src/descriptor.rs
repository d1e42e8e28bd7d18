//! Constants that the device library and the macros leave in a crate's bitcode for the compiler.
//!
//! All are `repr(C)`, so the compiler reads a constant's bytes at the offsets of these same types.
//! Those that it must find unprompted begin with a [`Magic`].

use core::any::TypeId;

use crate::linking::{Contract, Type};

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

/// Asks for one kernel instance to be compiled.
#[repr(C)]
pub struct Registration {
    /// [`Magic::KERNEL`].
    pub magic: Magic,
    /// What the host looks the instance up by. It never reaches the PTX.
    pub key: TypeId,
    /// The instance.
    pub kernel: &'static Kernel,
}

/// One kernel instance.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Kernel {
    /// Takes one pointer for each of `params`, to that parameter's bytes, and runs the kernel.
    /// A generic instance's name is a hash of this function's path and generic arguments.
    pub entry: unsafe fn(params: *const *const u8),
    /// The name that the entry has if no other kernel has it too.
    pub name: Text,
    /// The `module_path!()` where the kernel is defined.
    pub module: Text,
    /// Whether the entry's name carries a hash of its generic arguments.
    pub generic: bool,
    /// Whether slice bounds checks are removed.
    pub unchecked_indexing: bool,
    /// The [families](crate::target) of GPUs that it is for.
    pub targets: u32,
    /// The launch's parameters in order. Zero-sized ones are listed, but are not passed.
    pub params: List<Param>,
    /// What the kernel promises of its launches.
    pub bounds: Bounds,
    /// What else it asks of them.
    pub contract: Contract,
}

/// What a kernel promises of its launches. Zero means that nothing is promised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Bounds {
    /// The most threads in a block.
    pub max_threads: u32,
    /// The fewest blocks that should fit on one multiprocessor.
    pub min_blocks: u32,
    /// The exact shape of a block, which supersedes `max_threads`.
    pub block: [u32; 3],
    /// The exact shape of a cluster.
    pub cluster: [u32; 3],
    /// The least alignment of dynamic shared memory.
    pub dynamic_shared_alignment: u32,
}

impl Bounds {
    /// No promises.
    pub const NONE: Self = Self {
        max_threads: 0,
        min_blocks: 0,
        block: [0; 3],
        cluster: [0; 3],
        dynamic_shared_alignment: 0,
    };
}

/// One parameter of a launch. A slice makes two: its pointer, then its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Param {
    /// How it is passed.
    pub kind: ParamKind,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
    /// The alignment of a slice's elements, and otherwise 1.
    pub element_align: u32,
    /// Whether it is the pointer of a slice that nothing else may refer to.
    pub exclusive: bool,
    /// The type of a slice's elements, and otherwise its own.
    pub ty: Type,
    /// The name of the Rust parameter that it comes from.
    pub name: Text,
    /// For an output's pointer, what it asks of a launch's shape.
    pub partition: Partition,
}

/// How an index space gives each thread of a line or a plane a tile of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Partition {
    /// How many axes a launch may use, or 0 if any launch will do.
    pub rank: u32,
    /// The rows of a thread's tile.
    pub rows: usize,
    /// The fewest elements that a row of the output must have for a tile to fit.
    pub columns: usize,
    /// The length of the output's rows, unless a launch passes it.
    pub width: usize,
}

impl Partition {
    /// Asks nothing.
    pub const NONE: Self = Self { rank: 0, ..Self::LINE };
    /// That of a one-dimensional launch.
    pub const LINE: Self = Self { rank: 1, rows: 1, columns: 1, width: 1 };

    /// That of a two-dimensional launch.
    pub const fn plane(rows: usize, columns: usize, width: usize) -> Self {
        Self { rank: 2, rows, columns, width }
    }

    /// The row and the column of the last element of the first tile below the top row of tiles. An
    /// output that has this element needs a second row of threads.
    pub const fn second_row(&self) -> [usize; 2] {
        [self.rows.saturating_mul(2).saturating_sub(1), self.columns.saturating_sub(1)]
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Eq for Text {}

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

numbered! {
    /// How a parameter is passed.
    ParamKind {
        /// Any value, as one block of bytes in the host's layout.
        Bytes,
        /// An integer of 1, 2, 4 or 8 bytes.
        Integer,
        /// An `f32` or an `f64`.
        Float,
        /// A raw pointer.
        Pointer,
        /// The pointer of a `&[T]` whose `T` has no interior mutability.
        Input,
        /// The pointer of any other slice.
        Slice,
    }
}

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
    /// The [families](crate::target) of GPUs that it is for. It prevails over one that is for all.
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
