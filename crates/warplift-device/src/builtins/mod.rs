//! What the compiler calls in place of instructions that a GPU lacks, or that LLVM lowers badly.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod casts;
mod division;
mod memory;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod sse;
#[cfg(target_arch = "x86_64")]
mod x86;
