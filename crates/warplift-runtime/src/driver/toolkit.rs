//! Finds programs of NVIDIA's toolkit, for the simulator and for `cargo warplift`.

use std::os::unix::fs::PermissionsExt;
use std::path::{self, PathBuf};
use std::{env, fs};

/// The program of this name on the path, or else in a toolkit's `bin`.
pub fn find_tool(name: &str) -> Option<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let toolkits = named.chain(["/usr/local/cuda".into()]).map(|root| root.join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let mut files = env::split_paths(&path).chain(toolkits).map(|folder| folder.join(name));
    let runs = |file: fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
    path::absolute(files.find(|file| fs::metadata(file).is_ok_and(runs))?).ok()
}
