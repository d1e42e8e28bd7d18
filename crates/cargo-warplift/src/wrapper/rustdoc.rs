//! Stands in for rustdoc, which compiles doctests without the rustc wrapper, to give them our linker.

use std::ffi::OsString;
use std::iter;
use std::process::{Command, ExitCode};

use anyhow::Result;

use super::invocation::Invocation;
use crate::role::RUNNER;
use crate::settings::Settings;
use crate::system;
use crate::toolchain::Toolchain;

/// Runs as `RUSTDOC`.
pub fn run(args: &[OsString]) -> Result<ExitCode> {
    let settings = Settings::inherited()?.map_or_else(super::plain::settings, Ok)?;
    let mut command = Command::new(settings.rustdoc.as_deref().unwrap_or("rustdoc".as_ref()));
    let mut rustdoc = Invocation::read(args)?;
    if !rustdoc.has("--test") {
        return system::exec(command.args(args));
    }
    restore_runner(&mut rustdoc, &settings);
    let toolchain = Toolchain::ask(&[settings.rustc.clone().into()])?;
    let mut record = rustdoc.record()?;
    record.name = "rust_out".into();
    let Some(job) = super::job_for(&rustdoc, &record, &toolchain, &settings)? else {
        return system::exec(command.args(&rustdoc.args));
    };

    // Told to save temporaries, rustdoc leaves each doctest's folder behind.
    let scratch = tempfile::Builder::new().prefix("warplift-doctests").tempdir()?;
    rustdoc.set_codegen("linker", &job.install(scratch.path())?);
    rustdoc.ask_for_bitcode();
    // This keeps jump threading off, with no unstable flag.
    rustdoc.set_codegen("opt-level", "0");
    let status = system::run(command.args(&rustdoc.args).env("TMPDIR", scratch.path()))?;
    if crate::link::compile::crashed_within(scratch.path())? {
        // The message names the bitcode in there.
        let _ = scratch.keep();
    } else {
        scratch.close()?;
    }
    Ok(system::pass_on(status))
}

/// Takes our test runner out: with no runner, rustdoc gives each doctest a process by itself.
fn restore_runner(rustdoc: &mut Invocation, settings: &Settings) {
    let Some(at) = rustdoc.args.iter().position(|arg| arg == RUNNER) else { return };
    let flags = iter::once("--test-runtool").chain(iter::repeat("--test-runtool-arg"));
    let words = settings.runner.iter().map(|word| word.to_string_lossy().into_owned());
    rustdoc.args.splice(at - 1..=at, flags.zip(words).flat_map(|(flag, word)| [flag.into(), word]));
}
