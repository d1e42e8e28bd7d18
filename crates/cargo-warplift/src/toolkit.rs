//! Finds and runs programs of NVIDIA's toolkit, which only a few options need.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::system;

/// The program of this name on the path, or else in a toolkit's `bin`.
pub fn find(name: &str) -> Result<PathBuf> {
    warplift_runtime::__private::find_tool(name).with_context(|| {
        format!("`{name}` is not on the path, nor under CUDA_HOME, CUDA_PATH or /usr/local/cuda")
    })
}

/// The libNVVM of the toolkit that has `nvcc`.
pub fn find_libnvvm() -> Result<PathBuf> {
    let nvcc = fs::canonicalize(find("nvcc").context("libNVVM comes with `nvcc`")?)?;
    let root = nvcc.ancestors().nth(2).context("`nvcc` is in no toolkit")?;
    // NVIDIA's installer uses the first folder, and its Python wheels the second.
    let files = ["nvvm/lib64", "lib"].map(|folder| root.join(folder).join("libnvvm.so.4"));
    let found = files.into_iter().find(|file| file.exists());
    found.with_context(|| format!("the toolkit in `{}` has no libNVVM", root.display()))
}

/// What `ptxas` made of a module.
pub struct Assembled {
    pub cubin: Vec<u8>,
    log: String,
}

/// Runs `ptxas` with any further `flags`.
pub fn assemble(ptxas: &Path, ptx: &[u8], arch: &str, flags: &[&str]) -> Result<Assembled> {
    let folder = tempfile::tempdir()?;
    let [source, cubin] = ["module.ptx", "module.cubin"].map(|name| folder.path().join(name));
    system::write(&source, ptx)?;
    let mut command = Command::new(ptxas);
    command.args(["-v", "-arch", arch]).args(flags).arg(source).arg("-o").arg(&cubin);
    let ran = command.output().with_context(|| system::could_not("run", ptxas))?;
    let log = String::from_utf8_lossy(&[ran.stderr, ran.stdout].concat()).into_owned();
    ensure!(ran.status.success(), "`{}` failed for {arch}:\n{}", ptxas.display(), log.trim());
    Ok(Assembled { cubin: fs::read(cubin)?, log })
}

impl Assembled {
    /// The number that `ptxas` gave before `unit`, such as ` registers`, if it compiled the entry.
    pub fn figure(&self, entry: &str, unit: &str) -> Option<u32> {
        let mut sections = self.log.split("Compiling entry function '");
        let said = sections.find_map(|section| section.strip_prefix(entry)?.strip_prefix('\''))?;
        // The kernel's own figures come before those of the functions that it calls. A zero may be left out.
        said.split_once(unit).map_or(Some(0), |(before, _)| before.rsplit(' ').next()?.parse().ok())
    }
}
