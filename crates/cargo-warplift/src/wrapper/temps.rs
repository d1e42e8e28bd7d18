//! Finds the bitcode among the temporary files that `-Csave-temps` leaves, and removes the rest.

use std::fs::{self, File};
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::record::STORE;
use crate::system;

/// The temporary files of one compilation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Temps {
    /// Where rustc writes them.
    pub folder: PathBuf,
    /// What their names start with.
    pub prefix: String,
}

impl Temps {
    /// Whether `name` is one of them.
    pub fn owns(&self, name: &str) -> bool {
        name.starts_with(&self.prefix) && is_temporary(name)
    }

    /// The unoptimised bitcode that is there now, a file for each codegen unit.
    pub fn bitcode(&self) -> Result<Vec<PathBuf>> {
        system::entries(&self.folder, |name| self.owns(name) && name.ends_with(".no-opt.bc"))
    }

    /// Gives the bitcode a second home in `folder`, which is emptied first.
    pub fn keep_in(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        system::fresh_folder(folder)?;
        let keep = |file: PathBuf| {
            let kept = folder.join(file.file_name().unwrap_or_default());
            fs::hard_link(&file, &kept).with_context(|| system::could_not("keep", &file))?;
            Ok(kept)
        };
        self.bitcode()?.into_iter().map(keep).collect()
    }

    /// Removes them all.
    pub fn clear(&self) -> Result<()> {
        for file in system::entries(&self.folder, |name| self.owns(name))? {
            fs::remove_file(&file).with_context(|| system::could_not("remove", &file))?;
        }
        Ok(())
    }
}

/// Split debug information is named like a temporary, but debuggers need it.
fn is_temporary(name: &str) -> bool {
    name.contains(".rcgu.") && !name.ends_with(".dwo")
}

/// Held by every compilation into one output folder.
///
/// rustc also leaves scratch folders with random names, which can't be told from those still in
/// use. So the last compilation to leave removes them, with whatever an interrupted one left.
pub struct Tenancy {
    lock: File,
    folder: PathBuf,
}

impl Tenancy {
    pub fn enter(folder: &Path) -> Result<Self> {
        let lock = system::lock_file(&folder.join(STORE).join("tenants.lock"))?;
        lock.lock_shared()?;
        Ok(Self { lock, folder: folder.into() })
    }

    pub fn leave(self) -> Result<()> {
        self.lock.unlock()?;
        if self.lock.try_lock().is_err() || is_under_cargo_fix() {
            return Ok(());
        }
        let is_scratch = |name: &str| {
            name.len() == 11 && (name.starts_with("rustc") || name.starts_with("rmeta"))
        };
        for scratch in system::entries(&self.folder, is_scratch)? {
            if scratch.is_dir() {
                system::remove_folder(&scratch)?;
            }
        }
        Temps { folder: self.folder, prefix: String::new() }.clear()
    }
}

/// `cargo fix` compiles the user's packages without the wrapper, so they use the folder but hold no
/// tenancy. A wrong yes only leaves the scratch folders to the next build.
fn is_under_cargo_fix() -> bool {
    let words = fs::read(format!("/proc/{}/cmdline", parent_id())).unwrap_or_default();
    words.split(|&byte| byte == 0).any(|word| word == b"fix")
}
