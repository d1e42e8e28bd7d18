//! What Warplift kernels call.
//!
//! Programs reach this crate through `warplift`.

#![no_std]

#[macro_use]
mod op;
#[macro_use]
mod substitute;

#[doc(hidden)]
pub mod __private;

pub use substitute::on_device;
