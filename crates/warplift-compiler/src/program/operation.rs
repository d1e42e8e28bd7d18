//! What the compiler knows of a GPU operation.

use crate::llvm;

/// What a GPU operation asks of the architecture.
#[derive(Clone, Default)]
pub struct Operation {
    /// The function that users call.
    pub name: String,
    pub least_arch: u32,
    /// The arguments that must be constants once it has been inlined.
    pub known: Vec<usize>,
    pub in_place: Option<InPlace>,
}

/// The registers that an operation updates, which lie at its first argument until a late pass.
#[derive(Clone)]
pub struct InPlace {
    pub ty: llvm::Type,
    pub size: i64,
    pub count: usize,
    /// Those of the assembly that has them as operands.
    pub constraints: String,
}
