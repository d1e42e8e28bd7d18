//! `new`: writes a project that depends on the Warplift that this tool came from.

use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::Value;

use super::cargo::cargo;
use crate::system;

const MAIN: &str = include_str!("../../template/main.rs");
const ASYNC_MAIN: &str = include_str!("../../template/async.rs");
const TOKIO: &str = "tokio = { version = \"1\", features = [\"macros\", \"rt-multi-thread\"] }\n";

#[derive(Args)]
pub struct Flags {
    /// The project's folder
    path: PathBuf,
    /// The package's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Launch kernels as futures, on tokio
    #[arg(long = "async")]
    is_async: bool,
}

pub fn run(Flags { path, name, is_async }: Flags) -> Result<ExitCode> {
    let folder = &*path;
    let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    let existed = folder.exists();
    ensure!(is_empty || !existed, "`{}` already exists", folder.display());
    let name = match name {
        Some(name) => name,
        None => name_from(&path::absolute(folder)?),
    };
    check_name(&name)?;
    let (main, features, executor) = match is_async {
        true => (ASYNC_MAIN, ", features = [\"async\"]", TOKIO),
        false => (MAIN, "", ""),
    };
    let manifest = format!(
        "[package]\nname = {}\nversion = \"0.1.0\"\nedition = \"2024\"\n\n\
         [dependencies]\nwarplift = {{ {}{features} }}\n{executor}",
        quoted(&name),
        dependency()?
    );
    if let Err(error) = write(folder, &manifest, main) {
        if !existed {
            system::remove_folder(folder)?;
        }
        return Err(error);
    }
    eprintln!("     Created `{name}`: in `{}`, try `cargo warplift run`", folder.display());
    Ok(ExitCode::SUCCESS)
}

fn write(folder: &Path, manifest: &str, main: &str) -> Result<()> {
    let path = folder.join("Cargo.toml");
    system::create_folder(&folder.join("src"))?;
    system::write(&folder.join("src/main.rs"), main)?;
    system::write(&folder.join(".gitignore"), "/target\n")?;
    system::write(&path, manifest)?;
    let mut check = cargo();
    check.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]).arg(&path);
    if system::stdout_of(&mut check).is_err() {
        // Cargo refuses a package that lies in a workspace's folder without being a member.
        system::write(
            &path,
            format!("{manifest}\n# Not part of the workspace above.\n[workspace]\n"),
        )?;
        system::stdout_of(&mut check)?;
    }
    Ok(())
}

/// The folder's name, with hyphens for what a package's name can't hold.
fn name_from(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let words = name.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

fn check_name(name: &str) -> Result<()> {
    let hint = "choose another with `--name`";
    let starts_well = name.starts_with(|first: char| first.is_alphabetic() || first == '_');
    ensure!(starts_well, "a package's name must start with a letter, unlike `{name}`: {hint}");
    let taken = ["warplift", "build", "deps", "examples", "incremental"];
    ensure!(!taken.contains(&name), "a program can't be named `{name}`: {hint}");
    Ok(())
}

/// JSON's strings are TOML's too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// The keys of the manifest's entry for the Warplift that this tool came from.
fn dependency() -> Result<String> {
    if let Some(entry) = installed_from().as_deref().and_then(remote_dependency) {
        return Ok(entry);
    }
    let library = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("warplift");
    ensure!(
        library.join("Cargo.toml").exists(),
        "this tool was built beside `{}`, which is gone: install it again",
        library.display()
    );
    Ok(format!("path = {}", quoted(library.to_str().context("the path is not UTF-8")?)))
}

/// The source that `cargo install` noted beside the `bin` folder, if it installed this tool.
fn installed_from() -> Option<String> {
    let root = env::current_exe().ok()?.parent()?.parent()?.to_owned();
    let listing: Value = system::load(&root.join(".crates2.json")).ok()?;
    let start = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (");
    let mut packages = listing["installs"].as_object()?.keys();
    packages.find_map(|package| Some(package.strip_prefix(start)?.strip_suffix(')')?.to_owned()))
}

fn remote_dependency(source: &str) -> Option<String> {
    match source.split_once('+')? {
        ("git", location) => {
            let (url, revision) = location.rsplit_once('#')?;
            let url = url.split('?').next()?;
            Some(format!("git = {}, rev = {}", quoted(url), quoted(revision)))
        }
        ("registry" | "sparse", _) => {
            Some(format!("version = {}", quoted(env!("CARGO_PKG_VERSION"))))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_source_gives_its_url_and_revision() {
        let entry = remote_dependency("git+file:///a%20b/c++?branch=next#0123abcd");
        assert_eq!(entry.unwrap(), r#"git = "file:///a%20b/c++", rev = "0123abcd""#);
        assert_eq!(remote_dependency("path+file:///checkout"), None);
    }

    #[test]
    fn a_folder_name_becomes_a_package_name() {
        assert_eq!(name_from("/x/my café (2)".as_ref()), "my-café-2");
        assert!(check_name("2d").is_err() && check_name("warplift").is_err());
    }
}
