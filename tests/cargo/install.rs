//! The tool as a newcomer gets it: installed from git, and used far from the checkout.

use std::path::Path;
use std::process::Command;
use std::{env, fs, iter};

use warplift_test_support::{Run, command, root};

use crate::assert_has;

/// Commits the working tree, as it is now, to a new repository.
fn publish(repository: &Path) {
    let mut list = command("git");
    let files =
        list.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).succeeds();
    for file in files.stdout.split('\0').filter(|file| root().join(file).is_file()) {
        fs::create_dir_all(repository.join(file).parent().unwrap()).unwrap();
        fs::copy(root().join(file), repository.join(file)).unwrap();
    }
    for args in ["init", "add .", "-c user.name=test -c user.email=test commit -m Test"] {
        command("git").current_dir(repository).args(args.split(' ')).succeeds();
    }
}

#[test]
#[ignore = "builds everything from nothing, three times: run `cargo xtask test-install`"]
fn installed_from_git_it_creates_runs_and_tests_a_project() {
    let outside = tempfile::tempdir().unwrap();
    let [repository, prefix, project] =
        ["warplift", "my tools", "my work/first kernel"].map(|name| outside.path().join(name));
    publish(&repository);
    let path = env::var_os("PATH").unwrap();
    let path =
        env::join_paths(iter::once(prefix.join("bin")).chain(env::split_paths(&path))).unwrap();
    let cargo = |folder: &Path, args: &[&str]| -> Command {
        let mut cargo = command("cargo");
        cargo.current_dir(folder).env_remove("CARGO_TARGET_DIR").env("PATH", &path).args(args);
        cargo
    };

    let url = format!("file://{}", repository.display());
    let install = ["install", "--locked", "--git", &url, "cargo-warplift", "--root"];
    cargo(outside.path(), &install).arg(&prefix).succeeds();
    cargo(outside.path(), &["warplift", "new"]).arg(&project).succeeds();
    let manifest = fs::read_to_string(project.join("Cargo.toml")).unwrap();
    assert_has(&manifest, &format!("git = \"{url}\", rev = "));
    assert_has(&cargo(&project, &["warplift", "run"]).succeeds().stdout, "[12.0, 24.0, 36.0]");
    assert_has(&cargo(&project, &["warplift", "test"]).succeeds().stdout, "1 passed");
}
