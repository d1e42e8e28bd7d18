//! Builds the pack's programs, and lists its tests in the order of how much they tell.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use warplift_test_support::{
    Project, Run, artifacts, command, root, target_dir, tool, unless_done,
};

use super::Options;
use super::manifest::{Test, is_named};
use crate::suite::{Depth, EDGES, PORTABLE, PROFILES, Suite, examples_of, is_amd};
use crate::{benchmark, candle, fuzz, interop};

/// Its kernels take the longest to compile, and use no operation that the other suites lack.
const SLOW_SUITE: &str = "crates";

/// The parts of a run, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Examples,
    /// The first test of each module, and the benchmark at tiny sizes, which compiles its kernels.
    Families,
    Benchmark,
    Release,
    Fuzz,
    Dev,
}

pub struct Contents<'a> {
    options: &'a Options,
    /// Where each of the pack's files is now, by its name in the pack.
    files: BTreeMap<String, PathBuf>,
    tests: Vec<(Stage, Test)>,
}

fn test(suite: &str, name: &str, command: &[&str], expected: &str) -> Test {
    let command = command.iter().map(|word| word.to_string()).collect();
    let [suite, name, expected] = [suite, name, expected].map(String::from);
    Test { suite, name, command, expected, ..Test::default() }
}

impl<'a> Contents<'a> {
    /// Gives the files and the tests.
    pub fn build(
        options: &'a Options,
        depth: Depth,
    ) -> Result<(BTreeMap<String, PathBuf>, Vec<Test>)> {
        type Add<'a> = Box<dyn Fn(&mut Contents, &str) -> Result<()> + 'a>;
        let suites = Suite::all(depth);
        let mut parts: Vec<(String, Add)> = vec![
            ("examples".into(), Box::new(|all, name| all.examples(name))),
            ("bench-kernels".into(), Box::new(|all, name| all.bench(name, "kernels"))),
            ("bench-primitives".into(), Box::new(|all, name| all.bench(name, "primitives"))),
            ("bench-tiles".into(), Box::new(|all, name| all.bench(name, "tiles"))),
        ];
        for profile in PROFILES {
            for suite in suites.iter().filter(|suite| suite.profiles.contains(&profile)) {
                let add: Add = Box::new(move |all, name| all.suite(name, suite, profile));
                parts.push((format!("{}-{profile}", suite.name), add));
            }
            parts.push((format!("fuzz-{profile}"), Box::new(|all, name| all.fuzz(name, profile))));
        }
        parts.push(("foreign".into(), Box::new(|all, name| all.foreign(name))));

        for wanted in &options.suites {
            let names = Vec::from_iter(parts.iter().map(|(name, _)| &**name));
            let exists = names.iter().any(|name| is_named(name, wanted));
            ensure!(exists, "there is no suite `{wanted}`, only {}", names.join(", "));
        }
        let mut contents = Self { options, files: BTreeMap::new(), tests: Vec::new() };
        for (name, add) in &parts {
            let is_chosen = options.suites.iter().any(|wanted| is_named(name, wanted));
            if is_chosen || options.suites.is_empty() {
                eprintln!("packing {name}");
                add(&mut contents, name)?;
            }
        }
        contents.tests.sort_by_key(|(stage, _)| *stage);
        Ok((contents.files, contents.tests.into_iter().map(|(_, test)| test).collect()))
    }

    /// Takes in a program, and gives the command that runs it.
    fn program(&mut self, name: &str, file: &Path) -> String {
        self.files.insert(name.into(), file.into());
        format!("./{name}")
    }

    fn amd(&self) -> Vec<String> {
        let usual = PORTABLE.1.iter().filter(|arch| is_amd(arch));
        let mut archs = BTreeSet::from_iter(usual.map(|arch| arch.to_string()));
        archs.extend(self.options.archs.iter().cloned());
        archs.into_iter().collect()
    }

    /// The README's program, a panic's report, and the edges of a picture.
    fn examples(&mut self, suite: &str) -> Result<()> {
        let readme = fs::read_to_string(root().join("README.md"))?;
        let code = readme.split("```rust\n").nth(1).and_then(|rest| rest.split("```").next());
        let code = code.context("the README has no program")?;
        let panic = fs::read_to_string(root().join("examples/panic.rs"))?;
        let sources =
            [("src/bin/readme.rs".into(), code.into()), ("src/bin/panic.rs".into(), panic)];
        let mut build = kept_project("pack-examples", "", &sources)?.warplift("build --arch sm_75");
        let built = artifacts(build.args(self.amd().iter().flat_map(|arch| ["--arch", arch])));
        for (name, expected) in [("readme", ""), ("panic", "the len is 3 but the index is 7")] {
            let built =
                built.iter().find(|built| built.name == name).context("it was not built")?;
            let test = test(suite, name, &[&self.program(name, &built.file)], expected);
            self.tests.push((Stage::Examples, Test { amd: self.amd(), ..test }));
        }
        let edges = examples_of(EDGES).remove(0);
        let test = test(suite, "edges", &[&self.program("edges", &edges.file)], "as on the CPU");
        self.tests.push((Stage::Examples, test));
        Ok(())
    }

