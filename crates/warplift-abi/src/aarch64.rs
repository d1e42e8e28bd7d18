//! How the device library gives a meaning to the instructions of an AArch64 host.
//!
//! The compiler takes vectors and assembly apart, and calls a [`Row`] for each lane or line. Its
//! substitution is named [`PREFIX`] and then the instruction.

/// Begins the name of each row's substitution.
pub const PREFIX: &str = "aarch64 ";

/// One instruction, given the zero-extended bits of its operands, and the width of the first.
/// In assembly, that is the result.
///
/// The compiler truncates the result to the width that it needs.
pub type Row = fn(u64, u64, u64, u32) -> u64;
