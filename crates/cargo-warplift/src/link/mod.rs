//! The link step: compiles the program's kernels, and adds them to what the real linker is given.

mod archive;
mod assemble;
pub mod compile;
mod cuda;
pub mod message;
mod metadata;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use self::compile::{Outcome, Request};
use crate::role::LINKER_FOLDER;
use crate::system;
use crate::temps::Temps;

const JOB: &str = "job.json";
const OUTCOME: &str = "outcome.json";

/// What our linker needs to know, beyond the arguments that rustc gives it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    /// What to compile. The first crate's bitcode is yet to be written.
    pub request: Request,
    /// The linker that rustc would have run.
    pub linker: PathBuf,
    /// Where that bitcode will be. A doctest's is beside its executable.
    pub temps: Option<Temps>,
}

impl Job {
    /// Sets the job up in `folder`, and gives the linker for rustc to run.
    pub fn install(&self, folder: &Path) -> Result<String> {
        let name = self.linker.file_name().context("the linker has no name")?;
        let linker = folder.join(LINKER_FOLDER).join(name);
        system::link_to_self(&linker)?;
        system::store(&folder.join(JOB), self)?;
        Ok(linker.to_str().context("the target directory's path is not UTF-8")?.to_owned())
    }

    /// Compiles the kernels into `folder`, and leaves the outcome there for the wrapper.
    fn compile(&self, temps: &Temps, folder: &Path) -> Result<Outcome> {
        let mut request = self.request.clone();
        request.crates[0].bitcode = temps.keep_in(&folder.join("bitcode"))?;
        let outcome = request.run(folder)?;
        system::store(&folder.join(OUTCOME), &outcome)?;
        Ok(outcome)
    }
}

/// Runs as the linker, through a link in `shim_folder`.
pub fn as_linker(shim_folder: &Path, args: &[OsString]) -> Result<ExitCode> {
    let folder = shim_folder.parent().context("the linker has no job")?;
    let job: Job = system::load(&folder.join(JOB))?;
    let mut linker = Command::new(&job.linker);
    linker.args(args);
    if let Some(temps) = &job.temps {
        let outcome = job.compile(temps, folder)?;
        // rustc would bury a failure here in a dump of the link line. So the link goes ahead
        // without kernels, and the wrapper then fails with the real messages.
        linker.args(outcome.succeeded.then(|| folder.join(compile::OBJECT)));
    } else {
        let folder = output_of(args)?.parent().context("a doctest has no folder")?.to_owned();
        let outcome =
            job.compile(&Temps { folder: folder.clone(), prefix: String::new() }, &folder)?;
        if !outcome.succeeded {
            outcome.messages.iter().for_each(|message| eprintln!("\n{}", message.plain));
            return Ok(ExitCode::FAILURE);
        }
        linker.arg(folder.join(compile::OBJECT));
    }
    system::exec(&mut linker)
}

/// What came of the job in `folder`, once rustc has finished. Only a bug's evidence is kept.
pub fn finish(folder: &Path) -> Result<Outcome> {
    let outcome: Outcome = system::load(&folder.join(OUTCOME)).context("rustc ran no linker")?;
    if !outcome.is_our_bug {
        system::remove_folder(folder)?;
    }
    Ok(outcome)
}

/// The file that the linker is asked to write.
fn output_of(args: &[OsString]) -> Result<PathBuf> {
    let words: Vec<OsString> = match args {
        // A line that is too long comes in a file, with a backslash before each space.
        [only] if only.as_encoded_bytes().starts_with(b"@") => {
            let text = fs::read_to_string(&only.to_string_lossy()[1..])?;
            text.lines().map(|line| line.replace("\\ ", " ").into()).collect()
        }
        _ => args.to_vec(),
    };
    let output = words.into_iter().skip_while(|word| word != "-o").nth(1);
    Ok(output.context("the linker was given no output")?.into())
}
