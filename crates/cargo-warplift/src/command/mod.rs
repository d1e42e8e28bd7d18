//! The command that people type.

mod arguments;
mod cargo;
mod cli;
mod doctor;
mod export;
mod inspect;
mod install;
mod new;
mod observe;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use self::arguments::Arguments;
use self::cargo::Project;
use self::cli::Cli;
use crate::{HOST, ptx_files, system, toolkit};

/// Whether `word` can open our own command line.
pub fn is_command(word: &str) -> bool {
    ["warplift", "help"].contains(&word) || Cli::has_subcommand(word)
}

/// Runs `cargo warplift ARGS`.
pub fn run(args: &[OsString]) -> Result<ExitCode> {
    // Cargo passes the subcommand's name on; an alias or a direct call doesn't.
    let args = args.strip_prefix(&["warplift".into()]).unwrap_or(args);
    match cli::parse(args).unwrap_or_else(|error| error.exit()) {
        Cli::New(flags) => new::run(flags),
        Cli::Build(flags) => build(flags.resolve()?),
        Cli::Run(flags) => become_cargo("run", &flags.resolve()?),
        Cli::Test(flags) => become_cargo("test", &flags.resolve()?),
        Cli::Bench(flags) => become_cargo("bench", &flags.resolve()?),
        Cli::Install(flags) => install::run(&flags.resolve()?),
        Cli::Sanitize(flags) => observe::sanitize::run(flags),
        Cli::Profile(flags) => observe::profile::run(flags),
        Cli::Inspect { kernel, build } => inspect::run(build.resolve()?, kernel),
        Cli::Pipeline(flags) => inspect::pipeline(flags.resolve()?),
        Cli::Export { output, build } => export::run(build.resolve()?, output),
        Cli::EmitLtoir { output, build } => export::ltoir::run(build.resolve()?, output),
        Cli::Debug { tui, cgdb, build } => debug(build.resolve()?, tui, cgdb),
        Cli::Doctor => doctor::run(),
        Cli::Clean(flags) => clean(&flags.resolve()),
    }
}

fn become_cargo(subcommand: &str, args: &Arguments) -> Result<ExitCode> {
    system::exec(&mut Project::find(args)?.command(subcommand, &[], args)?)
}

fn build(mut args: Arguments) -> Result<ExitCode> {
    let project = Project::find(&args)?;
    let mut cargo = project.command("build", &[], &args)?;
    if project.ported.is_empty() {
        return system::exec(&mut cargo);
    }
    let status = system::run(&mut cargo)?;
    if status.success() {
        // Cargo has nothing left to do, and only says what it built.
        args.take_message_format();
        let mut cargo = project.command("build", &["--message-format=json"], &args)?;
        ptx_files::after_building(&project.ported, &system::stdout_of(&mut cargo)?)?;
    }
    Ok(system::pass_on(status))
}

/// Runs the program under NVIDIA's debugger.
fn debug(mut args: Arguments, tui: bool, cgdb: bool) -> Result<ExitCode> {
    let debugger = toolkit::find("cuda-gdb")?.into_os_string();
    args.runner = match cgdb {
        true => vec![toolkit::find("cgdb")?.into(), "-d".into(), debugger, "--".into()],
        false => [debugger].into_iter().chain(tui.then_some("--tui".into())).collect(),
    };
    args.runner.push("--args".into());
    args.kernels.device_debug = true;
    let profile: &[_] = if args.chooses_profile() { &[] } else { &["--profile=dev"] };
    args.cargo.extend(profile.iter().map(OsString::from));
    become_cargo("run", &args)
}

fn say(line: impl std::fmt::Display) {
    // A reader that has stopped reading, such as `head`, is no error.
    let _ = writeln!(io::stdout(), "{line}");
}

fn clean(args: &Arguments) -> Result<ExitCode> {
    let project = Project::find(args)?;
    // With these, Cargo removes only part of the folder, and must be told which target's.
    let narrows = ["--package", "--workspace", "--doc"].iter().any(|option| args.has(option))
        || args.chooses_profile()
        || args.cargo.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"-p"));
    let mut cargo = project.cargo("clean");
    if narrows && !args.has("--target") {
        cargo.args(["--target", HOST]);
    }
    system::exec(cargo.args(&args.cargo))
}
