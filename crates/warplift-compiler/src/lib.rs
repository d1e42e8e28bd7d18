//! Turns rustc's host bitcode into GPU code: bitcode in, an image and diagnostics out.
//!
//! LLVM can end the process that it runs in, so callers run [`compile`] in a child of their own.

mod advice;
mod conditions;
mod data;
mod diagnostic;
mod emit;
mod flow;
mod graph;
mod hashes;
mod lift;
mod lines;
mod llvm;
mod origin;
mod passes;
mod pipeline;
mod polynomial;
mod program;
mod source;
mod stack;
mod symbol;
mod target;
mod toolchain;

use std::path::PathBuf;

use warplift_abi::image::Image;

pub use diagnostic::{Diagnostic, Place, Severity};
pub use target::{Arch, Llc};
pub use toolchain::Toolchain;

/// One crate of the program.
#[derive(Clone, Debug)]
pub struct Crate {
    /// Its name as rustc knows it.
    pub name: String,
    /// Its package's version.
    pub version: String,
    /// The folder that rustc ran in, which its relative source paths start from.
    pub directory: PathBuf,
    /// Whether the user edits it: errors point into such crates where they can.
    pub local: bool,
    /// Its unoptimised bitcode, a file for each codegen unit. The compiler caches an index beside
    /// each file, so a rebuilt crate needs a fresh folder.
    pub bitcode: Vec<PathBuf>,
}

/// How to compile.
#[derive(Clone, Debug)]
pub struct Options {
    /// What to compile for. With none, the code runs on every NVIDIA GPU that is supported.
    pub arch: Vec<Arch>,
    /// Whether binary code comes with its assembly.
    pub keep_assembly: bool,
    /// Whether a multiplication and an addition may fuse.
    pub contract: bool,
    /// What the code says of its source.
    pub debug_info: DebugInfo,
    /// Whether every kernel is compiled as if it had `unchecked_indexing`.
    pub unchecked_indexing: bool,
    /// Whether to warn of `f64` arithmetic that looks accidental, and of local memory.
    pub advise: bool,
    /// A folder to write the program's IR to after each stage.
    pub stages: Option<PathBuf>,
}

/// What compiled code says of its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DebugInfo {
    /// Nothing.
    #[default]
    None,
    /// Each instruction's line, and the calls that it was inlined through. The code is the same.
    Lines,
    /// A debugger's tables. The driver then does not optimise the code further.
    Full,
}

/// What [`compile`] gives.
#[derive(Debug)]
pub struct Output {
    /// The compiled kernels, unless a diagnostic is more than a warning.
    pub image: Option<Image>,
    /// Everything to tell the user, in order.
    pub diagnostics: Vec<Diagnostic>,
}

/// Compiles every kernel that `crates` define or instantiate. The crate being linked comes first.
pub fn compile(toolchain: &Toolchain, crates: &[Crate], options: &Options) -> Output {
    let mut diagnostics = Vec::new();
    match pipeline::run(toolchain, crates, options, &mut diagnostics) {
        Ok(image) => Output { image: Some(image), diagnostics },
        Err(errors) => {
            diagnostics.extend(errors.0);
            Output { image: None, diagnostics }
        }
    }
}
