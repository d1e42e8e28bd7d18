//! Turns rustc's host bitcode into GPU code: bitcode in, an image and diagnostics out.
//!
//! LLVM can end the process that it runs in, so callers run [`compile`] in a child of their own.
//!
//! This crate is internal: programs reach it only through `cargo warplift`.

mod analysis;
mod check;
mod data;
mod diagnostic;
mod emit;
mod helpers;
mod lift;
mod linking;
mod llvm;
mod lower;
mod optimise;
mod options;
mod pipeline;
mod program;
mod source;
mod symbol;
mod target;
#[doc(hidden)]
pub mod testing;
mod toolchain;
mod traverse;

pub use diagnostic::{Diagnostic, Place, Severity};
pub use emit::{Llc, Names, interface};
pub use linking::{LinkedFile, c_functions};
pub use options::{DebugInfo, Options};
pub use pipeline::{Output, compile};
pub use source::Crate;
pub use target::Arch;
pub use toolchain::Toolchain;
