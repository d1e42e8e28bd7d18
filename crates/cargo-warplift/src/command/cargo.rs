//! Makes the Cargo command line that builds with kernels, in a target directory of our own.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result};
use cargo_config2::Config;
use cargo_metadata::Metadata;

use super::arguments::Arguments;
use crate::settings::Settings;
use crate::{HOST, ptx_files, role, system};

/// Our folder in the target directory. Cargo can't see what the wrapper adds, so it would take the
/// artifacts of a plain build for ours if they shared one.
const FOLDER: &str = "warplift";

/// What the Cache Directory Tagging Specification asks for.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

pub const UNREADABLE: &str = "could not read Cargo's configuration";

/// The Cargo that started us.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The user's Cargo configuration, as far as we stand in for parts of it.
pub struct Project {
    config: Config,
    /// Our target directory.
    pub folder: PathBuf,
    /// The packages that get `<crate>.ptx`.
    pub ported: Vec<ptx_files::Package>,
}

impl Project {
    pub fn find(args: &Arguments) -> Result<Self> {
        let config = Config::load().context(UNREADABLE)?;
        let metadata = metadata(args)?;
        let target_dir = args.target_dir.as_deref().unwrap_or(metadata.target_directory.as_ref());
        let ported = ptx_files::packages(&metadata);
        Ok(Self { ported, ..Self::in_target_dir(config, target_dir)? })
    }

    /// One that writes nothing outside its target directory.
    pub fn in_target_dir(config: Config, target_dir: &Path) -> Result<Self> {
        Ok(Self { config, folder: path::absolute(target_dir)?.join(FOLDER), ported: Vec::new() })
    }

    /// The compiler that Cargo will run.
    pub fn rustc(&self) -> PathBuf {
        self.config.build.rustc.clone().unwrap_or("rustc".into())
    }

    /// `cargo SUBCOMMAND`, in our target directory.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = cargo();
        cargo.arg(subcommand).arg("--target-dir").arg(&self.folder);
        if self.config.build.build_dir.is_some() {
            cargo.env("CARGO_BUILD_BUILD_DIR", &self.folder);
        }
        cargo
    }

    /// `cargo SUBCOMMAND` with our parts in place, then `extra`, then the user's arguments.
    pub fn command(&self, subcommand: &str, extra: &[&str], args: &Arguments) -> Result<Command> {
        self.create_folders()?;
        let mut cargo = self.cargo(subcommand);
        if !args.has("--target") && self.config.build.target.is_none() {
            // With a target named, the wrapper can tell build scripts and macros from the program.
            cargo.args(["--target", "host-tuple"]);
        }
        if matches!(subcommand, "build" | "run") && !args.chooses_profile() {
            cargo.arg("--release");
        }
        cargo.args(extra).args(&args.cargo).args(&args.trailing);

        let has_runner = subcommand == "test"
            || !args.runner.is_empty()
            || subcommand != "build" && !self.ported.is_empty();
        let settings = self.settings(args, has_runner)?;
        cargo.env("RUSTC_WRAPPER", env::current_exe()?);
        if has_runner {
            self.stand_in_for_test_tools(&mut cargo, &self.target(args))?;
        }
        settings.pass_to(&mut cargo)?;
        Ok(cargo)
    }

    /// The triple that the program is built for.
    pub fn target(&self, args: &Arguments) -> String {
        let typed = args.values("--target").find_map(|triple| triple.into_string().ok());
        let configured = || Some(self.config.build.target.as_ref()?.first()?.triple().to_owned());
        let named = typed.or_else(configured).filter(|triple| triple != "host-tuple");
        named.unwrap_or(HOST.into())
    }

    /// Cargo marks only a target directory that it creates itself as one for backups to skip.
    fn create_folders(&self) -> Result<()> {
        for folder in [self.folder.parent().unwrap_or(&self.folder), &self.folder] {
            if !folder.exists() {
                system::create_folder(folder)?;
                system::write(&folder.join("CACHEDIR.TAG"), CACHE_TAG)?;
            }
        }
        Ok(())
    }

    fn settings(&self, args: &Arguments, has_runner: bool) -> Result<Settings> {
        let runner = if has_runner { self.config.runner(&*self.target(args))? } else { None };
        let runner =
            runner.map(|runner| iter::once(runner.path.into()).chain(runner.args).collect());
        let mut settings = Settings {
            kernels: args.kernels.clone(),
            rustc_wrapper: self.config.build.rustc_wrapper.clone(),
            rustc: self.rustc(),
            rustdoc: self.config.build.rustdoc.clone(),
            runner: runner.unwrap_or_default(),
            ported: self.ported.clone(),
        };
        // We find our own parts in the user's places if they are configured for plain Cargo, or if
        // a program that we ran runs us again.
        let outer = Settings::inherited()?.unwrap_or_default();
        let is_tool = |path: &Path| path.ends_with(env!("CARGO_BIN_NAME"));
        if settings.rustc_wrapper.as_deref().is_some_and(is_tool) {
            settings.rustc_wrapper = outer.rustc_wrapper;
        }
        if settings
            .rustdoc
            .as_deref()
            .is_some_and(|path| is_tool(path) || path.ends_with(role::RUSTDOC))
        {
            settings.rustdoc = outer.rustdoc;
        }
        if settings.runner.first().is_some_and(|path| Path::new(path).ends_with(role::RUNNER)) {
            settings.runner = outer.runner;
        }
        if !args.runner.is_empty() {
            settings.runner.clone_from(&args.runner);
        }
        Ok(settings)
    }

    fn stand_in_for_test_tools(&self, cargo: &mut Command, target: &str) -> Result<()> {
        let links = self.folder.join("tools").join(system::digest(env::current_exe()?));
        system::link_to_self(&links.join(role::RUSTDOC))?;
        system::link_to_self(&links.join(role::RUNNER))?;
        cargo.env("RUSTDOC", links.join(role::RUSTDOC));
        // Cargo splits the runner at spaces, which a path may have, so it finds ours by name.
        let path = env::var_os("PATH").unwrap_or_default();
        cargo.env("PATH", env::join_paths(iter::once(links).chain(env::split_paths(&path)))?);
        let triple = target.to_uppercase().replace('-', "_");
        cargo.env(format!("CARGO_TARGET_{triple}_RUNNER"), role::RUNNER);
        Ok(())
    }
}

/// Only Cargo knows which workspace a package belongs to. With `--no-deps` it resolves nothing.
pub fn metadata(args: &Arguments) -> Result<Metadata> {
    let mut cargo = cargo();
    cargo.args(["metadata", "--no-deps", "--format-version=1"]);
    for option in ["--manifest-path", "--config"] {
        cargo.args(args.values(option).flat_map(|value| [OsString::from(option), value]));
    }
    Ok(serde_json::from_str(&system::stdout_of(&mut cargo)?)?)
}
