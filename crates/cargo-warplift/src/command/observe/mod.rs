//! `sanitize` and `profile`: run a program on a simulator that watches it, and read its journal.

mod advice;
mod cards;
mod counts;
mod divergence;
mod grids;
mod page;
pub mod profile;
pub mod sanitize;
mod source;
mod tensor;
mod variants;

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::rc::Rc;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use warplift_abi::image::Kernel;
use warplift_abi::observe::{FOLDER, TOOL};

use self::source::Ptx;
use super::arguments::{Arguments, BuildFlags};
use super::cargo::Project;
use crate::{embed, system};

/// The form of the journal's records.
const FORMAT: u32 = 1;
/// The version of what `--json` prints.
const JSON_VERSION: u32 = 1;

/// One launch, with what the tool saw of it.
#[derive(Deserialize)]
struct Launch<T> {
    program: PathBuf,
    module: String,
    kernel: String,
    architecture: u32,
    /// The first release's journal does not say.
    multiprocessors: Option<u64>,
    grid: [u32; 3],
    block: [u32; 3],
    /// The warps that a multiprocessor holds, registers aside, and the most that it could.
    resident_warps: [u32; 2],
    #[serde(flatten)]
    seen: T,
}

/// What a launch ran: its PTX, and what the program's image says of that text's kernels.
struct Code {
    ptx: Rc<Ptx>,
    kernels: Vec<Kernel>,
}

impl Code {
    fn kernel(&self, entry: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.entries().any(|name| name == entry))
    }

    /// A kernel's Rust path, or the user's call that it stands for, where the image has it.
    fn path_of(&self, entry: &str) -> String {
        self.kernel(entry).map_or(entry, Kernel::title).into()
    }
}

/// A program or its tests, to run under a tool.
struct Subject {
    project: Project,
    args: Arguments,
    subcommand: &'static str,
    is_json: bool,
    modules: HashMap<String, Rc<Ptx>>,
    codes: HashMap<(String, PathBuf), Code>,
}

impl Subject {
    /// The first of Cargo's arguments may be `run` or `test`.
    fn new(build: BuildFlags, is_json: bool) -> Result<Self> {
        let mut args = build.resolve()?;
        let first = args.cargo.first().and_then(|first| first.to_str());
        let word = ["run", "test"].into_iter().find(|&word| first == Some(word));
        args.cargo.drain(..usize::from(word.is_some()));
        let has_tests = ["--test", "--tests", "--lib", "--doc"].iter().any(|flag| args.has(flag));
        let subcommand = word.unwrap_or(if has_tests { "test" } else { "run" });
        args.kernels.lineinfo = true;
        let (modules, codes) = Default::default();
        Ok(Self { project: Project::find(&args)?, args, subcommand, is_json, modules, codes })
    }

    /// Runs it under `tool`, and gives `each` every launch that it made. Also gives their number.
    fn run<T: DeserializeOwned>(
        &mut self,
        (tool, number): (&str, u64),
        mut each: impl FnMut(Launch<T>, &Code),
    ) -> Result<(ExitStatus, u64)> {
        let mut cargo = self.project.command(self.subcommand, &[], &self.args)?;
        let folder = tempfile::Builder::new().prefix("journal").tempdir_in(&self.project.folder)?;
        cargo.env("WARPLIFT_DEVICE", "sim").env(FOLDER, folder.path());
        cargo.env(TOOL, format!("{tool} {number}"));
        let archs = self.args.kernels.nvidia_archs();
        let newest =
            archs.max_by_key(|arch| (arch.trim_end_matches(char::is_alphabetic).len(), *arch));
        if let (Some(arch), None) = (newest, env::var_os("WARPLIFT_SIM_ARCH")) {
            cargo.env("WARPLIFT_SIM_ARCH", arch);
        }
        if self.is_json {
            cargo.stdout(io::stderr());
        }
        let status = system::run(&mut cargo)?;
        let mut launches = 0;
        for path in system::entries(folder.path(), |name| name.ends_with(".jsonl"))? {
            let file = fs::File::open(&path).with_context(|| system::could_not("read", &path))?;
            for line in BufReader::new(file).lines() {
                let line = line?;
                ensure!(
                    line.starts_with(&format!("{{\"format\":{FORMAT},")),
                    "the program's `warplift` library reports in a form that this command does not \
                     know: use the same version of both"
                );
                let launch: Launch<T> =
                    serde_json::from_str(&line).context("the simulator's report is damaged")?;
                let context = self.context(folder.path(), &launch.module, &launch.program)?;
                each(launch, context);
                launches += 1;
            }
        }
        ensure!(
            launches > 0 || !status.success(),
            "no kernel ran on the simulator, so there is nothing to report. The program must launch \
             one, and keep the `sim` feature of `warplift`"
        );
        Ok((status, launches))
    }

    fn context(&mut self, folder: &Path, module: &str, program: &Path) -> Result<&Code> {
        if !self.modules.contains_key(module) {
            let text = system::read_text(&folder.join(module))?;
            self.modules.insert(module.into(), Rc::new(Ptx::new(text)));
        }
        Ok(self.codes.entry((module.into(), program.into())).or_insert_with(|| {
            // A doctest's executable is gone by now, and then only names are lost.
            let image = embed::image_in(program).ok().flatten().unwrap_or_default();
            // PTX from elsewhere may have entries with the names of the program's own.
            let ptx = self.modules[module].clone();
            let own = image.modules.into_iter().find(|module| {
                let mut texts = module.parts.iter().filter_map(|part| module.text_of(part));
                module.code == ptx.text.as_bytes() || texts.any(|text| text == ptx.text.as_bytes())
            });
            Code { ptx, kernels: own.map(|module| module.kernels).unwrap_or_default() }
        }))
    }
}

/// `count` and `noun`, in the plural unless there is one.
fn counted(count: u64, noun: &str) -> String {
    let ending = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}
