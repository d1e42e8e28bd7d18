//! A scratch Cargo project that depends on the working tree's Warplift.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::{Run, cargo, command, lock, nvidia, root, target_dir, tool};

/// The profiles of every project. No kernel reaches these crates, and no test times them.
const PROFILES: &str = "\
[profile.release.package]
cl3.opt-level = 0
serde_core.opt-level = 0
warplift-runtime.opt-level = 0

[profile.dev.build-override]
debug = false

[profile.dev.package]
cl3.debug = false
serde_core.debug = false
warplift-runtime.debug = false
warplift-sim.debug = false
";

/// The folder that holds every project, their configuration and their target directory.
static SCRATCH: LazyLock<PathBuf> = LazyLock::new(|| {
    let scratch = Project { folder: target_dir().join("scratch") };
    let _alone = lock("scratch");
    let file = ".cargo/config.toml";
    let configuration = format!("build.rustc-wrapper = {:?}\n\n{PROFILES}", quick_wrapper());
    // Another process's Cargo may be reading it.
    if !fs::read_to_string(scratch.folder.join(file)).is_ok_and(|old| old == configuration) {
        scratch.write(file, configuration);
    }
    scratch.folder
});

/// The rustc wrapper that leaves the host's code unoptimised.
fn quick_wrapper() -> PathBuf {
    root().join("xtask/quick.sh")
}

/// A project under `target/scratch`, left there to look at. All share one target directory, where
/// Cargo tells packages apart by name, so each package's name must be unique among the tests.
pub struct Project {
    /// Its root.
    pub folder: PathBuf,
}

impl Project {
    /// An empty folder, with the checkout's lock file so that dependencies have the same versions.
    pub fn empty(name: &str) -> Self {
        let folder = SCRATCH.join(name);
        let _ = fs::remove_dir_all(&folder);
        let project = Self { folder };
        project.write("Cargo.lock", fs::read(root().join("Cargo.lock")).expect("the lock file"));
        project
    }

    /// A package with no sources yet. `manifest_end` goes on from its `[dependencies]`.
    pub fn new(name: &str, manifest_end: &str) -> Self {
        let project = Self::empty(name);
        let manifest = Self::manifest(name, "0.1.0", manifest_end);
        project.write("Cargo.toml", format!("[workspace]\n\n{manifest}"));
        project
    }

    /// The manifest of a package that depends on Warplift without its simulator, which takes long
    /// to compile. Its kernels run [on the test driver](Run::on_test_driver).
    pub fn manifest(name: &str, version: &str, end: &str) -> String {
        let library = root().join("crates/warplift");
        format!(
            "[package]\nname = {name:?}\nversion = {version:?}\nedition = \"2024\"\n\n\
             [dependencies]\nwarplift = {{ path = {library:?}, default-features = false }}\n{end}\n"
        )
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a writable folder");
        fs::write(path, contents).expect("a writable file");
        self
    }

    /// The projects' target directory. Were it the checkout's, they would wait for its builds.
    pub fn target_dir() -> PathBuf {
        SCRATCH.join("target")
    }

    /// `cargo warplift` in the project, with `args` split at spaces.
    pub fn warplift(&self, args: &str) -> Command {
        self.command(tool(), args)
    }

    /// The same, in a project that has the simulator: it runs the kernels, and is not optimised.
    pub fn simulated(&self, args: &str) -> Command {
        let mut command = self.warplift(args);
        // The project's own configuration may name another wrapper.
        command.on_simulator().env("RUSTC_WRAPPER", quick_wrapper());
        command
    }

    /// Plain Cargo in the project, with `args` split at spaces.
    pub fn cargo(&self, args: &str) -> Command {
        self.within(cargo(), args)
    }

    /// Any program in the project, with `args` split at spaces.
    pub fn command(&self, program: &Path, args: &str) -> Command {
        self.within(command(program), args)
    }

    fn within(&self, mut command: Command, args: &str) -> Command {
        command.current_dir(&self.folder).args(args.split_whitespace());
        command.env("CARGO_TARGET_DIR", Self::target_dir());
        command.env("CARGO_TERM_COLOR", "never").env("RUST_BACKTRACE", "0");
        // CI sets this for the workspace. A project must have a user's debug information.
        command.env_remove("CARGO_PROFILE_DEV_DEBUG");
        command
    }

    /// The PTX that `cargo warplift inspect` prints, once `ptxas` has accepted it.
    #[track_caller]
    pub fn ptx(&self, args: &str) -> String {
        let ptx = self.warplift(&format!("inspect {args}")).succeeds().stdout;
        nvidia::ptxas(&ptx, nvidia::target_of(&ptx));
        ptx
    }
}
