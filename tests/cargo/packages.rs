//! What is published, and what it says to a host or a release that it does not suit.

use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::Package;
use warplift_test_support::{Project, Run, cargo, command, metadata, root, warplift};

use crate::{assert_has, assert_lacks, package, plain_manifest, program, script};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Cargo's description of each package that is published.
pub fn published() -> Vec<Package> {
    metadata().packages.into_iter().filter(|package| package.publish.is_none()).collect()
}

/// Packages them all under `folder`, without building them, and gives the files.
pub fn packaged(folder: &Path) -> Vec<PathBuf> {
    let names = Vec::from_iter(published().iter().map(|package| package.name.to_string()));
    let mut package = cargo();
    package.args(["package", "--locked", "--no-verify", "--allow-dirty", "--target-dir"]);
    package.arg(folder).args(names.iter().flat_map(|name| ["--package", name]));
    assert_lacks(&package.succeeds().stderr, "manifest has no");
    names.iter().map(|name| folder.join(format!("package/{name}-{VERSION}.crate"))).collect()
}

#[test]
fn every_crate_is_packaged_with_its_metadata_and_licences() {
    let folder = tempfile::tempdir().unwrap();
    let packages = published();
    assert_eq!(packages.len(), fs::read_dir(root().join("crates")).unwrap().count());
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for (package, file) in packages.iter().zip(packaged(folder.path())) {
        let Package { name, description, license, documentation, .. } = package;
        assert!([description, license, documentation].iter().all(|key| key.is_some()), "{name}");
        let rust = package.rust_version.as_ref().expect(name);
        assert_has(&readme, &format!("Rust {}.{} or later", rust.major, rust.minor));
        let listing = command("tar").arg("-tzf").arg(file).succeeds().stdout;
        for name in ["/README.md\n", "/LICENSE-MIT\n", "/LICENSE-APACHE\n", "/Cargo.lock\n"] {
            assert_has(&listing, name);
        }
    }
}

#[test]
fn a_library_of_another_series_says_which_to_update() {
    let project = Project::empty("other-series");
    let dependency = "[dependencies]\nwarplift-device.path = \"device\"\n[workspace]";
    project
        .write("Cargo.toml", plain_manifest("other-series") + dependency)
        .write("src/main.rs", "fn main() {}")
        .write("device/src/lib.rs", "");
    for (version, advice) in [
        ("99.0.0", "update the tool, with `cargo install --locked cargo-warplift@99.0.0`"),
        ("0.0.1", "update the library to "),
    ] {
        let manifest = plain_manifest("warplift-device").replace("0.1.0", version);
        let stderr = project.write("device/Cargo.toml", manifest).warplift("build").fails().stderr;
        assert_has(
            &stderr,
            &format!("library is {version}, and cargo-warplift is {VERSION}: {advice}"),
        );
    }
}

#[test]
fn descriptors_of_another_format_say_which_to_update() {
    let project = package("other-format", "x[0]");
    for (format, advice) in [(99, "update cargo-warplift"), (0, "update the `warplift` library")] {
        let descriptor = format!(
            r#"#[repr(C, align(8))] pub struct Magic([u8; 16], u32, u32);
            #[used] static OTHER: Magic = Magic(*b"\x7fwarplift\xc3\x1b\x9e\x52\xa7\x04\xd6", {format}, 1);"#
        );
        project.write("src/main.rs", program("x[0]") + &descriptor);
        assert_has(&project.warplift("build --profile dev").fails().stderr, advice);
    }
}

#[test]
fn an_unsupported_host_is_told_where_to_go() {
    let project = Project::empty("other-host");
    let musl = script(&project, "rustc", "rustc \"$@\" | sed s/linux-gnu$/linux-musl/");
    let report = warplift().arg("doctor").env("RUSTC", musl).on_simulator().fails().stdout;
    assert_has(&report, "linux-musl` is not a supported host. Warplift needs 64-bit Linux");

    // The tool and the library both depend on the runtime, whose build script runs on any host.
    let source = root().join("crates/warplift-runtime/build.rs");
    project.command("rustc".as_ref(), "--edition=2024 -o check").arg(source).succeeds();
    let said = |triple: &str, [os, env, width]: [&str; 3]| {
        let mut check = command(project.folder.join("check"));
        check.env("TARGET", triple).env("CARGO_CFG_TARGET_OS", os).env("CARGO_CFG_TARGET_ENV", env);
        check.env("CARGO_CFG_TARGET_POINTER_WIDTH", width).succeeds().stdout
    };
    assert_lacks(&said("aarch64-unknown-linux-gnu", ["linux", "gnu", "64"]), "error");
    for (triple, cfg) in [
        ("x86_64-pc-windows-gnu", ["windows", "gnu", "64"]),
        ("aarch64-apple-darwin", ["macos", "", "64"]),
        ("x86_64-unknown-linux-musl", ["linux", "musl", "64"]),
        ("i686-unknown-linux-gnu", ["linux", "gnu", "32"]),
    ] {
        assert_has(&said(triple, cfg), &format!("cargo::error=`{triple}` is not supported."));
    }
}

/// The workflow that the manual gives for testing kernels with no GPU.
pub fn recipe() -> String {
    let manual = fs::read_to_string(root().join("docs/tasks/ci.md")).unwrap();
    manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

#[test]
fn the_recipe_for_ci_passes_a_new_project_and_fails_a_wrong_kernel() {
    let outer = Project::empty("recipe");
    outer.warplift("new tested-in-ci").succeeds();
    let project = Project { folder: outer.folder.join("tested-in-ci") };
    project.write("Cargo.lock", fs::read(outer.folder.join("Cargo.lock")).unwrap());
    let recipe = recipe();
    let steps = recipe.lines().filter_map(|line| line.split_once("run: cargo warplift "));
    let steps: Vec<&str> = steps.map(|(_, args)| args).collect();
    let passed = |args: &&str| project.simulated(args).ran().status.success();
    assert_eq!(steps.iter().map(passed).collect::<Vec<_>>(), [true; 3], "{steps:?}");

    let source = fs::read_to_string(project.folder.join("src/main.rs")).unwrap();
    project.write("src/main.rs", source.replace("*y += a * x", "*y -= a * x"));
    assert_eq!(steps.iter().map(passed).collect::<Vec<_>>(), [true, false, false], "{steps:?}");
}
