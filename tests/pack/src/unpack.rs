//! Decompresses the pack's programs beside it, once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use liblzma::read::XzDecoder;

use crate::manifest::{Manifest, PACKED};

/// Gives the folder that holds them.
pub fn unpack(pack: &Path, manifest: &Manifest) -> Result<PathBuf> {
    // Shards may start together. On a file system with no locks, they must not.
    let alone = File::open(pack)?;
    let _ = alone.lock();
    let (folder, stamp) = (pack.join("unpacked"), pack.join("unpacked/id"));
    if fs::read(&stamp).is_ok_and(|id| id == manifest.id.as_bytes()) {
        return Ok(folder);
    }
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).with_context(|| format!("can't make `{}`", folder.display()))?;
    let packed = File::open(pack.join(PACKED)).context("the pack has lost its programs")?;
    let mut decoder = XzDecoder::new(packed);
    let unpacked = tar::Archive::new(&mut decoder).unpack(&folder);
    // The checksum comes after the archive's end.
    let checked = unpacked.and_then(|()| io::copy(&mut decoder, &mut io::sink()));
    checked.with_context(|| format!("can't unpack `{PACKED}`"))?;
    fs::write(stamp, &manifest.id)?;
    Ok(folder)
}
