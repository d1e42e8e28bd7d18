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
//!
//! The command, the wrapper and the test runner do not import each other. The first two call the link
//! step, which imports none of them. The files beside this one are what the four share.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

mod command;
mod device;
mod embed;
mod isolate;
mod link;
mod ptx_files;
mod record;
mod release;
mod role;
mod settings;
mod system;
mod temps;
mod toolchain;
mod toolkit;
mod wrapper;

/// The triple that this tool was built for.
const HOST: &str = env!("WARPLIFT_HOST");

fn main() -> ExitCode {
    play_role().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// Plays the part that the name and arguments of this process call for.
fn play_role() -> Result<ExitCode> {
    let mut args = env::args_os();
    let name = PathBuf::from(args.next().unwrap_or_default());
    let args: Vec<OsString> = args.collect();
    if let Some(folder) = name.parent().filter(|folder| folder.ends_with(role::LINKER_FOLDER)) {
        return link::as_linker(folder, &args);
    }
    match name.file_name().and_then(OsStr::to_str) {
        Some(role::RUSTDOC) => wrapper::rustdoc::run(&args),
        Some(role::RUNNER) => isolate::run(&args),
        Some(role::COMPILER) => {
            link::compile::as_child(args.first().context("no request")?.as_ref())
        }
        _ if args.first().is_some_and(|first| is_compiler(first)) => wrapper::run(&args),
        _ if is_for_rustdoc(&args) => wrapper::rustdoc::run(&args),
        _ => command::run(&args),
    }
}

/// Cargo gives its `build.rustdoc` options first.
fn is_for_rustdoc(args: &[OsString]) -> bool {
    args.iter().any(|arg| arg == "--crate-name") && args[0].as_encoded_bytes().starts_with(b"-")
}

/// Cargo gives its wrapper a compiler first, where a person gives a command.
fn is_compiler(first: &OsStr) -> bool {
    let word = first.to_string_lossy();
    let under_us = env::var_os(settings::VARIABLE).is_some();
    !word.starts_with('-')
        && (Path::new(first).is_absolute()
            || word.starts_with("rustc")
            || under_us && !command::is_command(&word))
}
