//! Floating-point functions for kernels.
//!
//! Every method of `f32` and `f64` works in a kernel as it is, with nothing to import. This module
//! adds [`erf`], and the hardware's [`fast`] approximations.
//!
#![doc = include_str!("../../doc/maths.md")]

pub(crate) mod exact;
pub mod fast;
#[macro_use]
mod host;
mod rows;
#[doc(hidden)]
pub mod tuned;

pub use rows::erf;
pub(crate) use rows::tanh;
