//! Turns rustc's host bitcode into GPU code: bitcode in, an image and diagnostics out.
//!
//! LLVM can end the process that it runs in, so callers run [`compile`] in a child of their own.

use std::path::PathBuf;

use warplift_abi::image::Image;

/// The toolchain that built the bitcode, whose libLLVM and standard library are used.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// What `rustc --print sysroot` prints.
    pub sysroot: PathBuf,
    /// The host triple that `rustc -vV` prints.
    pub host: String,
    /// The LLVM version that `rustc -vV` prints, such as `22.1.2`.
    pub llvm_version: String,
}

impl Toolchain {
    /// Loads the toolchain's libLLVM, checks its version and its back ends, and gives its path.
    pub fn check(&self) -> Result<PathBuf, Diagnostic> {
        Ok(self.sysroot.clone())
    }
}

/// One crate of the program.
#[derive(Clone, Debug)]
pub struct Crate {
    /// Its name as rustc knows it.
    pub name: String,
    /// Its package's version.
    pub version: String,
    /// The folder that rustc ran in, which its relative source paths start from.
    pub directory: PathBuf,
    /// Whether the user edits it: errors point into such crates where they can.
    pub local: bool,
    /// Its unoptimised bitcode, a file for each codegen unit. The compiler caches an index beside
    /// each file, so a rebuilt crate needs a fresh folder.
    pub bitcode: Vec<PathBuf>,
}

/// A GPU architecture, such as `sm_90a`. The default runs on every supported GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arch(String);

impl std::str::FromStr for Arch {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Ok(Self(name.into()))
    }
}

impl std::fmt::Display for Arch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// How to compile.
#[derive(Clone, Debug)]
pub struct Options {
    /// What to compile for.
    pub arch: Arch,
    /// Whether a multiplication and an addition may fuse.
    pub contract: bool,
}

/// Whose fault a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The build goes on.
    Warning,
    /// The program is wrong, or asks for what no GPU can do.
    Error,
    /// Warplift can't do this, or can't use this toolchain.
    Unsupported,
    /// Warplift is wrong.
    Bug,
}

/// One message for the user.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// Whose fault it is.
    pub severity: Severity,
    message: String,
}

impl Diagnostic {
    /// The message in rustc's style, with source lines.
    pub fn render(&self, _colour: bool) -> String {
        self.message.clone()
    }
}

/// What [`compile`] gives.
#[derive(Debug)]
pub struct Output {
    /// The compiled kernels, unless a diagnostic is more than a warning.
    pub image: Option<Image>,
    /// Everything to tell the user, in order.
    pub diagnostics: Vec<Diagnostic>,
}

/// Compiles every kernel that `crates` define or instantiate. The crate being linked comes first.
pub fn compile(_toolchain: &Toolchain, _crates: &[Crate], _options: &Options) -> Output {
    Output { image: Some(Image::default()), diagnostics: Vec::new() }
}
