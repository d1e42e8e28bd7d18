//! The test targets that need compiled kernels, and the kernels in a built program.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use warplift_abi::image::{Image, SECTION};
use warplift_test_support::{Artifact, artifacts, conda, metadata, root, target_dir, warplift};

use crate::checks::{Check, Folder};
use crate::gpt2::GPT2;

/// Rust's two profiles give the device compiler very different code.
pub const PROFILES: [&str; 2] = ["dev", "release"];

/// The suite whose host code is optimised as a user's is, since it tests launches and the runtime.
const OPTIMISED_ON_THE_HOST: &str = "run";

/// The suite of the core that every target has, and the architectures that stand for those. SPIR-V
/// is added where its tools can be installed.
pub const PORTABLE: (&str, &[&str]) = ("portable", &["sm_75", "gfx90a", "gfx942", "gfx1100"]);

/// The suites that are built for those architectures.
const FOR_EVERY_TARGET: [&str; 6] =
    [PORTABLE.0, "iterators", "algorithms", "programs", "tiles", TENSOR];

/// The suite of the GEMM and attention.
pub const TENSOR: &str = "tensor";

/// The suites of tiles, with the later architectures that have their own code in each.
const WITH_TILES: [(&str, &[&str]); 2] =
    [("tiles", &["sm_80", "sm_89", "sm_90a"]), (TENSOR, &["sm_80", "sm_90a"])];

/// At [`Depth::Usual`], this stands for AMD's other architectures, except in [`PORTABLE`].
const USUAL_AMD: &str = "gfx942";

/// At that depth these are built only for NVIDIA. `algorithms` uses iterators on the others, and `tiles` tiles.
const USUALLY_ONE_TARGET: [&str; 2] = ["iterators", TENSOR];

/// At that depth these are built only in `release`.
const USUALLY_RELEASE_ONLY: [&str; 4] = ["hosted", "language", "numbers", PORTABLE.0];

/// How many combinations of suite, profile and target a run covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Those that are worth their time for each change.
    Usual,
    /// All of them, for `test-full` and a real pack.
    Full,
}

pub const EDGES: &str = "warplift-edges";

/// Their other dependencies turn on features of the runtime's, so Cargo compiles it again for each.
const WITH_OWN_RUNTIME: [&str; 3] = ["warplift-crate-tests", EDGES, GPT2];

/// A test target that needs compiled kernels, which it says by `test = false`.
#[derive(Clone)]
pub struct Suite {
    pub package: String,
    pub name: String,
    /// Those that it is built in. A slow one sets `release-only` in `[package.metadata.xtask]`.
    pub profiles: &'static [&'static str],
    /// What it is built for, or else nothing, for the default.
    pub archs: Vec<String>,
    pub is_for_every_target: bool,
    /// Whether the simulator is a default feature of its package, named `sim`.
    is_sim_optional: bool,
}

