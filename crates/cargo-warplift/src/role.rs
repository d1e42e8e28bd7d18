//! Works out which part this process plays, from the name and arguments that it was started with.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::{command, isolate, link, wrapper};

/// The name of the link to this tool that Cargo takes for rustdoc.
pub const RUSTDOC: &str = "warplift-rustdoc";
/// The name of the link that Cargo runs tests through.
pub const RUNNER: &str = "warplift-runner";
/// The folder of the link that rustc takes for a linker. The link itself bears the real linker's
/// name, from which rustc infers what arguments to pass.
pub const LINKER_FOLDER: &str = "warplift-linker";
/// The name that the device compiler's process is given.
pub const COMPILER: &str = "warplift-compiler";

/// Plays the part.
pub fn play() -> Result<ExitCode> {
    let mut args = env::args_os();
    let name = PathBuf::from(args.next().unwrap_or_default());
    let args: Vec<OsString> = args.collect();
    if let Some(folder) = name.parent().filter(|folder| folder.ends_with(LINKER_FOLDER)) {
        return link::as_linker(folder, &args);
    }
    match name.file_name().and_then(OsStr::to_str) {
        Some(RUSTDOC) => wrapper::rustdoc::run(&args),
        Some(RUNNER) => isolate::run(&args),
        Some(COMPILER) => link::compile::as_child(args.first().context("no request")?.as_ref()),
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
    let under_us = env::var_os(crate::settings::VARIABLE).is_some();
    !word.starts_with('-')
        && (Path::new(first).is_absolute()
            || word.starts_with("rustc")
            || under_us && !command::is_command(&word))
}
