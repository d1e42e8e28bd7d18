//! Builds suites for AArch64, and runs them under QEMU, on the simulator.
//!
//! So the device compiler reads AArch64's IR, and the runtime and the simulator run as AArch64 code.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use warplift_test_support::{Run, cargo, command, conda, installed, path_with};

use crate::checks::{Check, Folder};
use crate::show;
use crate::suite::{Depth, Suite};
use crate::test::run_tests;

const TRIPLE: &str = "aarch64-unknown-linux-gnu";
const LINKER: &str = "aarch64-linux-gnu-gcc";

/// Unlike the usual build, it also runs the programs that a test starts.
const QEMU: &str = "qemu-execve-aarch64";

/// Those whose kernels depend on the host's calling convention, instructions, library or crates.
const SUITES: [&str; 3] = ["language", "crates", "hosted"];

pub fn all() -> Vec<Check> {
    let suites = Suite::all(Depth::Full).into_iter().filter(|suite| SUITES.contains(&&*suite.name));
    let run = |suite: &'static Suite| {
        let test = move || run_tests(crossed(&mut suite.test("release"))?.on_simulator(), &[]);
        let title = format!("`{}` tests, release, on AArch64", suite.name);
        Check::new(title, test).building_in(Folder::Kernels("release"))
    };
    let tool = Check::new("the command, type-checked for AArch64", || {
        show(crossed(cargo().args(["check", "--package", "cargo-warplift"]))?)
    });
    suites.map(run).chain([tool.building_in(Folder::Plain)]).collect()
}

/// Makes a Cargo command build for AArch64, and run what it builds under QEMU.
fn crossed(cargo: &mut Command) -> Result<&mut Command> {
    let found = command(LINKER).arg("--version").output();
    found.with_context(|| format!("`{LINKER}` is missing: install gcc-aarch64-linux-gnu"))?;
    let qemu = conda::install("qemu", &[&format!("{QEMU}=10.2.2")]).context(conda::MISSING)?;
    cargo.env("QEMU_EXECVE", qemu.join("bin").join(QEMU));
    cargo.env("PATH", path_with(&qemu.join("bin")));
    let libc = command(LINKER).arg("-print-file-name=libc.so.6").succeeds().stdout;
    let libc = fs::canonicalize(libc.trim_end()).context("the linker has no C library")?;
    cargo.env("QEMU_LD_PREFIX", libc.ancestors().nth(2).context("the C library has no root")?);
    let prefix = format!("CARGO_TARGET_{}", TRIPLE.to_uppercase().replace('-', "_"));
    cargo.env(format!("{prefix}_LINKER"), LINKER).env(format!("{prefix}_RUNNER"), QEMU);
    Ok(cargo.env("RUSTC", rustc()).args(["--target", TRIPLE]))
}

fn ask_rustc(question: &str) -> String {
    command("rustc").arg(question).succeeds().stdout.trim_end().into()
}

/// A compiler that has AArch64's standard library. If rustup has not added that, it is built.
fn rustc() -> PathBuf {
    let sysroot = PathBuf::from(ask_rustc("--print=sysroot"));
    if sysroot.join("lib/rustlib").join(TRIPLE).exists() {
        return sysroot.join("bin/rustc");
    }
    let version = ask_rustc("--version");
    let release = version.split(' ').nth(1).unwrap_or_default();
    let source = conda::install("rust-src", &[&format!("rust-src={release}")]);
    let source = source.unwrap_or_else(|| panic!("run `rustup target add {TRIPLE}`"));
    let build = |folder: &Path| {
        let library = source.join("lib/rustlib/src/rust/library");
        mirror(&sysroot, folder).and_then(|()| build_std(&library, folder)).expect("a sysroot");
    };
    installed("aarch64", &[&version], build).join("bin/rustc")
}

/// Makes `folder` a sysroot that has all of `original`'s libraries.
fn mirror(original: &Path, folder: &Path) -> Result<()> {
    ["bin", "lib/rustlib"].iter().try_for_each(|name| fs::create_dir_all(folder.join(name)))?;
    for name in ["lib", "lib/rustlib"] {
        for entry in fs::read_dir(original.join(name))? {
            let entry = entry?;
            if entry.file_name() != "rustlib" {
                symlink(entry.path(), folder.join(name).join(entry.file_name()))?;
            }
        }
    }
    symlink(original.join("bin/rustc"), folder.join("bin/original"))?;
    let script = "#!/bin/sh\nexec \"${0%/*}/original\" --sysroot \"${0%/*/*}\" \"$@\"\n";
    fs::write(folder.join("bin/rustc"), script)?;
    Ok(fs::set_permissions(folder.join("bin/rustc"), fs::Permissions::from_mode(0o755))?)
}

/// Builds the standard library into `sysroot` as Rust's releases are built, with the same paths in it.
fn build_std(library: &Path, sysroot: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let in_library = |args: &str| {
        let mut cargo = cargo();
        cargo.current_dir(library).args(args.split(' ')).env("RUSTC_BOOTSTRAP", "1");
        // Without this, the name of `std`'s archive has no hash.
        cargo.env("__CARGO_DEFAULT_LIB_METADATA", "stable");
        cargo.env("CARGO_TARGET_DIR", scratch.path()).env("CARGO_INCREMENTAL", "0");
        cargo
    };
    show(&mut in_library("fetch --locked"))?;
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo"))).context("no home")?;
    let mut flags = vec![
        "-Zforce-unstable-if-unmarked".to_owned(),
        format!("-Clinker={LINKER}"),
        "-Csymbol-mangling-version=v0".into(),
        "--remap-path-prefix==/rustc/source/library".into(),
        format!("--remap-path-prefix={}=/rustc/source/library", library.display()),
    ];
    for registry in fs::read_dir(home.join("registry/src"))? {
        flags.push(format!("--remap-path-prefix={}=/rust/deps", registry?.path().display()));
    }
    let mut build = in_library("build --locked -p sysroot --features backtrace --profile dist");
    build.args(["--config", "profile.dist.package.compiler_builtins.codegen-units=16"]);
    show(build.args(["--target", TRIPLE]).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")))?;

    let folder = sysroot.join("lib/rustlib").join(TRIPLE).join("lib");
    fs::create_dir_all(&folder)?;
    for entry in fs::read_dir(scratch.path().join(TRIPLE).join("dist/deps"))? {
        let file = entry?.path();
        if file.extension().is_some_and(|extension| extension == "rlib") {
            fs::copy(&file, folder.join(file.file_name().unwrap_or_default()))?;
        }
    }
    Ok(())
}
