//! What the command tells the parts that Cargo starts, through the environment.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde::{Deserialize, Serialize};
use warplift_abi::target;
use warplift_compiler::Arch;

use crate::{ptx_files, system, toolkit};

/// Holds the [`Settings`], as JSON.
pub const VARIABLE: &str = "__WARPLIFT_SETTINGS";

/// Every crate is made to depend on this variable, which holds [`RECIPE`].
pub const RECIPE_VARIABLE: &str = "__WARPLIFT_RECIPE";

/// Raise this when the wrapper's flags or records change, so that Cargo rebuilds every crate.
pub const RECIPE: &str = "1";

/// Only linked crates are made to depend on this variable, which changes with the options and with
/// the tool. So those give new kernels without rebuilding any dependency.
pub const KERNELS_VARIABLE: &str = "__WARPLIFT_KERNELS";

/// The options that shape kernels, as they are typed after a command or in `WARPLIFT_FLAGS`.
#[derive(Clone, Debug, Default, Parser, Serialize, Deserialize)]
#[command(about = None, long_about = None, next_help_heading = "Options for kernels", args_override_self = true)]
#[serde(default)]
pub struct KernelOptions {
    /// Compile for sm_XX, gfxXXX or spirv; repeatable [default: sm_75 and up]
    #[arg(long, value_parser = |name: &str| name.parse::<Arch>().map(|_| name.to_owned()))]
    pub arch: Vec<String>,
    /// Never fuse a multiplication and an addition
    #[arg(long)]
    pub no_fmad: bool,
    /// Give each kernel only its general entry, which builds sooner and runs slower
    #[arg(long)]
    pub no_variants: bool,
    /// Report registers, spills and shared memory, and point at slow code
    ///
    /// The figures are those of ptxas, for --arch or else the oldest architecture that runs each kernel.
    ///
    /// Two warnings need no ptxas. A kernel that computes in f64 and stores none usually has a float literal
    /// with no type. One that keeps bytes in local memory usually has an array with a computed index, or
    /// passes a reference to a call that is not inlined.
    #[arg(long)]
    pub resources: bool,
    /// Say which source line each instruction comes from, for profilers
    ///
    /// It includes the calls that each was inlined through. The instructions stay the same, and the PTX holds
    /// the sources' full paths.
    #[arg(long)]
    pub lineinfo: bool,
    /// Add a debugger's tables, at a large cost in speed
    ///
    /// It keeps the driver from optimising. Warplift still inlines and optimises, so many variables are gone.
    #[arg(long)]
    pub device_debug: bool,
    /// Embed machine code from ptxas too (needs --arch)
    ///
    /// The driver then need not compile. The PTX is used wherever the machine code does not load.
    #[arg(long)]
    pub materialize_cubin: bool,
    /// Write CRATE.ll for libNVVM, and leave missing symbols to nvJitLink
    ///
    /// The file goes beside the manifest, and is the IR that emit-ltoir compiles. Don't pass it to
    /// nvvmVerifyProgram, which refuses some intrinsics that libNVVM does compile, such as llvm.fabs.
    #[arg(long)]
    pub emit_nvvm_ir: bool,
    /// Remove bounds checks, so that a bad index is undefined behaviour
    ///
    /// This applies to every kernel, even in a safe launch.
    #[arg(long)]
    pub unchecked_indexing: bool,
    /// Whether binary code comes with its assembly, for `inspect`.
    #[arg(skip)]
    pub keep_assembly: bool,
    /// The `ptxas` for machine code and resources, if there is one, and its [`system::file_identity`].
    #[arg(skip)]
    pub ptxas: Option<(PathBuf, String)>,
    /// The folder for `pipeline`'s files.
    #[arg(skip)]
    pub stages: Option<PathBuf>,
    /// The folder for what `export` and `emit-ltoir` need of each crate.
    #[arg(skip)]
    pub export: Option<PathBuf>,
}

impl KernelOptions {
    /// Checks the options against each other, and finds the tools that they need.
    pub fn resolve(mut self) -> Result<Self> {
        self.arch.sort();
        self.arch.dedup();
        ensure!(
            !self.materialize_cubin || self.nvidia_archs().next().is_some(),
            "`--materialize-cubin` needs `--arch` with an NVIDIA GPU, since machine code is for one architecture"
        );
        if self.materialize_cubin || self.resources {
            self.ptxas = match toolkit::find("ptxas") {
                Ok(path) => Some((path.clone(), system::file_identity(&path)?)),
                Err(error) if self.materialize_cubin => return Err(error),
                Err(_) => None,
            };
        }
        Ok(self)
    }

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

/// The options, and the user's own programs, which ours wrap.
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
        let KernelOptions { emit_nvvm_ir, stages, export, .. } = &self.kernels;
        // These files are written while linking, so each run must link again.
        let nonce = (*emit_nvvm_ir || stages.is_some() || export.is_some()).then(SystemTime::now);
        cargo.env(VARIABLE, serde_json::to_string(self)?).env(RECIPE_VARIABLE, RECIPE).env(
            KERNELS_VARIABLE,
            system::digest((tool, nonce, serde_json::to_string(&self.kernels)?)),
        );
        Ok(())
    }
}
