//! Plain Cargo, with the setting that makes it compile kernels.

use std::fs;
use std::process::Command;

use warplift_test_support::{Project, Run, artifacts, path_with, root, tool};

use crate::{answering, assert_has, assert_lacks, compiled, plain_manifest, script};

/// Gives a project the settings that the manual does.
pub fn configure(project: &Project) {
    let manual = fs::read_to_string(root().join("docs/tasks/plain-cargo.md")).unwrap();
    let settings = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    project.write(".cargo/config.toml", settings);
}

/// Plain Cargo, where the tool is installed.
pub fn cargo(project: &Project, args: &str) -> Command {
    let mut cargo = project.cargo(args);
    cargo.env("PATH", path_with(tool().parent().unwrap())).on_test_driver();
    cargo
}

#[test]
fn it_builds_runs_and_tests_and_follows_edits_and_options() {
    let project = Project::new("plainly", "");
    configure(&project);
    let doctest = "//! ```\n//! assert_eq!(plainly::answer(), 8);\n//! ```\n";
    project
        .write("build.rs", "fn main() { println!(\"cargo::rerun-if-changed=build.rs\"); }")
        .write("src/main.rs", "fn main() { print!(\"{}\", plainly::answer()); }")
        .write("src/lib.rs", answering("x[0]"));
    assert_eq!(cargo(&project, "run").succeeds().stdout, "7");
    project.write("src/lib.rs", doctest.to_owned() + &answering("x[0] + 1"));
    assert_eq!(cargo(&project, "run").succeeds().stdout, "8");
    assert_eq!(compiled(&cargo(&project, "build").succeeds().stderr), [""; 0]);
    assert_has(&cargo(&project, "test --doc").succeeds().stdout, "1 passed");
    // The command must not take itself for the user's own wrapper or rustdoc.
    assert_has(&project.warplift("test --doc").on_test_driver().succeeds().stdout, "1 passed");

    let is_for = |arch: &str, build: &mut Command| {
        let program = fs::read(artifacts(build).pop().unwrap().file).unwrap();
        String::from_utf8_lossy(&program).contains(&format!(".target {arch}"))
    };
    assert!(is_for("sm_90", cargo(&project, "build").env("WARPLIFT_FLAGS", "--arch sm_90")));
    assert!(is_for("sm_75", &mut cargo(&project, "build")));
    let configured = "build --config env.WARPLIFT_FLAGS='--arch=sm_80'";
    assert!(is_for("sm_80", &mut cargo(&project, configured)));
    let misused = cargo(&project, "build").env("WARPLIFT_FLAGS", "--release").fails();
    assert_has(
        &misused.stderr,
        "WARPLIFT_FLAGS is \"--release\": it takes only options for kernels",
    );

    project.write("src/lib.rs", answering("x[0] + std::process::id()"));
    assert_has(&cargo(&project, "build").fails().stderr, "src/lib.rs:10:");
}

#[test]
fn it_reuses_nothing_that_was_built_without_the_setting() {
    let project = Project::empty("unset");
    project.write("Cargo.toml", plain_manifest("unset") + "[workspace]").write("src/lib.rs", "");
    let rebuilt = || {
        let mut build = cargo(&project, "build --target-dir target");
        compiled(&build.succeeds().stderr).join(" ")
    };
    assert_eq!([rebuilt(), rebuilt()], ["unset", ""]);
    configure(&project);
    assert_eq!([rebuilt(), rebuilt()], ["unset", ""]);
}

#[test]
fn a_new_tool_links_the_program_again() {
    let project = crate::package("retooled", "x[0]");
    let copy = project.folder.join("my tools/cargo-warplift");
    fs::create_dir(copy.parent().unwrap()).unwrap();
    // Another process writes the copy, as a file open for writing in this one could not be run.
    let install = || warplift_test_support::command("cp").arg(tool()).arg(&copy).succeeds();
    let build = || project.cargo("build").env("RUSTC_WRAPPER", &copy).succeeds().stderr;
    install();
    build();
    assert_lacks(&build(), "Compiling");
    install();
    assert_eq!(compiled(&build()), ["retooled"]);
}

/// A rustc that holds `checked` open, with a scratch folder as rustc makes, while `linked` is built.
const OVERLAP: &str = r#"
export here="$(dirname "$0")"
wait_until() { timeout 60 sh -c "cd \"\$here\"; until $1; do sleep 0.05; done" || exit 1; }
case $CARGO_CRATE_NAME in
checked)
    scratch=$here/target/debug/deps/rmetaAbc123
    mkdir -p "$scratch" && touch "$here/checking"
    wait_until '[ -L builder ] && [ ! -e builder ]'
    touch "$scratch/full.rmeta" || exit 1 ;;
linked)
    wait_until '[ -e checking ]'
    ln -sfn /proc/$PPID "$here/builder" ;;
esac
exec rustc "$@""#;

#[test]
fn a_finished_build_spares_the_files_of_a_running_check() {
    for command in ["check", "fix --allow-no-vcs"] {
        let project = Project::empty("overlap");
        configure(&project);
        let rest = "dependencies.linked.path = 'linked'\n\
            workspace = { members = ['checked'], exclude = ['linked'] }\n";
        project
            .write("Cargo.toml", rest.to_owned() + &plain_manifest("overlap"))
            .write("checked/Cargo.toml", plain_manifest("checked"))
            .write("linked/Cargo.toml", plain_manifest("linked") + "[lib]\nproc-macro = true");
        for folder in [".", "checked", "linked"] {
            project.write(format!("{folder}/src/lib.rs"), "");
        }
        cargo(&project, &format!("{command} --workspace --jobs 4 --target-dir target"))
            .env("RUSTC", script(&project, "rustc.sh", OVERLAP))
            .succeeds();
        assert!(project.folder.join("checking").exists());

        cargo(&project, "build --target-dir target").succeeds();
        assert!(!project.folder.join("target/debug/deps/rmetaAbc123").exists());
    }
}
