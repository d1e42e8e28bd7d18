//! What is kept of each compiled crate, and the walk from a program to all that it depends on.
//!
//! The crate that rustc writes to `deps/libNAME-HASH.rlib` has the folder `deps/.warplift/NAME-HASH`.
//! Its record is removed before rustc starts and written after rustc succeeds, so one that exists
//! describes the artifact beside it, however a build was interrupted.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::system;

/// Our folder within each of rustc's output folders.
pub const STORE: &str = ".warplift";

/// The record's name within a crate's folder.
const FILE: &str = "record.json";

/// One compiled crate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    pub version: String,
    /// The folder that rustc ran in.
    pub directory: PathBuf,
    /// Its package's manifest. That of a workspace's member is named from the workspace's root.
    #[serde(default)]
    pub manifest: Option<PathBuf>,
    /// Whether the user edits it.
    pub local: bool,
    /// Whether it is a libtest executable.
    pub libtest: bool,
    /// Whether rustc optimised it.
    #[serde(default)]
    pub optimised: bool,
    /// The libraries that `--extern` named.
    pub externs: Vec<PathBuf>,
    /// Its unoptimised bitcode.
    pub bitcode: Vec<PathBuf>,
}

/// The folder of the library or executable that rustc wrote to `artifact`.
pub fn folder_of(artifact: &Path) -> Option<PathBuf> {
    let stem = artifact.file_stem()?.to_str()?;
    let stem = if artifact.extension().is_some() { stem.strip_prefix("lib")? } else { stem };
    Some(artifact.parent()?.join(STORE).join(stem))
}

impl Record {
    /// Reads the record in a crate's folder.
    pub fn load(folder: &Path) -> Result<Self> {
        let mut record: Self = system::load(&folder.join(FILE))?;
        for path in record.bitcode.iter_mut().chain(&mut record.externs) {
            *path = output_folder(folder).join(&path);
        }
        Ok(record)
    }

    /// Writes the record, with paths that survive moving the target directory, as Cargo's do.
    pub fn store(mut self, folder: &Path) -> Result<()> {
        for path in self.bitcode.iter_mut().chain(&mut self.externs) {
            if let Ok(relative) = path.strip_prefix(output_folder(folder)) {
                *path = relative.into();
            }
        }
        system::store(&folder.join(FILE), &self)
    }

    /// Where its manifest is now. Cargo keeps a library that has moved with its workspace.
    pub fn manifest(&self, program: &Self) -> Option<PathBuf> {
        Some(program.directory.join(self.manifest.as_ref()?))
    }

    /// Whether it depends directly on a crate that kernels are written with.
    pub fn uses_warplift(&self) -> bool {
        const LIBRARIES: [&str; 4] =
            ["warplift", "warplift_algo", "warplift_device", "cuda_device"];
        let is_ours = |file: &PathBuf| {
            let name = file.file_stem()?.to_str()?.strip_prefix("lib")?.split('-').next()?;
            Some(LIBRARIES.contains(&name))
        };
        self.externs.iter().any(|file| is_ours(file) == Some(true))
    }

    /// Removes the record, before anything that it describes changes.
    pub fn retract(folder: &Path) -> Result<()> {
        system::remove_file(&folder.join(FILE))
    }

    /// Every crate that this one depends on, nearest first.
    ///
    /// The link line can't tell: under LTO it names none of them.
    pub fn dependencies(&self) -> Result<Vec<Self>> {
        let mut queue: VecDeque<PathBuf> = self.externs.iter().cloned().collect();
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        while let Some(library) = queue.pop_front() {
            // Procedural macros and ready-made libraries lie in folders that we never wrote to.
            let ours = |folder: &PathBuf| folder.parent().is_some_and(Path::exists);
            let Some(folder) = folder_of(&library).filter(ours) else { continue };
            if seen.insert(folder.clone()) {
                let record = Self::load(&folder).with_context(|| {
                    let library = library.display();
                    format!(
                        "`{library}` has no bitcode; run `cargo warplift clean` and build again"
                    )
                })?;
                queue.extend(record.externs.iter().cloned());
                found.push(record);
            }
        }
        Ok(found)
    }
}

fn output_folder(folder: &Path) -> &Path {
    folder.ancestors().nth(2).unwrap_or(folder)
}

/// Whether a program with these dependencies can have kernels at all.
pub fn can_have_kernels(dependencies: &[Record]) -> bool {
    dependencies.iter().any(|record| record.name == "warplift_device")
}
