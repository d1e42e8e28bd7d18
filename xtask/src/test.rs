//! The checks of `cargo xtask test`, `lint` and `ci`.
//!
//! Each list starts with what takes longest, and ends with the checks that build nothing, which keep
//! the cores busy until the end.

use std::process::Command;

use anyhow::Result;
use warplift_test_support::{Run, cargo, command};

use crate::assemble::Share;
use crate::checks::{Check, Folder};
use crate::gpt2::{self, GPT2};
use crate::suite::{self, Depth, EDGES, PORTABLE, Suite};
use crate::{amd, assemble, benchmark, interop, pack, proxy, sanitize, show, spirv, tiles};

/// These ask the same features of their dependencies, and so share one build of them. Tested with the
/// rest of the workspace, they would all be compiled again.
const TOOLS: [&str; 5] =
    ["xtask", "cargo-warplift", "warplift-compiler", "warplift-runner", pack::RUNNER];

/// The package of tests that build whole projects.
const PROJECTS: &str = "warplift-cargo-tests";

/// The package whose test checks the manual. It builds the manual's programs beside the suites.
const MANUAL: &str = "warplift-manual";

/// The suites whose kernels take `ptxas` minutes, as all do in `dev`.
const LARGE_KERNELS: [&str; 5] = ["language", "hosted", "crates", "tiles", suite::TENSOR];

const PLAIN_BUILD: &str = "the plain tests, built";
const FUZZ: &str = "generated programs, on the CPU and the simulator";

/// Every test that needs no GPU, with `more` before those that build nothing.
pub fn all(depth: Depth, more: Vec<Check>) -> Vec<Check> {
    let build = Check::new(PLAIN_BUILD, || show(plain_tests().arg("--no-run")));
    let projects =
        Check::new("whole projects", || run_tests(plain_tests().args(["--test", "cargo"]), &[]));
    let mut checks = vec![build.building_in(Folder::Plain), projects.after(PLAIN_BUILD)];
    if depth == Depth::Full {
        let slow =
            || run_tests(plain_tests().args(["--test", "cargo"]), &["--ignored", "::full::"]);
        checks.push(Check::new("the slow projects", slow).after(PLAIN_BUILD));
    }

    let (building, assembling) = kernels(depth);
    checks.extend(building);
    let manual = || run_tests(plain_tests().args(["--test", "manual"]), &[]);
    checks.push(Check::new("the manual", manual).building_in(Folder::Kernels("release")));
    let plain = Check::new("the plain tests", || {
        run_tests(plain_tests().args(["--exclude", PROJECTS, "--exclude", MANUAL]), &[])
    });
    let tools = Check::new("the tools' own tests", || {
        let packages = TOOLS.iter().flat_map(|package| ["--package", package]);
        run_tests(cargo().arg("test").args(packages), &[])
    });
    checks.extend([plain.after(PLAIN_BUILD), tools.building_in(Folder::Plain)]);
    checks.extend(more);
    let on_pocl = || spirv::with_tools(|| fuzz("--opencl --profile release --programs 20"));
    let programs = if depth == Depth::Full { 100 } else { 50 };
    let simulated = move || {
        fuzz(&format!("--profile dev --programs {programs}"))?;
        fuzz(&format!("--profile release --programs {programs} --seed 100"))
    };
    checks.push(Check::new(FUZZ, simulated));
    checks.push(Check::new("generated programs, on the CPU and PoCL", on_pocl).after(FUZZ));
    checks.extend(assembling);
    checks
}

/// What CI runs beyond [`all`].
pub fn only_in_ci() -> Vec<Check> {
    let ignored = |title, name| {
        let test = move || run_tests(plain_tests().args(["--test", "cargo"]), &["--ignored", name]);
        Check::new(title, test).after(PLAIN_BUILD)
    };
    let mut checks = lint();
    checks.extend(sanitize::quick());
    checks.push(ignored("the Python example", "python::host_and_gpu_arrays"));
    checks.push(ignored("the workflows", "actionlint"));
    checks
}

pub fn lint() -> Vec<Check> {
    let clippy = |targets: &[&str]| {
        show(cargo().args(["clippy", "--workspace"]).args(targets).args(["--", "-D", "warnings"]))
    };
    // `--all-targets` passes over the suites, which have `test = false`, and overrides a pattern.
    let clippy = move || clippy(&["--all-targets"]).and_then(|()| clippy(&["--test", "*"]));
    vec![
        Check::new("rustfmt", || show(cargo().args(["fmt", "--all", "--check"]))),
        Check::new("ruff and mypy", interop::lint),
        Check::new("clippy", clippy).building_in(Folder::Plain),
    ]
}

