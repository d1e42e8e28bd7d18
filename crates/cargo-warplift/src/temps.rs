//! Finds the bitcode among the temporary files that `-Csave-temps` leaves, and removes the rest.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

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
    fn owns(&self, name: &str) -> bool {
        name.starts_with(&self.prefix) && is_temporary(name)
    }

    /// The unoptimised bitcode that is there now, a file for each codegen unit.
    pub fn bitcode(&self) -> Result<Vec<PathBuf>> {
        system::entries(&self.folder, |name| self.owns(name) && name.ends_with(".no-opt.bc"))
    }

    /// Hard-links the bitcode into `folder`, which is emptied first.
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
        let files = system::entries(&self.folder, |name| self.owns(name))?;
        files.iter().try_for_each(|file| system::remove_file(file))
    }
}

/// Split debug information is named like a temporary, but debuggers need it.
fn is_temporary(name: &str) -> bool {
    name.contains(".rcgu.") && !name.ends_with(".dwo")
}
