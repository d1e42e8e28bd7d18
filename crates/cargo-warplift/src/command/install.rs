//! `install`: `cargo install`, with kernels.
//!
//! That command reads Cargo's configuration from the package's folder or else from Cargo's home, and
//! never from the current folder. The settings that we stand in for are read from the same place.

use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};
use cargo_config2::Config;

use super::arguments::Arguments;
use super::cargo::{self, Project};
use crate::system;

pub fn run(args: &Arguments) -> Result<ExitCode> {
    // The folders above `../tool` do not include the current one.
    let resolved = |folder: PathBuf| {
        fs::canonicalize(&folder).with_context(|| system::could_not("find", &folder))
    };
    let package = args.values("--path").last().map(PathBuf::from).map(resolved).transpose()?;
    let variable = env::var_os("CARGO_HOME").filter(|home| !home.is_empty());
    let home = || variable.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let start = package.clone().or_else(home).context("Cargo has no home: set CARGO_HOME")?;
    let config = Config::load_with_cwd(path::absolute(start)?).context(cargo::UNREADABLE)?;
    if let Some(target_dir) = target_dir(args, &config, package.as_deref())? {
        let project = Project::in_target_dir(config, &target_dir)?;
        return system::exec(&mut project.command("install", &[], args)?);
    }

    let scratch = tempfile::TempDir::with_prefix("cargo-warplift-install")?;
    let project = Project::in_target_dir(config, scratch.path())?;
    let status = system::run(&mut project.command("install", &[], args)?)?;
    let has_built = system::entries(&project.folder, |_| true)?.iter().any(|entry| entry.is_dir());
    if has_built && !status.success() {
        // Cargo's last message names the folder, for another try to reuse.
        let _ = scratch.keep();
    } else {
        scratch.close()?;
    }
    Ok(system::pass_on(status))
}

/// Where Cargo would build, unless that is a temporary folder.
fn target_dir(
    args: &Arguments,
    config: &Config,
    package: Option<&Path>,
) -> Result<Option<PathBuf>> {
    let variable = env::var_os("CARGO_TARGET_DIR").map(PathBuf::from);
    let chosen = args.target_dir.clone().or(variable).or(config.build.target_dir.clone());
    let (None, Some(package)) = (&chosen, package) else { return Ok(chosen) };
    let cargo = vec!["--manifest-path".into(), package.join("Cargo.toml").into()];
    let workspace = cargo::metadata(&Arguments { cargo, ..Arguments::default() })?.workspace_root;
    Ok(Some(workspace.join("target").into()))
}
