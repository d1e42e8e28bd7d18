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

#[cfg(target_os = "linux")]
mod command;
#[cfg(target_os = "linux")]
mod device;
#[cfg(target_os = "linux")]
mod isolate;
#[cfg(target_os = "linux")]
mod link;
#[cfg(target_os = "linux")]
mod ptx_files;
#[cfg(target_os = "linux")]
mod record;
#[cfg(target_os = "linux")]
mod release;
#[cfg(target_os = "linux")]
mod role;
#[cfg(target_os = "linux")]
mod settings;
#[cfg(target_os = "linux")]
mod system;
#[cfg(target_os = "linux")]
mod toolchain;
#[cfg(target_os = "linux")]
mod toolkit;
#[cfg(target_os = "linux")]
mod wrapper;

/// The triple that this tool was built for.
const HOST: &str = env!("WARPLIFT_HOST");

/// What every refusal of a host or target ends with.
const SUPPORTED: &str = "Warplift needs 64-bit Linux with glibc (x86-64 or AArch64), whose Rust \
    toolchains ship libLLVM. On Windows, use WSL2; on macOS, a Linux container";

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    role::play().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    eprintln!("error: `{HOST}` is not a supported host. {SUPPORTED}");
    ExitCode::FAILURE
}
