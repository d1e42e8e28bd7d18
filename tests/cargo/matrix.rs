//! The set-ups that take too long for every change, or need other people's programs.

use warplift_test_support::{Project, Run, cargo, command, root, target_dir, warplift};

use crate::packages::{published, recipe};
use crate::setups::{called_from_c, static_library};
use crate::tools::{conda, on_other_rust};
use crate::{assert_has, output, package};

#[test]
#[ignore = "run `cargo xtask test-builds`"]
fn each_linker_links_a_program_and_a_staticlib() {
    let fat = "[profile.fat]\ninherits = \"release\"\nlto = true\ncodegen-units = 1\nstrip = true";
    let (program, library) = (package("linkers", "x[0]"), static_library("archived", "x[0]", fat));
    let libraries = command("rustc").arg("--print=target-libdir").succeeds().stdout;
    let with_lld = format!("-B{}/../bin/gcc-ld", libraries.trim_end());
    for linker in ["bfd", "gold", "lld"].map(|name| format!("-fuse-ld={name}")) {
        let script = format!("fn main() {{ println!(\"cargo::rustc-link-arg={linker}\"); }}");
        assert_eq!(output(program.write("build.rs", script), "run"), "7", "{linker}");
        for build in ["build", "build --profile fat"] {
            let code = called_from_c(&library, build, &[&with_lld, &linker, "-Wl,--gc-sections"]);
            assert_eq!(code, Some(7), "{linker}, {build}");
        }
    }
}

#[test]
#[ignore = "run `cargo xtask test-builds`"]
fn a_program_chooses_its_own_cuda_version_and_linking_for_cudarc() {
    for features in [
        r#""cuda-11080""#,
        r#""cuda-12080", "dynamic-linking""#,
        r#""cuda-13020", "dynamic-loading""#,
    ] {
        let dependencies = format!(
            "warplift-cudarc.path = {:?}\ncudarc = {{ version = \"0.19\", features = [{features}] }}",
            root().join("crates/warplift-cudarc")
        );
        let project = Project::new("own-cudarc", &dependencies);
        let source = "pub fn share(stream: &std::sync::Arc<cudarc::driver::CudaStream>) -> bool {
            warplift_cudarc::Bridge::from_cudarc(stream).is_ok()
        }";
        // Linking would need the toolkit.
        project.write("src/lib.rs", source).cargo("check").succeeds();
    }
}

#[test]
#[ignore = "run `cargo xtask test-builds`"]
fn the_run_suite_passes_on_another_rust_release() {
    let mut test = warplift();
    test.args("test -p warplift-run-tests --test run --no-default-features".split(' '));
    test.arg("--target-dir").arg(target_dir().join("other-rust"));
    assert_has(&on_other_rust(&mut test).on_test_driver().succeeds().stdout, " 0 failed");
}

#[test]
#[ignore = "run `cargo xtask test-builds`"]
fn the_published_crates_have_whole_documentation() {
    let mut doc = cargo();
    doc.args(["doc", "--no-deps"]).env("RUSTDOCFLAGS", "-D warnings");
    for package in published() {
        doc.args(["--package", &package.name]);
    }
    doc.succeeds();
}

#[test]
#[ignore = "needs micromamba: `.ci/run` and `cargo xtask test-builds` run it"]
fn the_workflows_pass_actionlint() {
    let project = Project::empty("workflows");
    project.write("recipe.yml", recipe());
    let mut actionlint = command(conda("actionlint", &["actionlint"]).join("actionlint"));
    actionlint.arg(".github/workflows/ci.yml").arg(project.folder.join("recipe.yml")).succeeds();
}