impl Suite {
    /// All of them in the workspace. They last as long as the process, so that checks can refer to them.
    pub fn all(depth: Depth) -> Vec<&'static Self> {
        let mut suites = Vec::new();
        for package in metadata().packages {
            let release_only = package.metadata["xtask"]["release-only"] == true;
            for target in package.targets.iter().filter(|target| target.is_test() && !target.test) {
                let (name, is_full) = (&*target.name, depth == Depth::Full);
                let release_only = release_only || !is_full && USUALLY_RELEASE_ONLY.contains(&name);
                let is_for_every_target = FOR_EVERY_TARGET.contains(&name)
                    && (is_full || !USUALLY_ONE_TARGET.contains(&name));
                let mut archs = Vec::new();
                if is_for_every_target {
                    let all = PORTABLE.1.iter().chain(conda::client().map(|_| &"spirv"));
                    archs.extend(all.map(|arch| arch.to_string()));
                }
                // Tiles are compiled for each of three architectures, and other suites test the older two.
                if !is_full && package.name == GPT2 {
                    archs.push("sm_90a".into());
                }
                if !is_full && name != PORTABLE.0 {
                    archs.retain(|arch| !is_amd(arch) || arch == USUAL_AMD);
                }
                let later = WITH_TILES.iter().filter(|row| row.0 == name).flat_map(|row| row.1);
                archs.extend(later.map(|arch| arch.to_string()));
                suites.push(Self {
                    package: package.name.to_string(),
                    name: target.name.clone(),
                    profiles: if release_only { &["release"] } else { &PROFILES },
                    archs,
                    is_for_every_target,
                    is_sim_optional: package.features.contains_key("sim"),
                });
            }
        }
        suites.leak().iter().collect()
    }

    /// Whether it has the simulator built in. That is slow to compile, and the test driver is the same
    /// simulator, so one profile with it is enough.
    pub fn has_simulator(&self, profile: &str) -> bool {
        profile == "release" || !self.is_sim_optional
    }

    /// The GPUs before the simulator's own for which it has other code.
    pub fn older_gpus(&self) -> impl Iterator<Item = &String> {
        let has_tiles = WITH_TILES.iter().any(|row| row.0 == self.name);
        self.archs
            .iter()
            .filter(move |arch| has_tiles && arch.starts_with("sm_") && *arch != "sm_90a")
    }

    pub fn amd_archs(&self) -> Vec<String> {
        self.archs.iter().filter(|arch| is_amd(arch)).cloned().collect()
    }

    /// `cargo warplift test` on it.
    pub fn test(&self, profile: &str) -> Command {
        self.test_with(warplift(), profile)
    }

    /// The same, where `command` may already name a tool such as `sanitize`.
    pub fn test_with(&self, mut command: Command, profile: &str) -> Command {
        command.args(["test", "--test", &self.name, "--profile", profile]);
        command.args(package_flags(&self.package));
        // With line tables, `profile` can use the same build.
        command.args((self.package == GPT2).then_some("--lineinfo"));
        command.args(self.archs.iter().flat_map(|arch| ["--arch", arch]));
        if self.archs.iter().any(|arch| arch == "spirv") {
            conda::add_to_path(&mut command);
        }
        command.args((!self.has_simulator(profile)).then_some("--no-default-features"));
        if self.name != OPTIMISED_ON_THE_HOST {
            command.env("RUSTC_WRAPPER", root().join("xtask/quick-tests.sh"));
            // `run` and the fuzzer test variants in `dev` too.
            command.args((profile == "dev").then_some("--no-variants"));
        }
        command
    }

    /// Builds it.
    pub fn executable(&self, profile: &str) -> Result<PathBuf> {
        let mut built = artifacts(self.test(profile).arg("--no-run")).into_iter();
        Ok(built.rfind(|built| built.name == self.name).context("Cargo built no test")?.file)
    }

    fn title(&self, profile: &str, how: &str) -> String {
        format!("`{}` tests, {profile}, {how}", self.name)
    }

    /// A link to what [`Self::build`] made, which other checks can follow without waiting for Cargo.
    fn link(&self, profile: &str) -> PathBuf {
        target_dir().join(format!("suite-{}-{profile}", self.name))
    }

    /// The check that builds it.
    pub fn build(&'static self, profile: &'static str) -> Check {
        let build = move || {
            let _ = fs::remove_file(self.link(profile));
            Ok(symlink(self.executable(profile)?, self.link(profile))?)
        };
        Check::new(self.title(profile, "built"), build).building_in(Folder::Kernels(profile))
    }

    /// A check that runs it through Cargo, once it is built.
    pub fn run(
        &self,
        profile: &'static str,
        how: &str,
        work: impl Fn() -> Result<()> + 'static,
    ) -> Check {
        let check = Check::new(self.title(profile, how), work);
        check.after(&self.title(profile, "built")).building_in(Folder::Kernels(profile))
    }

    /// A check that reads its executable, once that is built.
    pub fn inspect(
        &self,
        profile: &str,
        how: &str,
        work: impl Fn(&Path) -> Result<()> + 'static,
    ) -> Check {
        let link = self.link(profile);
        Check::new(self.title(profile, how), move || work(&link))
            .after(&self.title(profile, "built"))
    }
}

pub fn is_amd(arch: &str) -> bool {
    arch.starts_with("gfx")
}

/// The arguments that choose a package. A further copy of the runtime is not optimised, as that takes
/// long and nothing there times it.
pub fn package_flags(package: &str) -> Vec<&str> {
    let quick = "--config=profile.release.package.warplift-runtime.opt-level=0";
    ["-p", package]
        .into_iter()
        .chain(WITH_OWN_RUNTIME.contains(&package).then_some(quick))
        .collect()
}

/// Builds the examples, and gives each with its package.
pub fn examples() -> Vec<(&'static str, Artifact)> {
    let build = |package| examples_of(package).into_iter().map(move |example| (package, example));
    ["warplift-examples", EDGES].into_iter().flat_map(build).collect()
}

/// Builds a package's examples. With line tables, `sanitize` can use the same build.
pub fn examples_of(package: &str) -> Vec<Artifact> {
    artifacts(warplift().args(["build", "--examples", "--lineinfo"]).args(package_flags(package)))
}

/// The kernels that are embedded in an executable.
pub fn image(executable: &Path) -> Result<Image> {
    let bytes = fs::read(executable)?;
    let file = ElfFile64::<Endianness>::parse(&*bytes)?;
    let section = file.section_by_name(SECTION).context("the executable has no image")?;
    Ok(Image::decode(section.data()?)?)
}
