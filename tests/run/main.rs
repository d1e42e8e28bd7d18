//! Kernels checked against the CPU's answer, on the simulator or a GPU.
mod compiler;
mod harness;

mod attributes;

mod runtime;
