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

/// The libNVVM of the toolkit that has `nvcc`.
pub fn find_libnvvm() -> Result<PathBuf> {
    let nvcc = fs::canonicalize(find("nvcc").context("libNVVM comes with `nvcc`")?)?;
    let root = nvcc.ancestors().nth(2).context("`nvcc` is in no toolkit")?;
    // NVIDIA's installer uses the first folder, and its Python wheels the second.
    let files = ["nvvm/lib64", "lib"].map(|folder| root.join(folder).join("libnvvm.so.4"));
    let found = files.into_iter().find(|file| file.exists());
    found.with_context(|| format!("the toolkit in `{}` has no libNVVM", root.display()))
}
