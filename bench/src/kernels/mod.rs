//! The kernels, as an ordinary user would write them. Each has a twin of its name in `twins/`.

#![forbid(unsafe_code)]
// Plain indexing is what is measured.
#![allow(clippy::needless_range_loop, clippy::manual_memcpy)]

pub mod black_scholes;
mod block;
pub mod convolution;
pub mod histogram;
pub mod layer_norm;
pub mod mandelbrot;
pub mod matmul_naive;
pub mod matmul_registers;
pub mod matmul_tiled;
pub mod nbody;
pub mod reduction;
pub mod saxpy;
pub mod scan;
pub mod sha256;
pub mod softmax;
pub mod spmv;
pub mod stencil;
pub mod transpose;
