//! The arguments of a command that runs Cargo. Cargo's own are passed on as they are, and only looked at.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::settings::KernelOptions;
use crate::{HOST, toolchain};

/// The last line of the help of every command that runs Cargo.
pub const PASSED_ON: &str = "Cargo's own options, such as --bin, -p and --features, are passed on to it. So is all after `--`.";

#[derive(Args)]
#[command(after_help = PASSED_ON)]
pub struct CargoFlags {
    /// The target directory, under which Warplift's is `warplift`
    #[arg(long, value_name = "FOLDER", help_heading = None)]
    target_dir: Option<PathBuf>,
    /// Cargo's arguments, which [`super::cli::parse`] moves here.
    #[arg(last = true, hide = true)]
    cargo: Vec<OsString>,
}

#[derive(Args)]
pub struct BuildFlags {
    #[command(flatten)]
    cargo: CargoFlags,
    #[command(flatten)]
    kernels: KernelOptions,
}

impl CargoFlags {
    pub fn resolve(self) -> Arguments {
        let Self { target_dir, mut cargo } = self;
        let trailing = cargo.split_off(cargo.iter().take_while(|arg| *arg != "--").count());
        Arguments { target_dir, cargo, trailing, ..Arguments::default() }
    }
}

impl BuildFlags {
    /// Checks that kernels can be built so on this host.
    pub fn resolve(self) -> Result<Arguments> {
        toolchain::check_host(HOST)?;
        Ok(Arguments { kernels: self.kernels.resolve()?, ..self.cargo.resolve() })
    }
}

/// What to run Cargo with.
#[derive(Debug, Default)]
pub struct Arguments {
    pub kernels: KernelOptions,
    /// What `--target-dir` gave. Our folder goes under it.
    pub target_dir: Option<PathBuf>,
    /// What runs the program in place of the user's runner, or nothing.
    pub runner: Vec<OsString>,
    /// Cargo's own, up to any `--`.
    pub cargo: Vec<OsString>,
    /// The `--`, and all after it.
    pub trailing: Vec<OsString>,
}

impl Arguments {
    /// Removes Cargo's `--message-format`, and gives its value.
    pub fn take_message_format(&mut self) -> Option<OsString> {
        const OPTION: &str = "--message-format";
        let at = self.cargo.iter().position(|arg| is_option(arg, OPTION))?;
        let value = self.value_at(at)?;
        self.cargo.drain(at..at + if self.cargo[at] == OPTION { 2 } else { 1 });
        Some(value)
    }

    fn value_at(&self, at: usize) -> Option<OsString> {
        match self.cargo[at].to_str()?.split_once('=') {
            Some((_, value)) => Some(value.into()),
            None => self.cargo.get(at + 1).filter(|next| !is_flag(next)).cloned(),
        }
    }

    /// Every value of one of Cargo's options.
    pub fn values(&self, option: &str) -> impl Iterator<Item = OsString> {
        let places = (0..self.cargo.len()).filter(move |&at| is_option(&self.cargo[at], option));
        places.filter_map(|at| self.value_at(at))
    }

    /// Whether a long option is there.
    pub fn has(&self, option: &str) -> bool {
        self.cargo.iter().any(|arg| is_option(arg, option))
    }

    /// Whether the user chose a profile.
    pub fn chooses_profile(&self) -> bool {
        let mut clusters = self.cargo.iter().filter_map(|arg| arg.to_str()?.strip_prefix('-'));
        // In a cluster such as `-qr`, any other letter takes the rest as its value.
        let has_r = clusters.any(|letters| letters.trim_start_matches(['q', 'v']).starts_with('r'));
        has_r || self.has("--release") || self.has("--profile")
    }
}

fn is_flag(arg: &OsStr) -> bool {
    arg.as_encoded_bytes().starts_with(b"--")
}

fn is_option(arg: &OsStr, option: &str) -> bool {
    let rest = arg.as_encoded_bytes().strip_prefix(option.as_bytes());
    rest.is_some_and(|rest| rest.is_empty() || rest[0] == b'=')
}
