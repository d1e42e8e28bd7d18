//! Crates from crates.io, unmodified, in kernels: each must give what it gives on the CPU.

mod arrays;
mod cryptography;
#[path = "../run/differential.rs"]
mod differential;
mod elements;
mod numbers;
mod utilities;
