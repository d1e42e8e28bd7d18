//! Removes the scratch folders that `-Csave-temps` leaves in an output folder.
//!
//! They have random names, so a finished compilation's can't be told from those still in use. Each
//! compilation therefore holds a shared lock, and the last to finish removes them all, with whatever an
//! interrupted one left.

use std::fs::{self, File};
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::record::STORE;
use crate::system;
use crate::temps::Temps;

/// One compilation's share of the lock.
pub struct Sweeper {
    lock: File,
    folder: PathBuf,
}

impl Sweeper {
    pub fn lock(folder: &Path) -> Result<Self> {
        let lock = system::lock_file(&folder.join(STORE).join("tenants.lock"))?;
        lock.lock_shared()?;
        Ok(Self { lock, folder: folder.into() })
    }

    /// Gives up the share, and sweeps the folder if that was the last.
    pub fn finish(self) -> Result<()> {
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

/// `cargo fix` compiles the user's packages without the wrapper, so they use the folder without the
/// lock. A false positive only leaves the scratch folders to the next build.
fn is_under_cargo_fix() -> bool {
    let words = fs::read(format!("/proc/{}/cmdline", parent_id())).unwrap_or_default();
    words.split(|&byte| byte == 0).any(|word| word == b"fix")
}
