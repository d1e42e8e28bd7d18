//! GPU kernels in ordinary Rust, on the stable toolchain.

#[doc(hidden)]
pub mod __private;

pub use warplift_device::*;
pub use warplift_macros::*;
