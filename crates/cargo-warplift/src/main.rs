//! `cargo warplift`: one program that plays every part in a build.
//!
//! ```text
//! cargo warplift run          command   points Cargo at the parts below, and becomes Cargo
//!   cargo
//!     rustc wrapper           wrapper   keeps each crate's bitcode, and tells Cargo what we found
//!       rustc
//!         linker              link      adds the compiled kernels to the real linker's inputs
//!           device compiler   link      a child of its own, as LLVM may crash
//!     rustdoc                 wrapper   gives doctests the same linker
//!     test runner             isolate   gives each test its own process on a GPU
//! ```
//!
//! Cargo's configuration can name it as the wrapper too, and then the first part is left out.

use std::process::ExitCode;

mod command;
mod device;
mod isolate;
mod link;
mod ptx_files;
mod record;
mod release;
mod role;
mod settings;
mod system;
mod toolchain;
mod toolkit;
mod wrapper;

/// The triple that this tool was built for.
const HOST: &str = env!("WARPLIFT_HOST");

fn main() -> ExitCode {
    role::play().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
