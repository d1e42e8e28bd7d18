//! What the wrapper does for itself when Cargo's configuration names it, and no command is above it.

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::command::Arguments;
use crate::settings::{RECIPE, Settings};
use crate::system;

/// Holds the options that the command would have been given, split at white space.
const FLAGS_VARIABLE: &str = "WARPLIFT_FLAGS";

pub fn settings() -> Result<Settings> {
    let flags = env::var_os(FLAGS_VARIABLE).unwrap_or_default();
    let words: Vec<_> = flags.to_string_lossy().split_whitespace().map(OsString::from).collect();
    let read = || {
        let args = Arguments::parse(&words)?;
        ensure!(
            args.cargo.is_empty() && args.trailing.is_empty() && args.target_dir.is_none(),
            "it takes only options for kernels, such as `--arch sm_90`"
        );
        let rustc = env::var_os("RUSTC").unwrap_or("rustc".into()).into();
        Ok(Settings { kernels: args.kernels, rustc, ..Settings::default() })
    };
    read().with_context(|| format!("{FLAGS_VARIABLE} is {flags:?}"))
}

/// Whether Cargo, and not a build script, is asking which compiler this is.
pub fn is_asked_version(args: &[OsString]) -> bool {
    let in_build_script = ["OUT_DIR", "HOST"].iter().all(|name| env::var_os(name).is_some());
    args == ["-vV"] && !in_build_script
}

/// Answers as another compiler would. Cargo takes no notice of a wrapper, so it would otherwise
/// reuse what it built without us, which has no kernels.
pub fn print_version(compiler: &[OsString]) -> Result<ExitCode> {
    let version = system::stdout_of(Command::new(&compiler[0]).args(&compiler[1..]).arg("-vV"))?;
    println!("{version}warplift: {RECIPE}");
    Ok(ExitCode::SUCCESS)
}

/// The line of dep-info by which new options link a crate again.
pub fn dependency_on_options() -> String {
    let escape =
        |text: String| text.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r");
    let flags = env::var(FLAGS_VARIABLE).map(|it| format!("={}", escape(it))).unwrap_or_default();
    format!("# env-dep:{FLAGS_VARIABLE}{flags}\n")
}
