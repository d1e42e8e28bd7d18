//! What the wrapper does for itself when Cargo's configuration names it, and no command is above it.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Parser;

use crate::settings::{KernelOptions, RECIPE, Settings};
use crate::system;

/// Holds the options that the command would have been given, split at white space.
const FLAGS_VARIABLE: &str = "WARPLIFT_FLAGS";

pub fn settings() -> Result<Settings> {
    let flags = env::var_os(FLAGS_VARIABLE).unwrap_or_default();
    let read = || {
        let text = flags.to_string_lossy();
        let words = [FLAGS_VARIABLE].into_iter().chain(text.split_whitespace());
        let kernels = KernelOptions::try_parse_from(words)
            .map_err(|error| anyhow!("{}", error.to_string().lines().next().unwrap_or_default()))
            .context("it takes only options for kernels, such as `--arch sm_90`")?
            .resolve()?;
        let rustc = env::var_os("RUSTC").unwrap_or("rustc".into()).into();
        anyhow::Ok(Settings { kernels, rustc, ..Settings::default() })
    };
    read().with_context(|| format!("{FLAGS_VARIABLE} is {flags:?}"))
}

/// Whether Cargo, and not a build script, is asking which compiler this is.
pub fn is_asked_version(args: &[OsString]) -> bool {
    let in_build_script = ["OUT_DIR", "HOST"].iter().all(|name| env::var_os(name).is_some());
    args == ["-vV"] && !in_build_script
}

/// Adds a line to `rustc -vV`, which Cargo hashes. Cargo takes no other notice of a wrapper, so it
/// would otherwise reuse what it built without us, which has no kernels.
pub fn print_version(compiler: &[OsString]) -> Result<ExitCode> {
    let version = system::stdout_of(system::command(compiler).arg("-vV"))?;
    println!("{version}warplift: {RECIPE}");
    Ok(ExitCode::SUCCESS)
}

/// The line of dep-info by which new options link a crate again.
pub fn dependency_on_options() -> String {
    let escape =
        |text: String| text.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r");
    let flags =
        env::var(FLAGS_VARIABLE).map(|flags| format!("={}", escape(flags))).unwrap_or_default();
    format!("# env-dep:{FLAGS_VARIABLE}{flags}\n")
}
