//! The unstable flag that the wrapper passes for every crate does its job, and gives users nothing unstable.

use warplift_test_support::{Project, Run};

use crate::{assert_has, assert_lacks, compiled, package, plain_manifest};

fn library(name: &str, source: &str) -> Project {
    let project = Project::empty(name);
    project.write("Cargo.toml", plain_manifest(name) + "[workspace]").write("src/lib.rs", source);
    project
}

#[test]
fn a_barrier_between_two_branches_stays_one() {
    let expression = "{
        let found = if x[0] > 3 { Some(x[1]) } else { None };
        thread::sync_threads();
        match found { Some(value) => value * x[2], None => 5 }
    }";
    let project = package("one-barrier", expression);
    for profile in ["dev", "release"] {
        let ptx = project.ptx(&format!("--profile {profile}"));
        let barriers =
            |entry: &str| entry.lines().filter(|line| line.trim().starts_with("bar")).count();
        assert_eq!(Vec::from_iter(ptx.split(".entry ").map(barriers)), [0, 1, 1], "{ptx}");
    }
}

#[test]
fn features_are_refused_as_on_stable() {
    for feature in ["never_type", "let_else"] {
        let project = library(&format!("gated-{feature}"), &format!("#![feature({feature})]"));
        assert_has(&project.warplift("build").fails().stderr, feature);
    }
}

#[test]
fn errors_do_not_advise_a_feature() {
    let project = library("no-advice", "pub fn never(_: !) {}");
    let stderr = project.warplift("build").fails().stderr;
    assert_has(&stderr, "E0658");
    assert_lacks(&stderr, "#![feature");
    assert_lacks(&stderr, "this compiler was built on");
}

#[test]
fn a_nightly_intrinsic_gets_its_stable_form() {
    let project = library("intrinsics", "#![feature(core_intrinsics)]\npub mod maths;");
    project.write(
        "src/maths.rs",
        "use core::intrinsics::{ctpop, fmuladdf64};
        pub fn é(x: f32) -> (f32, u32, f64) { (core::intrinsics::expf32(x), ctpop(1), fmuladdf64(1., 2., 3.)) }",
    );
    // In an editor's check, rustc reports only the attribute.
    let mut check = project.cargo("check");
    check.env("RUSTC_WRAPPER", warplift_test_support::tool());
    for mut command in [project.warplift("build"), check] {
        let stderr = command.fails().stderr;
        assert_has(&stderr, "`expf32` is `f32::exp`");
        assert_has(&stderr, "`fmuladdf64` is `f64::mul_add`");
        assert_has(&stderr, "`ctpop` is `x.count_ones()`");
    }
}

#[test]
fn a_user_who_has_features_keeps_them() {
    let project = library("own-features", "#![feature(never_type)]\npub fn never(_: !) {}");
    project.warplift("build").env("RUSTC_BOOTSTRAP", "1").succeeds();
}

#[test]
fn a_probing_build_script_finds_stable_and_nothing_stays_dirty() {
    let source = "#[cfg(nightly)] compile_error!(\"the probe passed\");
        pub const SEEN: Option<&str> = option_env!(\"RUSTC_BOOTSTRAP\");";
    let project = library("probing", source);
    project.write("probe.rs", "#![feature(never_type)]").write(
        "build.rs",
        r#"fn main() {
            let var = |name| std::env::var(name).unwrap();
            println!("cargo::rustc-check-cfg=cfg(nightly)");
            let probe = std::process::Command::new(var("RUSTC_WRAPPER"))
                .args([&var("RUSTC"), "probe.rs", "-O", "--crate-type=lib", "--emit=link"])
                .args(["--target", &var("TARGET"), "--out-dir", &var("OUT_DIR")])
                .output();
            if probe.unwrap().status.success() {
                println!("cargo::rustc-cfg=nightly");
            }
        }"#,
    );
    assert_lacks(&project.warplift("build").succeeds().stderr, "warning");
    assert_eq!(compiled(&project.warplift("build").succeeds().stderr), [""; 0]);
}
