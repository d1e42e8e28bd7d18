//! What Warplift's tests share: NVIDIA's tools, the built command, and scratch projects.
//!
//! Every function panics when it can't do its job, with what the failing program printed.

pub mod c_type;
pub mod conda;
mod fixtures;
pub mod layers;
pub mod nvidia;
mod project;
pub mod python;

use std::convert::Infallible;
use std::ffi::OsString;
use std::fmt::Debug;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, os};

use cargo_metadata::{Message, Metadata, MetadataCommand};

pub use project::Project;

const TOOL_PACKAGE: &str = "cargo-warplift";
const DRIVER_PACKAGES: [&str; 2] = ["warplift-test-libcuda", "warplift-test-libhip"];

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in tests/")
}

/// The checkout's target directory. The workspace's builds share it.
pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Runs `program` in the root, without what Cargo told this process about its own package.
///
/// Build scripts that watch those variables would otherwise run again and again.
pub fn command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    for (name, _) in env::vars_os() {
        let starts = |start: &&str| name.to_string_lossy().starts_with(start);
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(starts) {
            command.env_remove(name);
        }
    }
    command.current_dir(root()).env("CARGO_TARGET_DIR", target_dir());
    command
}

/// Plain Cargo, in the root.
pub fn cargo() -> Command {
    command(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// `cargo warplift`, in the root, as built from the working tree.
pub fn warplift() -> Command {
    command(tool())
}

/// The `cargo-warplift` executable, built on first use.
pub fn tool() -> &'static Path {
    static TOOL: LazyLock<PathBuf> = LazyLock::new(|| prebuilt(TOOL_PACKAGE));
    &TOOL
}

/// A folder that holds the test driver under the driver's names and NCCL's, built on first use.
pub fn test_driver_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        install(DRIVER_PACKAGES[0], "test-driver", &["libcuda.so.1", "libcuda.so", "libnccl.so"])
    });
    &FOLDER
}

/// A folder that holds the stand-in for HIP, built on first use.
pub fn test_hip_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        install(DRIVER_PACKAGES[1], "test-hip", &["libamdhip64.so.7", "libamdhip64.so"])
    });
    &FOLDER
}

/// Builds a shared library, and gives a folder of the target directory that has it under these names.
fn install(package: &str, folder: &str, names: &[&str]) -> PathBuf {
    let library = prebuilt(package);
    let _alone = lock(folder);
    let folder = target_dir().join(folder);
    fs::create_dir_all(&folder).expect("the target directory is writable");
    for link in names.iter().map(|name| folder.join(name)) {
        if !fs::read_link(&link).is_ok_and(|target| target == library) {
            let _ = fs::remove_file(&link);
            os::unix::fs::symlink(&library, link).expect("the target directory is writable");
        }
    }
    folder
}

/// Builds the command and the test drivers, and gives the variables that tell other processes where
/// those are. With them, no test waits for Cargo's lock while something else is being built.
pub fn prebuild() -> Vec<(String, PathBuf)> {
    let packages = Vec::from_iter([TOOL_PACKAGE].into_iter().chain(DRIVER_PACKAGES));
    // Together, they share their dependencies, and the compiler and the simulator build side by side.
    let chosen = packages.iter().flat_map(|package| ["--package", package]);
    let built = artifacts(cargo().arg("build").args(chosen));
    let variable = |package: &&str| {
        let own =
            built.iter().find(|built| prebuilt_variable(&built.name) == prebuilt_variable(package));
        (prebuilt_variable(package), own.expect("each is named after its package").file.clone())
    };
    packages.iter().map(variable).collect()
}

fn prebuilt_variable(package: &str) -> String {
    format!("PREBUILT_{}", package.to_uppercase().replace('-', "_"))
}

fn prebuilt(package: &str) -> PathBuf {
    env::var_os(prebuilt_variable(package)).map_or_else(|| build(package, "dev"), PathBuf::from)
}

/// Cargo's description of the workspace's packages.
pub fn metadata() -> Metadata {
    let printed = cargo().args(["metadata", "--no-deps", "--format-version=1"]).succeeds().stdout;
    MetadataCommand::parse(printed).expect("Cargo's metadata")
}

/// Builds a package of the workspace, and gives its executable or shared library.
pub fn build(package: &str, profile: &str) -> PathBuf {
    let built = artifacts(cargo().args(["build", "--package", package, "--profile", profile]));
    built.last().unwrap_or_else(|| panic!("`{package}` links nothing")).file.clone()
}

/// An executable or shared library that Cargo built.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// Its target's name.
    pub name: String,
    /// Where it is.
    pub file: PathBuf,
}

/// Runs a Cargo build command, and gives the executables and `cdylib`s that it made.
pub fn artifacts(build: &mut Command) -> Vec<Artifact> {
    let linked = |built: cargo_metadata::Artifact| {
        let is_library = |file: &_| {
            built.target.is_cdylib() && Path::new(file).extension() == Some("so".as_ref())
        };
        let file = built.executable.or(built.filenames.into_iter().find(is_library))?;
        Some(Artifact { name: built.target.name, file: file.into() })
    };
    built_targets(build).into_iter().filter_map(linked).collect()
}

