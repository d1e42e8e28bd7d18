//! The CUDA driver's types and functions, under the name that cuda-oxide programs use.

pub use warplift_runtime::sys::*;
