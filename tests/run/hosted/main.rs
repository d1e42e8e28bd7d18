//! Kernels that use what an operating system would give them: a heap, locks and output.

#[macro_use]
mod child;
#[path = "../harness.rs"]
mod harness;
mod heap;
mod libdevice;
mod locks;
mod printf;
mod printing;
