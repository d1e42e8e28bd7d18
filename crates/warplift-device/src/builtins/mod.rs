//! What the compiler calls in place of instructions that a GPU lacks, or that LLVM lowers badly.

mod casts;
mod division;
mod memory;
mod sse;
mod x86;