/// The checks of all that has kernels: those that build, and those that only run `ptxas`.
pub fn kernels(depth: Depth) -> (Vec<Check>, Vec<Check>) {
    let (mut building, mut assembling) = (Vec::new(), Vec::new());
    let suites = Suite::all(depth);
    for profile in ["release", "dev"] {
        for &suite in suites.iter().filter(|suite| suite.profiles.contains(&profile)) {
            building.push(suite.build(profile));
            if suite.has_simulator(profile) {
                let run = move || run_tests(suite.test(profile).on_simulator(), &[]);
                building.push(suite.run(profile, "on the simulator", run));
            }
            for arch in suite.older_gpus() {
                building.push(suite.inspect(profile, &format!("as {arch}"), move |executable| {
                    show(
                        command(executable)
                            .arg("--show-output")
                            .on_simulator()
                            .env("WARPLIFT_SIM_ARCH", arch),
                    )
                }));
            }
            if suite.name == "interop" {
                building.push(suite.inspect(profile, "on four devices", crate::ranks::check));
            }
            if suite.package == GPT2 {
                building.push(suite.run(profile, "profiled", move || gpt2::check_work(suite)));
            }
            if suite.is_for_every_target {
                building.extend(spirv::checks(suite, profile));
                building.push(suite.inspect(profile, "as AMD's code objects", move |executable| {
                    let has_simple = profile == "release" && suite.name == PORTABLE.0;
                    let archs = suite.amd_archs();
                    spirv::with_tools(|| amd::check_program(executable, &archs, has_simple))
                }));
            }
            let share = match depth {
                Depth::Full => Share::All,
                _ if profile == "dev" || LARGE_KERNELS.contains(&&*suite.name) => Share::Sample,
                _ if suite.package == GPT2 => Share::Sample,
                _ => Share::General,
            };
            assembling.push(suite.inspect(profile, "through ptxas", move |executable| {
                assemble::run(executable, share)?;
                if suite.name == suite::TENSOR {
                    tiles::check_suite(executable, share)
                } else {
                    Ok(())
                }
            }));
        }
    }
    let programs = [
        Check::new("the examples", examples),
        Check::new("the benchmark's results, on the simulator", benchmark::check),
        Check::new("the benchmark's machine code", proxy::check),
    ];
    building.extend(programs.map(|check| check.building_in(Folder::Kernels("release"))));
    building.push(pack::check(depth));
    (building, assembling)
}

fn examples() -> Result<()> {
    for (_, example) in suite::examples() {
        // An example may write its results where it runs.
        let folder = tempfile::tempdir()?;
        show(command(&example.file).current_dir(&folder).on_simulator())?;
        assemble::run(&example.file, Share::All)?;
        if tiles::EXAMPLES.contains(&&*example.name) {
            for arch in ["sm_75", "sm_80"] {
                show(command(&example.file).on_simulator().env("WARPLIFT_SIM_ARCH", arch))?;
            }
            tiles::check_example(&example)?;
        }
    }
    Ok(())
}

fn fuzz(args: &str) -> Result<()> {
    show(command("/proc/self/exe").arg("fuzz").args(args.split(' ')))
}

fn plain_tests() -> Command {
    let mut cargo = cargo();
    // These have no plain tests, and would have `image`, `rustls` and PyO3 compiled once more.
    cargo.args(["test", "--workspace", "--exclude", EDGES, "--exclude", "warplift-dlpack"]);
    cargo.args(["--exclude", GPT2]);
    cargo.args(TOOLS.iter().flat_map(|package| ["--exclude", package]));
    cargo
}

/// Runs a `cargo test`, with `args` for libtest. A skip is printed by a test that passes, so their
/// output is shown too.
pub fn run_tests(cargo: &mut Command, args: &[&str]) -> Result<()> {
    show(cargo.args(["--no-fail-fast", "--", "--show-output"]).args(args))
}

/// Runs those of the `#[ignore]`d tests in `tests/cargo` that pass the filter.
pub fn slow_projects(filter: &[&str]) -> Result<()> {
    show(cargo().args(["test", "--package", PROJECTS, "--", "--ignored"]).args(filter))
}
