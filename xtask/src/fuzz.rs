//! Builds the fuzzer's programs in batches, passes them through `ptxas`, and runs them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};
use warplift_test_support::{Project, Run, artifacts, command, conda, lock, nvidia, root};
use warplift_test_support::{build, target_dir, tool};

use crate::spirv;
use crate::suite::PROFILES;

/// Programs in one crate. Fewer pay more for starting the tools, and more for reloading the module.
pub const BATCH: usize = 100;

/// A run stops after this many, as one fault tends to show in many programs.
const MOST_FAILURES: usize = 20;

/// From this many programs, an optimised tool saves more time than it takes to build.
const LONG_RUN: u64 = 1000;

struct Fuzzer {
    project: Project,
    /// `cargo-warplift`.
    tool: PathBuf,
    /// Whether they are built as SPIR-V, and run on PoCL.
    opencl: bool,
    no_variants: bool,
    /// How many programs had each verdict, in each profile.
    verdicts: BTreeMap<(&'static str, String), usize>,
    failures: usize,
}

#[derive(Args)]
pub struct Options {
    /// The first program's seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many programs
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(1..))]
    programs: u64,
    /// Build them all so [default: batches alternate]
    #[arg(long, value_parser = PROFILES)]
    profile: Option<String>,
    /// Build them as SPIR-V, and run them on PoCL
    #[arg(long)]
    opencl: bool,
    /// Take only the seeds whose programs aim at variants
    #[arg(long)]
    variants: bool,
    /// Build only each kernel's general entry, which takes about two thirds of the time
    #[arg(long, conflicts_with = "variants")]
    no_variants: bool,
}

pub fn run(options: Options) -> Result<()> {
    let Options { seed: first, programs, profile, opencl, variants, no_variants } = options;
    let profiles =
        PROFILES.into_iter().filter(|name| profile.as_ref().is_none_or(|only| only == name));
    let seeds =
        (first..u64::MAX).filter(|&seed| !variants || warplift_fuzz::aims_at_variants(seed));
    let seeds = Vec::from_iter(seeds.take(programs as usize));
    ensure!(seeds.len() as u64 == programs, "there are no such seeds");
    ensure!(!opencl || conda::home().is_some(), conda::MISSING);
    let tool = if programs < LONG_RUN { tool().into() } else { build("cargo-warplift", "release") };
    // Runs share one project folder.
    let _alone = lock("fuzz");
    let project = Project::new("fuzz", &manifest_end("fuzz"));
    let mut fuzzer =
        Fuzzer { project, tool, opencl, no_variants, verdicts: BTreeMap::new(), failures: 0 };
    for (batch, profile) in seeds.chunks(BATCH).zip(profiles.cycle()) {
        fuzzer.batch(batch, profile)?;
    }
    fuzzer.conclude()
}

impl Fuzzer {
    fn batch(&mut self, seeds: &[u64], profile: &'static str) -> Result<()> {
        let (first, last) = (seeds[0], seeds[seeds.len() - 1]);
        eprintln!("seeds {first} to {last}, {profile}");
        let program = match self.compile(seeds, profile) {
            Ok(program) => program,
            Err(complaint) if first == last => return self.fail(first, profile, &complaint),
            Err(complaint) => {
                // A fault that is in no one program must not be looked for in each.
                if let Err(complaint) = self.compile(&[], profile) {
                    bail!("the harness does not build:\n{complaint}");
                }
                let (before, (left, right)) = (self.failures, seeds.split_at(seeds.len() / 2));
                self.batch(left, profile)?;
                self.batch(right, profile)?;
                ensure!(
                    self.failures > before,
                    "seeds {first} to {last} fail only together:\n{complaint}"
                );
                return Ok(());
            }
        };
        let mut program = command(program);
        if self.opencl {
            conda::on_pocl(&mut program);
        } else if env::var_os("WARPLIFT_DEVICE").is_none_or(|device| device != "cuda") {
            program.on_test_driver();
        }
        let ran = program.ran();
        ensure!(ran.stdout.lines().count() == seeds.len(), "the batch broke off: {ran:?}");
        for (line, &seed) in ran.stdout.lines().zip(seeds) {
            let verdict = line.split_once(' ').map_or(line, |(_, verdict)| verdict);
            match verdict.split_once(' ') {
                Some((verdict @ ("finishes" | "both" | "panics"), entries)) => {
                    for count in [verdict.into(), format!("ran: {entries}")] {
                        *self.verdicts.entry((profile, count)).or_default() += 1;
                    }
                }
                _ => self.fail(seed, profile, &format!("{verdict}\n{}", ran.stderr))?,
            }
        }
        Ok(())
    }

