//! Takes our own options out of a command line, and leaves Cargo's as they are.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};
use warplift_compiler::Arch;

use crate::settings::KernelOptions;
use crate::{system, toolkit};

/// The arguments after a command's name.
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
    pub fn parse(args: &[OsString]) -> Result<Self> {
        let end = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
        let mut this =
            Self { cargo: args[..end].into(), trailing: args[end..].into(), ..Self::default() };
        this.target_dir = this.take("--target-dir")?.map(PathBuf::from);
        while let Some(arch) = this.take_next("--arch")? {
            let arch = arch.to_string_lossy();
            arch.parse::<Arch>().map_err(|error| anyhow!("{error}"))?;
            this.kernels.arch.push(arch.into());
        }
        this.kernels.arch.sort();
        this.kernels.arch.dedup();
        this.kernels.no_fmad = this.take_flag("--no-fmad");
        this.kernels.lineinfo = this.take_flag("--lineinfo");
        this.kernels.device_debug = this.take_flag("--device-debug");
        this.kernels.unchecked_indexing = this.take_flag("--unchecked-indexing");
        this.kernels.materialize_cubin = this.take_flag("--materialize-cubin");
        this.kernels.resources = this.take_flag("--resources");
        let now = || system::digest(SystemTime::now());
        this.kernels.nvvm_ir = this.take_flag("--emit-nvvm-ir").then(now);
        let KernelOptions { materialize_cubin, resources, .. } = this.kernels;
        ensure!(
            !materialize_cubin || this.kernels.nvidia_archs().next().is_some(),
            "`--materialize-cubin` needs `--arch` with an NVIDIA GPU, since machine code is for one architecture"
        );
        if materialize_cubin || resources {
            this.kernels.ptxas = match toolkit::find("ptxas") {
                Ok(path) => Some((path.clone(), system::file_identity(&path)?)),
                Err(error) if materialize_cubin => return Err(error),
                Err(_) => None,
            };
        }
        Ok(this)
    }

    /// Removes an option that has no value, and says whether it was there.
    pub fn take_flag(&mut self, flag: &str) -> bool {
        self.cargo.extract_if(.., |arg| arg == flag).count() > 0
    }

    /// Removes an option that has a value, and gives the value.
    pub fn take(&mut self, option: &str) -> Result<Option<OsString>> {
        let value = self.take_next(option)?;
        ensure!(!self.has(option), "`{option}` was given more than once");
        Ok(value)
    }

    /// The same, for one that may be given again.
    fn take_next(&mut self, option: &str) -> Result<Option<OsString>> {
        let Some(at) = self.cargo.iter().position(|arg| is_option(arg, option)) else {
            return Ok(None);
        };
        let value = self.value_at(at).with_context(|| format!("`{option}` needs a value"))?;
        let width = if self.cargo[at] == option { 2 } else { 1 };
        self.cargo.drain(at..at + width);
        Ok(Some(value))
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

    /// Whether a short flag is there, alone or in a cluster such as `-qr`.
    pub fn has_short(&self, flag: char) -> bool {
        let mut clusters = self.cargo.iter().filter_map(|arg| arg.to_str()?.strip_prefix('-'));
        // Any other letter takes the rest of the cluster as its value.
        clusters.any(|it| it.chars().take_while(|it| "hqrv".contains(*it)).any(|it| it == flag))
    }

    /// Whether the user chose a profile.
    pub fn chooses_profile(&self) -> bool {
        self.has("--release") || self.has("--profile") || self.has_short('r')
    }
}

fn is_flag(arg: &OsStr) -> bool {
    arg.as_encoded_bytes().starts_with(b"--")
}

fn is_option(arg: &OsStr, option: &str) -> bool {
    let rest = arg.as_encoded_bytes().strip_prefix(option.as_bytes());
    rest.is_some_and(|rest| rest.is_empty() || rest[0] == b'=')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments> {
        Arguments::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn takes_ours_and_leaves_the_rest_in_order() {
        let args = parse("-p a --arch=sm_90 --target-dir t --no-fmad --bin b -- --arch x").unwrap();
        assert_eq!(args.cargo, ["-p", "a", "--bin", "b"]);
        assert_eq!(args.trailing, ["--", "--arch", "x"]);
        assert_eq!(args.kernels.arch, ["sm_90"]);
        let several = parse("--arch sm_90 --arch=gfx942 --arch sm_90").unwrap();
        assert_eq!(several.kernels.arch, ["gfx942", "sm_90"]);
        assert!(args.kernels.no_fmad && args.target_dir == Some("t".into()));
    }

    #[test]
    fn sees_a_profile_in_every_spelling() {
        for line in ["-r", "-qr", "--release", "--profile dev", "--profile=dev"] {
            assert!(parse(line).unwrap().chooses_profile(), "{line}");
        }
        for line in ["-prender", "--bin r", "-- --release"] {
            assert!(!parse(line).unwrap().chooses_profile(), "{line}");
        }
    }

    #[test]
    fn names_a_missing_or_repeated_value() {
        let error = |line| parse(line).unwrap_err().to_string();
        assert_eq!(error("--arch --release"), "`--arch` needs a value");
        assert_eq!(
            error("--target-dir a --target-dir b"),
            "`--target-dir` was given more than once"
        );
    }
}
