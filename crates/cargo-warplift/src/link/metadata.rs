//! What a package's manifest says to Warplift.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::record::Record;
use crate::system;

/// A manifest's `[package.metadata.warplift]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Table {
    /// The files, from the manifest's folder.
    pub link: Vec<String>,
    /// More arguments for nvcc.
    pub nvcc: Vec<String>,
    /// The statics, modules or crates whose copies on the host and the device may differ.
    pub separate_statics: Vec<String>,
}

impl Table {
    fn read(manifest: &Path) -> Result<Self> {
        let text = system::read_text(manifest)?;
        if !text.contains("warplift") {
            return Ok(Self::default());
        }
        let read = || -> Result<Self> {
            let all: serde_json::Value = toml::from_str(&text)?;
            let table = &all["package"]["metadata"]["warplift"];
            Ok(Option::deserialize(table)?.unwrap_or_default())
        };
        read().with_context(|| format!("`package.metadata.warplift` in `{}`", manifest.display()))
    }
}

/// The manifest and table of each of a program's crates. Adds the manifests that matter to `inputs`.
pub fn read_all(crates: &[Record], inputs: &mut Vec<PathBuf>) -> Result<Vec<(PathBuf, Table)>> {
    let mut all = Vec::new();
    for (index, record) in crates.iter().enumerate() {
        let Some(manifest) = record.manifest(&crates[0]) else { continue };
        let table = Table::read(&manifest)?;
        if index == 0 || !table.link.is_empty() || !table.separate_statics.is_empty() {
            inputs.push(manifest.clone());
        }
        all.push((manifest, table));
    }
    Ok(all)
}
