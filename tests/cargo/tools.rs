//! Other people's programs, installed under `target/tools` on first use.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use warplift_test_support::conda;

/// The `bin` folder of these conda-forge packages, without their dependencies.
pub fn conda(name: &str, packages: &[&str]) -> PathBuf {
    let folder = conda::install(name, &[&["--no-deps"], packages].concat());
    folder.expect("micromamba, mamba or conda is on the PATH").join("bin")
}

/// Makes a command, and all that it starts, use the release of Rust after our oldest.
pub fn on_other_rust(command: &mut Command) -> &mut Command {
    let std = format!("rust-std-{}-unknown-linux-gnu=1.96", env::consts::ARCH);
    let bin = conda("rust", &["rust=1.96", &std]);
    ["CARGO", "RUSTC", "RUSTDOC"].iter().for_each(|name| {
        command.env(name, bin.join(name.to_lowercase()));
    });
    command
}
