//! Kernels checked against the CPU's answer, on the simulator or a GPU.

mod attributes;

mod compiler;
mod differential;
mod faults;
mod harness;
mod library;
mod runtime;
