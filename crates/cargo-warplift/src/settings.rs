//! What the command tells the parts that Cargo starts, through the environment.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use warplift_abi::target;

use crate::{ptx_files, system};

/// Holds the [`Settings`], as JSON.
pub const VARIABLE: &str = "__WARPLIFT_SETTINGS";

/// Every crate is made to depend on this variable, which holds [`RECIPE`].
pub const RECIPE_VARIABLE: &str = "__WARPLIFT_RECIPE";

/// Raise this when the wrapper's flags or records change, so that Cargo rebuilds every crate.
pub const RECIPE: &str = "1";

/// Only linked crates are made to depend on this variable, which changes with the options and with
/// the tool. So those give new kernels without rebuilding any dependency.
pub const KERNELS_VARIABLE: &str = "__WARPLIFT_KERNELS";

/// The options that shape kernels.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelOptions {
    /// What each `--arch` gave, sorted.
    pub arch: Vec<String>,
    /// Whether binary code comes with its assembly, for `inspect`.
    pub keep_assembly: bool,
    /// Whether `--no-fmad` was given.
    pub no_fmad: bool,
    pub lineinfo: bool,
    pub device_debug: bool,
    pub unchecked_indexing: bool,
    pub materialize_cubin: bool,
    pub resources: bool,
    /// The `ptxas` for those two, if there is one, and what changes when it is replaced.
    pub ptxas: Option<(PathBuf, String)>,
    /// The folder for `pipeline`'s files, and what makes each run of it link again.
    pub stages: Option<(PathBuf, String)>,
    /// The same for what `export` and `emit-ltoir` need of each crate.
    pub export: Option<(PathBuf, String)>,
    /// What makes each build link again, if it is to write the IR for libNVVM.
    pub nvvm_ir: Option<String>,
}

impl KernelOptions {
    /// The families of GPUs that get code.
    pub fn families(&self) -> u32 {
        let families = self.arch.iter().filter_map(|arch| target::of_arch(arch));
        families.reduce(|all, family| all | family).unwrap_or(target::NVPTX)
    }

    /// The NVIDIA architectures among those that were asked for.
    pub fn nvidia_archs(&self) -> impl Iterator<Item = &String> {
        self.arch.iter().filter(|arch| target::of_arch(arch) == Some(target::NVPTX))
    }
}

/// The options, and the user's own programs that ours stand in front of.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub kernels: KernelOptions,
    pub rustc_wrapper: Option<PathBuf>,
    pub rustc: PathBuf,
    pub rustdoc: Option<PathBuf>,
    /// The runner and its arguments, or nothing.
    pub runner: Vec<OsString>,
    /// The packages that get `<crate>.ptx`.
    #[serde(default)]
    pub ported: Vec<ptx_files::Package>,
}

impl Settings {
    /// The settings of the command that this process runs under, if any.
    pub fn inherited() -> Result<Option<Self>> {
        let Ok(json) = env::var(VARIABLE) else { return Ok(None) };
        serde_json::from_str(&json).with_context(|| format!("{VARIABLE} is malformed"))
    }

    /// Hands the settings to `cargo` and all that it starts.
    pub fn pass_to(&self, cargo: &mut Command) -> Result<()> {
        let tool = system::file_identity(&env::current_exe()?)?;
        cargo
            .env(VARIABLE, serde_json::to_string(self)?)
            .env(RECIPE_VARIABLE, RECIPE)
            .env(KERNELS_VARIABLE, system::digest((tool, serde_json::to_string(&self.kernels)?)));
        Ok(())
    }
}