    /// Gives the executable, or what the compilers, `ptxas` or `spirv-val` had against it.
    fn compile(&self, seeds: &[u64], profile: &str) -> Result<PathBuf, String> {
        let _ = fs::remove_dir_all(self.project.folder.join("src"));
        for (path, text) in sources(seeds, self.opencl) {
            self.project.write(path, text);
        }
        let warplift = |subcommand| {
            let mut warplift = warplift(&self.tool, &self.project, subcommand, profile);
            warplift.args(self.no_variants.then_some("--no-variants"));
            warplift
        };
        if self.opencl && !seeds.is_empty() {
            let mut build = warplift("build");
            let built = conda::add_to_path(&mut build).args(["--arch", "spirv"]).ran();
            built.status.success().then_some(()).ok_or(built.stderr)?;
            let program = artifacts(&mut build).remove(0).file;
            return spirv::validate(&program).map(|()| program).map_err(|error| error.to_string());
        }
        let built = warplift(if seeds.is_empty() { "build" } else { "inspect" }).ran();
        if !built.status.success() {
            return Err(built.stderr);
        }
        if !seeds.is_empty() {
            if let Some(instruction) = nvidia::miscompiled_instruction(&built.stdout) {
                return Err(format!("`ptxas` may miscompile `{}`", instruction.trim()));
            }
            nvidia::check_quickly(&built.stdout)?;
        }
        Ok(artifacts(&mut warplift("build")).remove(0).file)
    }

    fn fail(&mut self, seed: u64, profile: &'static str, why: &str) -> Result<()> {
        let folder = target_dir().join("fuzz-failures");
        let kept = folder.join(format!("p{seed}.rs"));
        fs::create_dir_all(folder)?;
        fs::write(&kept, warplift_fuzz::program(seed, !self.opencl))?;
        eprintln!(
            "\nFAILED: seed {seed}, {profile}: {}\n  source: {}\n  \
             reproduce: cargo xtask fuzz --seed {seed} --programs 1 --profile {profile}{}{}\n",
            why.trim_end(),
            kept.display(),
            if self.opencl { " --opencl" } else { "" },
            if self.no_variants { " --no-variants" } else { "" }
        );
        *self.verdicts.entry((profile, "FAILED".into())).or_default() += 1;
        self.failures += 1;
        if self.failures < MOST_FAILURES { Ok(()) } else { self.conclude() }
    }

    fn conclude(&self) -> Result<()> {
        for ((profile, verdict), count) in &self.verdicts {
            println!("{profile:<9}{verdict:<16}{count:>6}");
        }
        ensure!(self.failures == 0, "{} programs failed", self.failures);
        Ok(())
    }
}

/// The manifest of a batch's `package`, from its dependencies on.
pub fn manifest_end(package: &str) -> String {
    let harness = root().join("tests/fuzz/harness");
    // A third of a debug build's time goes to describing variables, and the PTX is the same without them.
    let profile = format!("[profile.dev.package.{package}]\ndebug = \"line-tables-only\"");
    format!("warplift-fuzz-harness = {{ path = {harness:?} }}\n\n{profile}")
}

/// The paths and texts of a batch's files.
pub fn sources(seeds: &[u64], opencl: bool) -> Vec<(String, String)> {
    let mut files = Vec::new();
    let mut modules = String::new();
    let mut cases = String::new();
    for seed in seeds {
        files.push((format!("src/p{seed}.rs"), warplift_fuzz::program(*seed, !opencl)));
        modules += &format!("mod p{seed};\n");
        cases += &format!("p{seed}::CASE, ");
    }
    let main = format!(
        "{modules}\n\
         fn main() -> std::process::ExitCode {{\n    \
         warplift_fuzz_harness::main(const {{ &[{cases}] }})\n}}\n"
    );
    files.push(("src/main.rs".into(), main));
    files
}

/// `cargo warplift` on a batch.
pub fn warplift(tool: &Path, batch: &Project, subcommand: &str, profile: &str) -> Command {
    let mut warplift = with_quick_host(tool, batch);
    warplift.args([subcommand, "--no-fmad", "--profile", profile]);
    warplift
}

/// The tool in a project of generated code.
pub fn with_quick_host(tool: &Path, project: &Project) -> Command {
    let mut tool = project.command(tool, "");
    tool.env("RUSTC_WORKSPACE_WRAPPER", root().join("xtask/quick-host.sh"));
    tool
}
