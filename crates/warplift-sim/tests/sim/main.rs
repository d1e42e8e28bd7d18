//! The simulator's tests, in one binary.

mod harness;
mod host;
mod instructions;
mod kernels;
mod nvcc;
mod parser;
mod rounding;
mod twins;
