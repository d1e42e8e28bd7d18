//! The commands themselves: arguments, exit statuses, `inspect`, `new` and `doctor`.

use std::os::unix::process::ExitStatusExt;

use warplift_test_support::{Project, Run, layers, root, warplift};

use crate::{answering, assert_has, assert_lacks, entries, plain_manifest, program};

#[test]
fn arguments_exit_codes_and_signals_pass_through() {
    let project = Project::empty("passing");
    let main = r#"fn main() {
        let args: Vec<String> = std::env::args().skip(1).collect();
        print!("{args:?} {} {}", cfg!(debug_assertions), cfg!(feature = "extra"));
        if args.is_empty() { std::process::abort() } else { std::process::exit(7) }
    }"#;
    project
        .write("Cargo.toml", plain_manifest("passing") + "[features]\nextra = []\n[workspace]")
        .write("src/main.rs", main);
    let ran = project.warplift("run --features extra --arch sm_80 -- --arch x --help").ran();
    assert_eq!(ran.stdout, r#"["--arch", "x", "--help"] false true"#);
    assert_eq!(ran.status.code(), Some(7));
    assert_eq!(project.warplift("run --profile dev").ran().status.signal(), Some(6));

    let mut elsewhere = warplift();
    elsewhere.env_remove("CARGO_TARGET_DIR").args(["build", "--manifest-path"]);
    elsewhere.arg(project.folder.join("Cargo.toml")).succeeds();
    assert!(project.folder.join("target/warplift/CACHEDIR.TAG").exists());
}

#[test]
fn bad_arguments_are_named() {
    let project = Project::empty("misused");
    project.write("Cargo.toml", plain_manifest("misused") + "[workspace]").write("src/lib.rs", "");
    let error = |args: &[&str]| project.warplift("").args(args).fails().stderr;
    assert_has(&error(&["launch"]), "unrecognized subcommand 'launch'");
    assert_has(&error(&["build", "--arch", "pentium"]), "pentium");
    assert_has(&error(&["build", "--wrong"]), "unexpected argument '--wrong'");
    assert_has(&error(&["new", "src"]), "`src` already exists");
}

#[test]
fn inspect_prints_only_the_ptx_of_the_chosen_target() {
    let project = Project::new("inspected", "");
    project.write("src/lib.rs", answering("x[0]").replace("compute", "in_library"));
    assert_eq!(entries(&project.ptx("")), ["in_library"]);

    for name in ["one", "two"] {
        project.write(format!("src/bin/{name}.rs"), program("x[0]").replace("compute", name));
    }
    let several = project.warplift("inspect").fails();
    assert_eq!(several.stdout, "");
    assert_has(&several.stderr, "--bin one\n    --bin two");
    // `ptxas` would refuse any other line.
    let ptx = project.ptx("--bin two --verbose --message-format json");
    assert!(entries(&ptx).contains(&"two") && !entries(&ptx).contains(&"one"));
}

#[test]
fn inspect_says_when_there_are_no_kernels() {
    let project = Project::new("kernelless", "");
    project.write("src/main.rs", "fn main() {}");
    assert_has(&project.warplift("inspect").fails().stderr, "no kernels were found");
}

#[test]
fn a_new_project_passes_its_test_inside_another_workspace() {
    let outer = Project::empty("outer workspace");
    outer.write("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"members/*\"]");
    // One that the workspace takes in must not declare a workspace of its own.
    outer.warplift("new members/taken").succeeds();
    assert_has(&outer.cargo("metadata --no-deps --format-version 1").succeeds().stdout, "taken");

    outer.warplift("new").arg("first try").succeeds();
    let project = Project { folder: outer.folder.join("first try") };
    project.write("Cargo.lock", std::fs::read(outer.folder.join("Cargo.lock")).unwrap());
    let ran = project.simulated("test").succeeds();
    assert_has(&ran.stdout, "1 passed");
    assert_lacks(&ran.stderr, "warning");
}

#[test]
fn doctor_says_what_will_run_kernels() {
    let simulated = warplift().arg("doctor").on_simulator().succeeds().stdout;
    assert_has(&simulated, "libLLVM");
    assert_has(&simulated, "will run on the simulator");
    let driven = warplift().arg("doctor").on_test_driver().succeeds().stdout;
    assert_has(&driven, "(sm_");
    assert_lacks(&driven, "will run on the simulator");
    let wrong = warplift().arg("doctor").env("WARPLIFT_DEVICE", "tpu").fails().stdout;
    assert_has(&wrong, "must be `cuda`, `hip`, `opencl` or `sim`");
}

#[test]
fn the_tools_parts_do_not_import_each_other() {
    let source = root().join("crates/cargo-warplift/src");
    let shared =
        "role system toolkit toolchain record release temps embed ptx_files settings device link";
    // If imports run one way in an order and in its reverse, there are none.
    for parts in ["command wrapper isolate", "isolate wrapper command"] {
        layers::assert_layered(&source, &Vec::from_iter(shared.split(' ').chain(parts.split(' '))));
    }
}
