//! What Warplift's tests share: NVIDIA's tools, the built command, and scratch projects.
//!
//! Every function panics when it can't do its job, with what the failing program printed.

pub mod c_type;
pub mod conda;
mod interop;
pub mod layers;
pub mod nvidia;
mod project;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, os};

use serde_json::Value;

pub use project::Project;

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
    static TOOL: LazyLock<PathBuf> = LazyLock::new(|| build("cargo-warplift", "dev"));
    &TOOL
}

/// A folder that holds the test driver under both of the driver's names, built on first use.
pub fn test_driver_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        install("warplift-test-libcuda", "test-driver", ["libcuda.so.1", "libcuda.so"])
    });
    &FOLDER
}

/// A folder that holds the stand-in for HIP, built on first use.
pub fn test_hip_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        install("warplift-test-libhip", "test-hip", ["libamdhip64.so.7", "libamdhip64.so"])
    });
    &FOLDER
}

/// Builds a shared library, and gives a folder of the target directory that has it under two names.
fn install(package: &str, folder: &str, names: [&str; 2]) -> PathBuf {
    let library = build(package, "dev");
    let _alone = lock(folder);
    let folder = target_dir().join(folder);
    fs::create_dir_all(&folder).expect("the target directory is writable");
    for link in names.map(|name| folder.join(name)) {
        if !fs::read_link(&link).is_ok_and(|target| target == library) {
            let _ = fs::remove_file(&link);
            os::unix::fs::symlink(&library, link).expect("the target directory is writable");
        }
    }
    folder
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
    let messages = build.arg("--message-format=json-render-diagnostics").succeeds().stdout;
    let artifact = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let library = || {
            let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
            let is_cdylib = message["target"]["crate_types"].as_array()?.contains(&"cdylib".into());
            files.find(|file| is_cdylib && file.ends_with(".so"))
        };
        let file = message["executable"].as_str().or_else(library)?.into();
        Some(Artifact { name: message["target"]["name"].as_str()?.into(), file })
    };
    messages.lines().filter_map(artifact).collect()
}

/// The folder under `target/tools` that `install` fills, unless it did so before for the same packages.
pub fn installed(name: &str, packages: &[&str], install: impl FnOnce(&Path)) -> PathBuf {
    let folder = target_dir().join("tools").join(name);
    let _alone = lock(&format!("tool-{name}"));
    let (stamp, wanted) = (folder.join("installed"), format!("{folder:?} {packages:?}"));
    if !fs::read_to_string(&stamp).is_ok_and(|found| found == wanted) {
        let _ = fs::remove_dir_all(&folder);
        install(&folder);
        fs::write(stamp, wanted).expect("the target directory is writable");
    }
    folder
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
        self.env("WARPLIFT_DEVICE", "cuda").env("LD_LIBRARY_PATH", test_driver_folder())
    }
}

#[track_caller]
fn expect(command: &mut Command, success: bool) -> Ran {
    let ran = command.ran();
    let (program, args) = (command.get_program(), command.get_args().collect::<Vec<_>>());
    assert!(
        ran.status.success() == success,
        "{program:?} {args:?} ended with {}\n--- stdout\n{}\n--- stderr\n{}",
        ran.status,
        ran.stdout,
        ran.stderr
    );
    ran
}
