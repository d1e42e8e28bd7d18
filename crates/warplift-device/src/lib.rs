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
pub mod barrier;
mod builtins;
pub mod constant;
pub mod debug;
pub mod disjoint;
#[cfg(test)]
mod disjoint_tests;
pub mod fence;
mod heap;
mod hosted;
pub mod maths;
mod nvidia;
mod panic;
mod print;
pub mod shared;
pub mod thread;
pub mod uniform;
pub mod view;
pub mod warp;

mod sealed {
    /// Keeps other crates from implementing the traits that soundness rests on.
    pub trait Sealed {}
}

pub use barrier::Barrier;
pub use constant::{ConstantMemory, ConstantMemoryValue};
pub use disjoint::{DisjointSlice, SpaceLayout};
pub use fence::*;
pub use shared::{DynamicSharedArray, DynamicSharedCells, SharedArray, SharedCells};
pub use substitute::on_device;
pub use thread::*;
pub use uniform::Uniform;
pub use view::*;
