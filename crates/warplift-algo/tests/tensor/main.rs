//! The GEMM and attention against the CPU. They are run as each kind of GPU that has its own code.

#![forbid(unsafe_code)]

mod attention;
#[path = "../fixture/mod.rs"]
mod fixture;
mod gemm;
