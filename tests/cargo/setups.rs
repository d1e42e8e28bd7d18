//! Builds as people have them: kinds of target, profiles, their own tools, and their own files.

use std::os::unix::fs::symlink;
use std::{fs, thread};

use warplift_test_support::{Project, Run, artifacts, built_targets, command};

use crate::{answering, assert_has, assert_lacks, output, package, program, script};

#[test]
fn doctests_examples_benches_and_tests_with_no_harness() {
    let targets =
        "[[bench]]\nname = \"timed\"\nharness = false\n[[test]]\nname = \"bare\"\nharness = false";
    let project = Project::new("kinds", targets);
    let doctest = |attributes: &str, code: &str| {
        let lines = code.lines().map(|line| format!("//! {}\n", line.replace("#[", "##[")));
        format!("//! ```{attributes}\n{}//! ```\n", lines.collect::<String>())
    };
    let own_kernel = answering("x[0] * 3") + "fn main() { assert_eq!(answer(), 21); }";
    let library = doctest("", "assert_eq!(kinds::answer(), 7);")
        + &doctest("", &own_kernel)
        + &doctest("standalone_crate", &own_kernel)
        + &answering("x[0]");
    let main = "fn main() { println!(\"answer {}\", kinds::answer()); }";
    project.write("src/lib.rs", library);
    for file in ["examples/shown.rs", "benches/timed.rs", "tests/bare.rs"] {
        project.write(file, main);
    }

    let ran = project.warplift("test --doc").on_test_driver().succeeds();
    assert_eq!(ran.stdout.matches("... ok").count(), 3, "{}", ran.stdout);
    assert_lacks(&ran.stderr, "WARNING");
    for args in ["test --test bare", "run --example shown", "bench --bench timed"] {
        assert_eq!(output(&project, args), "answer 7\n", "{args}");
    }
}

#[test]
fn a_cdylib_called_from_c() {
    let project = Project::new("shared-library", "[lib]\ncrate-type = [\"cdylib\", \"rlib\"]");
    let export = "#[unsafe(no_mangle)] pub extern \"C\" fn exported() -> u32 { answer() }";
    project
        .write("src/lib.rs", answering("x[0] * 6") + export)
        .write("main.c", "unsigned exported(void); int main(void) { return exported(); }");
    let library = artifacts(&mut project.warplift("build")).pop().unwrap().file;
    command("cc").current_dir(&project.folder).arg("main.c").arg(library).succeeds();
    let ran = command(project.folder.join("a.out")).on_test_driver().ran();
    assert_eq!(ran.status.code(), Some(42), "{}", ran.stderr);
    assert_has(&project.ptx(""), ".entry compute(");
}

/// A `staticlib` whose function `exported` gives what a kernel makes of `expression`.
pub fn static_library(name: &str, expression: &str, manifest_end: &str) -> Project {
    let project =
        Project::new(name, &format!("[lib]\ncrate-type = [\"staticlib\"]\n{manifest_end}"));
    let export = "#[unsafe(no_mangle)] pub extern \"C\" fn exported() -> u32 { answer() }";
    project
        .write("src/lib.rs", answering(expression) + export)
        .write("main.c", "unsigned exported(void); int main(void) { return exported(); }");
    project
}

/// Builds that library, links it into a C program with these flags, and gives the exit code.
pub fn called_from_c(project: &Project, build: &str, flags: &[&str]) -> Option<i32> {
    let built = built_targets(&mut project.warplift(build)).pop().unwrap();
    let archive = built.filenames[0].as_str();
    let mut cc = command("cc");
    cc.current_dir(&project.folder).args(["main.c", archive, "-lm"]).args(flags).succeeds();
    command(project.folder.join("a.out")).on_test_driver().ran().status.code()
}

#[test]
fn a_staticlib_called_from_c() {
    let project = static_library("static-library", "x[0] * 6", "");
    assert_eq!(called_from_c(&project, "build --profile dev", &[]), Some(42));
    assert_eq!(called_from_c(&project, "build", &["-Wl,--gc-sections"]), Some(42));
    assert_has(&project.ptx(""), ".entry compute(");

    project.write("src/lib.rs", answering("x[0] + std::process::id()"));
    assert_has(&project.warplift("build").fails().stderr, "src/lib.rs:10:");
}

#[test]
fn two_builds_at_once_of_a_workspace_in_its_own_target_directory() {
    let project = Project::empty("workspace");
    project.write("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]");
    project
        .write("crates/common/Cargo.toml", Project::manifest("common", "0.1.0", ""))
        .write("crates/common/src/lib.rs", answering("x[0] + 1"));
    for (name, factor) in [("double", 2), ("triple", 3)] {
        let manifest = Project::manifest(name, "0.1.0", "common.path = \"../common\"");
        let main = program(&format!("x[0] * {factor}"))
            .replace("answer());", "answer() * 100 + common::answer());");
        project
            .write(format!("crates/{name}/Cargo.toml"), manifest)
            .write(format!("crates/{name}/src/main.rs"), main);
    }
    // Another name for the shared directory, so that the library is not built again.
    fs::create_dir_all(Project::target_dir()).unwrap();
    symlink(Project::target_dir(), project.folder.join("my builds")).unwrap();
    project.write(".cargo/config.toml", "build.target-dir = \"my builds\"");

    // Cargo makes builds of one profile wait for each other, and lets the others run side by side.
    let runs = [
        ("", "-p double", "1408"),
        ("crates/triple", "--arch sm_90", "2108"),
        ("crates/double", "--profile dev", "1408"),
    ];
    thread::scope(|scope| {
        for (folder, args, printed) in runs {
            let mut run = project.warplift(&format!("run {args}"));
            run.current_dir(project.folder.join(folder)).env_remove("CARGO_TARGET_DIR");
            scope.spawn(move || {
                let ran = run.on_test_driver().succeeds();
                assert_eq!(ran.stdout, printed);
                assert_has(&ran.stderr, "my builds/warplift/");
            });
        }
    });
}