    fn suite(&mut self, name: &str, suite: &Suite, profile: &str) -> Result<()> {
        let mut suite = suite.clone();
        if suite.is_for_every_target {
            let mut new = self.options.archs.clone();
            new.retain(|arch| !suite.archs.contains(arch));
            suite.archs.extend(new);
        }
        let amd = suite.amd_archs();
        let file = suite.executable(profile)?;
        let program = self.program(name, &file);
        let list = |flags: &[&str]| {
            let listing = command(&file).args(["--list", "--format=terse"]).args(flags).succeeds();
            let names = listing.stdout.lines().filter_map(|line| line.strip_suffix(": test"));
            Vec::from_iter(names.map(String::from))
        };
        let ignored = list(&["--ignored"]);
        let mut modules = BTreeSet::new();
        for path in list(&[]).iter().filter(|path| !ignored.contains(path)) {
            let module = path.rsplit_once("::").unwrap_or_default().0;
            let stage = match profile {
                "dev" => Stage::Dev,
                _ if suite.name != SLOW_SUITE && modules.insert(module.to_owned()) => {
                    Stage::Families
                }
                _ => Stage::Release,
            };
            let command = [&program, "--exact", path, "--show-output"];
            let test = test(name, path, &command, "test result: ok. 1 passed");
            self.tests.push((stage, Test { group: Some(module.into()), amd: amd.clone(), ..test }));
        }
        Ok(())
    }

    /// Each row is a test, so that a fault in one costs no other.
    fn bench(&mut self, suite: &str, binary: &str) -> Result<()> {
        let built = benchmark::programs(&["--bins"]).into_iter().find(|built| built.name == binary);
        let file = built.context("it was not built")?.file;
        let program = self.program(suite, &file);
        for file in benchmark::twins()? {
            self.files.insert(file.file_name().unwrap_or_default().display().to_string(), file);
        }
        if binary == "primitives" && !self.options.no_cub {
            self.files.insert("libcub.so".into(), benchmark::cub()?);
        }
        let warm_up = test(suite, "warm-up", &[&program, "--nvidia", ".", "--tiny"], "");
        self.tests.push((Stage::Families, warm_up));
        for row in command(&file).arg("--list").succeeds().stdout.lines() {
            let test = test(suite, row, &[&program, "--nvidia", ".", "--row", row], "figure: ");
            self.tests.push((Stage::Benchmark, Test { timed: true, ..test }));
        }
        Ok(())
    }

    /// The first half of the seeds are built in `dev`, and the rest in `release`.
    fn fuzz(&mut self, suite: &str, profile: &str) -> Result<()> {
        let (half, all) = (self.options.fuzz / 2, self.options.fuzz);
        let seeds = Vec::from_iter(if profile == "dev" { 0..half } else { half..all });
        for (number, batch) in seeds.chunks(fuzz::BATCH).enumerate() {
            let name = format!("{suite}-{number}");
            let sources = fuzz::sources(batch, false);
            let package = format!("pack-{name}");
            let project = kept_project(&package, &fuzz::manifest_end(&package), &sources)?;
            let built =
                artifacts(&mut fuzz::warplift(tool(), &project, "build", profile)).remove(0);
            let program = self.program(&name, &built.file);
            for seed in batch.iter().map(u64::to_string) {
                let command = [&program, "--seed", &seed];
                self.tests
                    .push((Stage::Fuzz, test(suite, &format!("seed {seed}"), &command, "agrees")));
            }
        }
        Ok(())
    }

    /// Kernels that are linked with CUDA C++, exported ones from C++ and Python, and frameworks' operators.
    fn foreign(&mut self, suite: &str) -> Result<()> {
        let folder = target_dir().join("pack-parts/foreign");
        let _ = fs::remove_dir_all(&folder);
        interop::pack(&folder)?;
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            self.files.insert(entry.file_name().display().to_string(), entry.path());
        }
        let candle = self.program("candle", &candle::build(candle::OLDEST)?);
        // nvcc made these, and an older driver refuses what it makes.
        let new_driver = || Some("a driver for CUDA 13.0".to_owned());
        let python = |name, library| {
            test(suite, name, &["python3", "-B", "load_kernels.py", library, "."], "all agree")
        };
        let host = |name, code| test(suite, name, &["./host", code], "all agree");
        let tests = [
            Test { needs: new_driver(), ..test(suite, "linked CUDA C++", &["./linking"], "") },
            host("PTX from C++", "lines.ptx"),
            Test { needs: new_driver(), ..host("fatbin from C++", "lines.fatbin") },
            Test {
                needs: new_driver(),
                ..test(suite, "a candle operator", &[&candle], "all agree")
            },
            python("Python", "driver"),
            python("CuPy", "cupy"),
            python("PyTorch", "torch"),
            test(
                suite,
                "a PyTorch operator",
                &["python3", "-B", "test_torch.py", "cuda"],
                "all agree",
            ),
        ];
        // Python's libraries take seconds to start, which would hold up the benchmark.
        let stage = |test: &Test| match &*test.command[0] {
            "python3" => Stage::Release,
            _ => Stage::Families,
        };
        let grouped = |test: Test| (stage(&test), Test { group: Some(String::new()), ..test });
        self.tests.extend(tests.map(grouped));
        Ok(())
    }
}

/// A scratch project that is written again only if its sources differ, so that Cargo reuses its build.
fn kept_project(name: &str, manifest_end: &str, sources: &[(String, String)]) -> Result<Project> {
    let kept = Project { folder: Project::target_dir().with_file_name(name) };
    let lock_file = fs::read_to_string(root().join("Cargo.lock"))?;
    unless_done(&kept.folder.join("stamp"), (root(), manifest_end, sources, lock_file), || {
        let project = Project::new(name, manifest_end);
        sources.iter().for_each(|(path, text)| _ = project.write(path, text));
        anyhow::Ok(())
    })?;
    Ok(kept)
}
