//! The command line: each command with its options, and the sorting of our arguments from Cargo's.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, CommandFactory, Parser};

use super::arguments::{BuildFlags, CargoFlags, PASSED_ON};
use super::new;
use super::observe::{profile, sanitize};

/// A command's file in `help/`, and any further text, for the end of its `--help`.
macro_rules! details {
    ($name:literal $(, $more:expr)?) => {
        [include_str!(concat!("../../help/", $name, ".txt")) $(, $more)?].join("\n")
    };
}

/// GPU kernels in ordinary Rust
#[derive(Parser)]
#[command(name = "cargo-warplift", bin_name = "cargo warplift", version, args_override_self = true)]
#[command(after_help = "WARPLIFT_DEVICE=cuda|hip|opencl|sim chooses what runs kernels.")]
pub enum Cli {
    /// Create a project
    #[command(after_long_help = details!("new"))]
    New(new::Flags),
    /// Build with kernels (release by default)
    #[command(after_long_help = details!("build", PASSED_ON))]
    Build(BuildFlags),
    /// Build and run (release by default)
    #[command(after_long_help = details!("build", PASSED_ON))]
    Run(BuildFlags),
    /// Run tests, each in its own process on a GPU
    #[command(after_long_help = details!("test", PASSED_ON))]
    Test(BuildFlags),
    /// Run benchmarks
    Bench(BuildFlags),
    /// Install a program with its kernels, from --path, --git or a registry
    #[command(override_usage = "cargo warplift install [OPTIONS] [CRATE[@VERSION]]...")]
    Install(BuildFlags),
    /// Run the program or its tests on the simulator, and report bugs in kernels
    #[command(override_usage = "cargo warplift sanitize [run|test] [OPTIONS]")]
    #[command(after_long_help = details!("sanitize", PASSED_ON))]
    Sanitize(sanitize::Flags),
    /// Run the program or its tests on the simulator, and count what each line of a kernel does
    #[command(override_usage = "cargo warplift profile [run|test] [OPTIONS]")]
    #[command(after_long_help = details!("profile", PASSED_ON))]
    Profile(profile::Flags),
    /// Build, and print the assembly (release by default)
    #[command(after_long_help = details!("inspect", PASSED_ON))]
    Inspect {
        /// Print only the PTX that the driver is given for this kernel
        #[arg(long, value_name = "NAME")]
        kernel: Option<String>,
        #[command(flatten)]
        build: BuildFlags,
    },
    /// Build, and write the kernels' code at each stage (release by default)
    #[command(after_long_help = details!("pipeline", PASSED_ON))]
    Pipeline(BuildFlags),
    /// Write kernels for C++, Python and plain Cargo (release by default)
    #[command(after_long_help = details!("export", PASSED_ON))]
    Export {
        /// Where to write them [default: target/warplift/export]
        #[arg(long, short, value_name = "FOLDER")]
        output: Option<PathBuf>,
        #[command(flatten)]
        build: BuildFlags,
    },
    /// Write LTOIR for nvJitLink, for one --arch (release by default)
    #[command(after_long_help = details!("emit-ltoir", PASSED_ON))]
    EmitLtoir {
        /// Where to write it [default: in target/warplift/ltoir]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        build: BuildFlags,
    },
    /// Build with --device-debug, and run under cuda-gdb (dev by default)
    Debug {
        /// Use cuda-gdb's text interface
        #[arg(long)]
        tui: bool,
        /// Use cgdb as its front end
        #[arg(long)]
        cgdb: bool,
        #[command(flatten)]
        build: BuildFlags,
    },
    /// Check the toolchain, and say what will run kernels
    Doctor,
    /// Remove target/warplift
    Clean(CargoFlags),
}

/// Reads the arguments after `cargo warplift`.
///
/// Ours and Cargo's may come in any order, and clap can't pass on options that it does not know. So
/// every word that is not one of the command's own options is first moved behind a `--`.
pub fn parse(args: &[OsString]) -> clap::error::Result<Cli> {
    let mut ours = vec![OsString::from("cargo-warplift")];
    let Some((name, rest)) = args.split_first() else { return parse(&["--help".into()]) };
    ours.push(name.clone());
    let cli = Cli::command();
    let command = cli.find_subcommand(name);
    let Some(command) = command.filter(|command| command.get_arguments().any(Arg::is_last_set))
    else {
        return Cli::try_parse_from(ours.iter().chain(rest));
    };

    let mut theirs = vec![OsString::from("--")];
    let mut words = rest.iter().cloned().peekable();
    while let Some(word) = words.next_if(|word| word != "--") {
        let text = word.to_string_lossy().into_owned();
        let name = text.split('=').next().unwrap_or_default();
        let option = command.get_arguments().find(|option| {
            option.get_long().is_some_and(|long| name == format!("--{long}"))
                || option.get_short().is_some_and(|short| name == format!("-{short}"))
        });
        if option.is_none() && !["--help", "-h"].contains(&name) {
            theirs.push(word);
            continue;
        }
        ours.push(word);
        if name == text && option.is_some_and(|option| option.get_action().takes_values()) {
            ours.extend(words.next_if(|value| !value.as_encoded_bytes().starts_with(b"-")));
        }
    }
    Cli::try_parse_from(ours.into_iter().chain(theirs).chain(words))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command::arguments::Arguments;

    fn parse_line(line: &str) -> clap::error::Result<Cli> {
        parse(&Vec::from_iter(line.split(' ').map(OsString::from)))
    }

    fn build(line: &str) -> Arguments {
        let Ok(Cli::Build(flags)) = parse_line(&format!("build {line}")) else { panic!("{line}") };
        flags.resolve().unwrap()
    }

    #[test]
    fn takes_ours_and_leaves_the_rest_in_order() {
        let args = build("-p a --arch=sm_90 --target-dir t --no-fmad --bin b -- --arch x -- -h");
        assert_eq!(args.cargo, ["-p", "a", "--bin", "b"]);
        assert_eq!(args.trailing, ["--", "--arch", "x", "--", "-h"]);
        assert_eq!(args.kernels.arch, ["sm_90"]);
        assert!(args.kernels.no_fmad && args.target_dir == Some("t".into()));
        let several = build("--arch sm_90 --lineinfo --arch=gfx942 --arch sm_90 --lineinfo");
        assert_eq!(several.kernels.arch, ["gfx942", "sm_90"]);
    }

    #[test]
    fn sees_a_profile_in_every_spelling() {
        for line in ["-r", "-qr", "--release", "--profile dev", "--profile=dev"] {
            assert!(build(line).chooses_profile(), "{line}");
        }
        for line in ["-prender", "--bin r", "-- --release"] {
            assert!(!build(line).chooses_profile(), "{line}");
        }
    }

    #[test]
    fn each_command_has_its_own_help_and_names_a_missing_value() {
        let said = |line| parse_line(line).err().unwrap().to_string();
        assert!(said("build --arch --release").contains("a value is required for '--arch"));
        assert!(said("sanitize test --lib -h").contains("--seeds"));
        assert!(
            said("help export").contains("--output") && !said("run --help").contains("--output")
        );
    }
}