/// Runs a library's kernel in a profile that is `release` with these settings.
fn run_in_profile(name: &str, settings: &str) {
    let project =
        Project::new(name, &format!("[profile.{name}]\ninherits = \"release\"\n{settings}"));
    project
        .write("src/lib.rs", answering("x[x[0] as usize - 7] + 1"))
        .write("src/main.rs", format!("fn main() {{ print!(\"{{}}\", {name}::answer()); }}"));
    assert_eq!(output(&project, &format!("run --profile {name}")), "8");
}

#[test]
fn thin_link_time_optimisation_and_aborting_panics() {
    run_in_profile("aborting", "lto = \"thin\"\npanic = \"abort\"");
}

mod full {
    #[test]
    #[ignore = "builds the library again: run `cargo xtask test-full`"]
    fn fat_link_time_optimisation_and_stripping() {
        super::run_in_profile("fat", "lto = true\ncodegen-units = 1\nstrip = true");
    }
}

#[test]
fn a_users_flags_linker_wrapper_and_runner() {
    let project = package("own-tools", "x[0] + cfg!(flagged) as u32");
    let log = project.folder.join("log");
    let logging = |name: &str, program: &str| {
        script(
            &project,
            name,
            &format!("echo {name} >> '{}'\nexec {program} \"$@\"", log.display()),
        )
    };
    // By this name rustc knows to use GNU ld, and not its own lld.
    let flags = format!("--cfg=flagged\x1f-Clinker={}", logging("gcc", "cc").display());
    let wrapper = logging("wrapper", "");
    let runner = logging("runner", "");
    project.write(
        ".cargo/config.toml",
        format!("build.rustc-wrapper = {wrapper:?}\ntarget.'cfg(unix)'.runner = [{runner:?}]"),
    );
    for (args, printed) in [("run --profile dev", "8"), ("test", "test result: ok")] {
        fs::write(&log, "").unwrap();
        let mut cargo = project.warplift(args);
        let ran = cargo.env("CARGO_ENCODED_RUSTFLAGS", &flags).on_test_driver().succeeds();
        assert_has(&ran.stdout, printed);
        let log = fs::read_to_string(&log).unwrap();
        ["gcc", "wrapper", "runner"].iter().for_each(|name| assert_has(&log, name));
    }
}

#[test]
fn a_caching_wrapper_that_keeps_no_bitcode() {
    let project = Project::new("cached", "");
    project
        .write("src/lib.rs", answering("x[0] + 4"))
        .write("src/main.rs", "fn main() { print!(\"{}\", cached::answer()); }");
    let body = r#"for arg; do shift; [ "$arg" = -Csave-temps=yes ] || set -- "$@" "$arg"; done
        case "$*" in *"--crate-type bin"*) exec "$@" -Csave-temps ;; *) exec "$@" ;; esac"#;
    let cache = script(&project, "cache", body);
    let ran = project.warplift("run").env("RUSTC_WRAPPER", cache).on_test_driver().succeeds();
    assert_eq!(ran.stdout, "11");
}

#[test]
fn windows_line_ends_a_byte_order_mark_and_accents() {
    let project = Project::empty("déjà vu");
    let as_saved = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let end = "[[bin]]\nname = \"accents\"\npath = \"src/café crème.rs\"\n[workspace]";
    project.write("Cargo.toml", as_saved(Project::manifest("accents", "0.1.0", end)));

    project.write("src/café crème.rs", as_saved(program("x[0] + 1")));
    assert_eq!(output(&project, "run"), "8");
    project.write("src/café crème.rs", as_saved(program("x[3]")));
    project.ptx("");
    assert_has(&project.warplift("run").on_test_driver().fails().stderr, "src/café crème.rs:10");
    project.write("src/café crème.rs", as_saved(program("/* né */ x[0] + std::process::id()")));
    let stderr = project.warplift("build").fails().stderr;
    assert_has(&stderr, "src/café crème.rs:10:");
    assert_has(&stderr, "/* né */ x[0] + std::process::id();\n");
}

#[test]
fn the_simulator_left_out() {
    let project = package("no-simulator", "x[0]");
    assert_lacks(&project.cargo("tree").succeeds().stdout, "warplift-sim");
    assert_eq!(output(&project, "run"), "7");
    assert_has(&project.warplift("run").on_simulator().fails().stderr, "`sim` feature");
}
