//! GPU kernels in ordinary Rust, on the stable toolchain.
