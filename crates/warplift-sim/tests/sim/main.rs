//! The simulator's tests, in one binary.

mod architectures;
mod cooperation;
mod dependent;
mod harness;
mod host;
mod instructions;
mod kernels;
mod matrices;
mod nvcc;
mod observed;
mod parser;
mod rounding;
mod tensor_sums;
mod twins;
