//! Finds programs of NVIDIA's toolkit, which only a few options need.

use std::os::unix::fs::PermissionsExt;
use std::path::{self, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

/// The program of this name on the path, or else in a toolkit's `bin`.
pub fn find(name: &str) -> Result<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let toolkits = named.chain(["/usr/local/cuda".into()]).map(|root| root.join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let mut files = env::split_paths(&path).chain(toolkits).map(|folder| folder.join(name));
    let runs = |it: fs::Metadata| it.is_file() && it.permissions().mode() & 0o111 != 0;
    let found = files.find(|file| fs::metadata(file).is_ok_and(runs)).with_context(|| {
        format!("`{name}` is not on the path, nor under CUDA_HOME, CUDA_PATH or /usr/local/cuda")
    })?;
    Ok(path::absolute(found)?)
}