/// Runs a Cargo build command, and gives its message about each target, dependencies included.
pub fn built_targets(build: &mut Command) -> Vec<cargo_metadata::Artifact> {
    let printed = build.arg("--message-format=json-render-diagnostics").succeeds().stdout;
    let artifact = |message| match message {
        Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
        _ => None,
    };
    Message::parse_stream(printed.as_bytes()).filter_map(artifact).collect()
}

/// The folder into which pip installs `requirements/NAME.txt`, on first use. `options` are pip's.
pub fn pip_install(name: &str, options: &[&str]) -> PathBuf {
    let file = root().join(format!("tests/support/requirements/{name}.txt"));
    installed(name, &[&fs::read_to_string(&file).expect("the requirements")], |folder| {
        let mut pip = command("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-compile"]).args(options);
        pip.arg("--requirement").arg(&file).arg("--target").arg(folder).succeeds();
    })
}

/// The folder under `target/tools` that `install` fills, unless it did so before for the same packages.
pub fn installed(name: &str, packages: &[&str], install: impl FnOnce(&Path)) -> PathBuf {
    let tools = target_dir().join("tools");
    // Checkouts may share the folder through a link, and the stamp must be the same for all.
    let folder = tools.canonicalize().unwrap_or(tools).join(name);
    let _alone = lock(&format!("tool-{name}"));
    let Ok(()) =
        unless_done(&folder.join("installed"), format_args!("{folder:?} {packages:?}"), || {
            let _ = fs::remove_dir_all(&folder);
            install(&folder);
            Ok::<_, Infallible>(())
        });
    folder
}

/// Does the `work`, unless the file `stamp` says that it last succeeded with the same `inputs`.
pub fn unless_done<E>(
    stamp: &Path,
    inputs: impl Debug,
    work: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    let inputs = format!("{inputs:?}");
    if !fs::read_to_string(stamp).is_ok_and(|old| old == inputs) {
        let _ = fs::remove_file(stamp);
        work()?;
        fs::write(stamp, inputs).expect("the target directory is writable");
    }
    Ok(())
}

/// The search path, with this folder first.
pub fn path_with(folder: &Path) -> OsString {
    let path = env::var_os("PATH").unwrap_or_default();
    env::join_paths([folder.into()].into_iter().chain(env::split_paths(&path))).expect("no colon")
}

/// Waits until no other process or thread holds the lock of this name. Dropping the file frees it.
pub fn lock(name: &str) -> File {
    fs::create_dir_all(target_dir()).expect("the target directory is writable");
    let file = File::create(target_dir().join(format!("{name}.lock"))).expect("a lock file");
    file.lock().expect("the file system has locks");
    file
}

/// What a program printed, and how it ended.
#[derive(Debug)]
pub struct Ran {
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    /// Its exit status.
    pub status: std::process::ExitStatus,
}

/// Ways to run a command in a test.
pub trait Run {
    /// Runs it, however it ends.
    fn ran(&mut self) -> Ran;
    /// Runs it, and panics unless it succeeds.
    fn succeeds(&mut self) -> Ran;
    /// Runs it, and panics if it succeeds.
    fn fails(&mut self) -> Ran;
    /// Makes its kernels run on the simulator.
    fn on_simulator(&mut self) -> &mut Self;
    /// Makes its kernels run on the test driver.
    fn on_test_driver(&mut self) -> &mut Self;
}

impl Run for Command {
    #[track_caller]
    fn ran(&mut self) -> Ran {
        let Output { status, stdout, stderr } = match self.output() {
            Ok(output) => output,
            Err(error) => panic!("could not run {:?}: {error}", self.get_program()),
        };
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Ran { stdout: text(stdout), stderr: text(stderr), status }
    }

    #[track_caller]
    fn succeeds(&mut self) -> Ran {
        expect(self, true)
    }

    #[track_caller]
    fn fails(&mut self) -> Ran {
        expect(self, false)
    }

    fn on_simulator(&mut self) -> &mut Self {
        // As many devices as the test driver has.
        self.env("WARPLIFT_DEVICE", "sim").env("WARPLIFT_SIM_DEVICES", "2")
    }

    fn on_test_driver(&mut self) -> &mut Self {
        // Its times are a simulation's, and have no place in the user's cache.
        self.env("WARPLIFT_AUTOTUNE", "off");
        self.env("WARPLIFT_DEVICE", "cuda").env("LD_LIBRARY_PATH", test_driver_folder())
    }
}

#[track_caller]
fn expect(command: &mut Command, success: bool) -> Ran {
    let ran = command.ran();
    assert!(
        ran.status.success() == success,
        "{:?} {:?} ended with {}\n--- stdout\n{}\n--- stderr\n{}",
        command.get_program(),
        Vec::from_iter(command.get_args()),
        ran.status,
        ran.stdout,
        ran.stderr
    );
    ran
}
