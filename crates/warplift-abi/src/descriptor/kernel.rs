//! The descriptor of a kernel instance and its parameters.

use core::any::TypeId;

use super::{Contract, List, Magic, Partition, Requirement, Text, numbered};
use crate::linking::Type;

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
    /// Whether its launch may overlap the end of the kernel before it.
    pub dependent_launch: bool,
    /// Whether it saves its closures' state and goes on in a later launch, as an iterator's may.
    pub pauses: bool,
    /// The [targets](crate::target) that it is for.
    pub targets: u32,
    /// The launch's parameters in order. Zero-sized ones are listed, but are not passed.
    pub params: List<Param>,
    /// What its attributes ask of a launch's shape.
    pub contract: Contract,
    /// What they ask of a launch's arguments.
    pub requires: List<Requirement>,
}

/// One parameter of a launch. A slice makes two: its pointer, then its length.
#[derive(Clone, Copy, Debug)]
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
