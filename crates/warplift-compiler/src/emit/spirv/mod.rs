//! OpenCL devices, as SPIR-V that a system's `llc` makes.
//!
//! The shared passes leave code that suits any GPU, in which a thread's position and the barrier are
//! calls of `warplift.late.*`. `legalise.rs` lists what follows.

mod barriers;
mod blocks;
mod check;
mod code;
mod extensions;
mod integers;
mod intrinsics;
mod legalise;
mod llc;
mod plan;
mod recursion;
mod resume;
mod segment;
mod translate;

pub use legalise::run as emit;
pub use llc::Llc;
