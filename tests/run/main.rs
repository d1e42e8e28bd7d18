//! Kernels checked against the CPU's answer, on the simulator or a GPU.

mod attributes;

mod runtime;
mod compiler;
mod harness;
