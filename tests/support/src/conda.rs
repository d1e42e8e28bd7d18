//! LLVM's tools, `spirv-val` and PoCL, an OpenCL for CPUs, all from conda-forge.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::{Run, command, installed, path_with};

const PACKAGES: [&str; 3] = ["llvm-tools=22.1.2", "pocl-cpu=7.1", "spirv-tools=2024.3"];

/// Any of these installs them, with no root, and from the mirror that it is set to use.
const CLIENTS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// Why [`home`] gives nothing.
pub const MISSING: &str =
    "LLVM's tools and PoCL are installed by micromamba, mamba or conda, and none is on the PATH";

/// Where they are installed, which is done on first use.
pub fn home() -> Option<&'static Path> {
    static HOME: LazyLock<Option<PathBuf>> = LazyLock::new(|| install("opencl", &PACKAGES));
    HOME.as_deref()
}

/// The program that installs them, if there is one.
pub fn client() -> Option<&'static str> {
    CLIENTS.into_iter().find(|client| command(client).arg("--version").output().is_ok())
}

/// The folder of that name that has these packages, unless there is no client to install them.
/// The client's own options can come among them.
pub fn install(name: &str, packages: &[&str]) -> Option<PathBuf> {
    let client = client()?;
    Some(installed(name, packages, |folder| {
        let options =
            ["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"];
        command(client).args(options).arg("--prefix").arg(folder).args(packages).succeeds();
    }))
}

/// One of the programs, such as `spirv-val` or `llvm-objdump`.
pub fn tool(name: &str) -> Command {
    command(home().expect(MISSING).join("bin").join(name))
}

/// Lets a build find `llc`.
pub fn add_to_path(command: &mut Command) -> &mut Command {
    command.env("PATH", path_with(&home().expect(MISSING).join("bin")))
}

/// Makes a program's kernels run on PoCL.
pub fn on_pocl(command: &mut Command) -> &mut Command {
    let home = home().expect(MISSING);
    command
        .env("WARPLIFT_DEVICE", "opencl")
        .env("OPENCL_DYLIB_PATH", home.join("lib/libOpenCL.so.1"));
    command.env("OCL_ICD_VENDORS", home.join("etc/OpenCL/vendors"));
    command.env("POCL_CACHE_DIR", home.join("cache")).env("POCL_KERNEL_CACHE", "0")
}
