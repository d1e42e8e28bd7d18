//! The emulated x86 processor on which the device library runs the host's instructions.
//!
//! The compiler puts operands in a [`Registers`] on the stack, and calls the [`Instruction`] whose
//! substitution is named [`PREFIX`] and then a mnemonic, or an intrinsic's name after `llvm.x86.`.
//! All of it is inlined, so neither the array nor the indices are left at run time.

/// Begins the name of each instruction's substitution.
pub const PREFIX: &str = "x86 ";

/// The size of a register in bytes. A scalar is zero-extended to the first eight.
pub const WIDTH: usize = 16;

/// The index of `rax`.
pub const RAX: usize = 0;
/// The index of `rbx`.
pub const RBX: usize = 1;
/// The index of `rcx`.
pub const RCX: usize = 2;
/// The index of `rdx`.
pub const RDX: usize = 3;
/// The index of the register that holds the flags. Those after it have no fixed use.
pub const FLAGS: usize = 4;
/// How many registers there are.
pub const COUNT: usize = 48;

/// Every register.
#[repr(C, align(16))]
pub struct Registers(pub [[u8; WIDTH]; COUNT]);

/// One instruction, given the indices of its operands and the width of the first in bits.
///
/// An intrinsic leaves its result in the first operand, and a second result in the second.
pub type Instruction = fn(&mut Registers, usize, usize, usize, u32);
