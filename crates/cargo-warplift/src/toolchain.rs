//! What rustc says of itself, asked once for each toolchain and not once for each crate.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::system;

/// What every refusal of a host or target ends with.
const SUPPORTED: &str = "Warplift needs 64-bit Linux with glibc (x86-64 or AArch64), whose Rust \
    toolchains ship libLLVM. On Windows, use WSL2; on macOS, a Linux container";

/// The toolchain that is building the project.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Toolchain {
    pub sysroot: PathBuf,
    pub host: String,
    /// Such as `1.95.0` or `1.97.0-nightly`.
    pub release: String,
    pub llvm_version: String,
}

impl Toolchain {
    /// Asks `rustc`, which is a program and its first arguments.
    pub fn ask(rustc: &[OsString]) -> Result<Self> {
        let ask = |question| system::stdout_of(system::command(rustc).arg(question));
        let version = ask("-vV")?;
        let field = |name: &str| {
            let value = version.lines().find_map(|line| line.strip_prefix(name));
            value.map(str::to_owned).with_context(|| format!("`rustc -vV` printed no `{name}`"))
        };
        Ok(Self {
            sysroot: ask("--print=sysroot")?.trim_end_matches('\n').into(),
            host: field("host: ")?,
            release: field("release: ")?,
            llvm_version: field("LLVM version: ")?,
        })
    }

    /// Like [`Self::ask`], remembering the answer in `folder` until the compiler is replaced.
    pub fn cached(rustc: &[OsString], folder: &Path) -> Result<Self> {
        let file = folder.join("toolchain.json");
        if let Ok((identity, known)) = system::load::<(String, Self)>(&file)
            && known.identity(rustc).is_ok_and(|now| now == identity)
        {
            return Ok(known);
        }
        let toolchain = Self::ask(rustc)?;
        if let Ok(identity) = toolchain.identity(rustc) {
            system::store(&file, &(identity, &toolchain))?;
        }
        Ok(toolchain)
    }

    fn identity(&self, rustc: &[OsString]) -> Result<String> {
        let binary = system::file_identity(&self.sysroot.join("bin/rustc"))?;
        // A bare `rustc` is whichever these choose.
        let choice = ["RUSTUP_TOOLCHAIN", "PATH"].map(env::var_os);
        Ok(system::digest((rustc, binary, choice)))
    }

    /// Whether it allows unstable features of its own accord.
    pub fn is_nightly(&self) -> bool {
        self.release.ends_with("-nightly") || self.release.ends_with("-dev")
    }

    /// As the compiler takes it, for a program that is to run on `target`.
    pub fn for_compiler(&self, target: &str) -> warplift_compiler::Toolchain {
        warplift_compiler::Toolchain {
            sysroot: self.sysroot.clone(),
            host: self.host.clone(),
            target: target.into(),
            llvm_version: self.llvm_version.clone(),
        }
    }
}

/// Refuses a host that Warplift can't work on.
pub fn check_host(triple: &str) -> Result<()> {
    match triple {
        "x86_64-unknown-linux-gnu" | "aarch64-unknown-linux-gnu" => Ok(()),
        _ => bail!("`{triple}` is not a supported host. {SUPPORTED}"),
    }
}
