//! Builds all the manual's Rust as one program, and runs each part of that on the simulator.
//!
//! The program is a target of this package, so that it shares its dependencies with the suites.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use warplift_test_support::{Ran, Run, artifacts, command, root, target_dir, warplift};

use crate::page::manual;
use crate::program::{Program, Session, programs};
use crate::{assert_none, projects};

/// The package that the tutorial has its reader make.
const PACKAGE: &str = "hello";

fn folder() -> PathBuf {
    target_dir().join("manual")
}

/// Leaves a file that is right already alone, so that Cargo does not build it again.
fn write(file: &Path, text: &str) {
    if !fs::read_to_string(file).is_ok_and(|old| old == text) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
}

/// Writes the sources of one of this package's binaries, with a module for each program.
fn write_binary(binary: &str, programs: &[Program]) {
    let mut modules = String::new();
    let mut arms = String::new();
    for program in programs {
        let name = program.name();
        let file = folder().join(&name).join("src/main.rs");
        write(&file, &program.source());
        writeln!(modules, "#[allow(dead_code, missing_docs)] #[path = {file:?}] mod {name};")
            .unwrap();
        writeln!(arms, "Some({name:?}) => {name}::report(),").unwrap();
    }
    let choice = "match std::env::args().nth(1).as_deref()";
    let main =
        format!("fn main() -> std::process::ExitCode {{ {choice} {{ {arms} _ => panic!() }} }}");
    write(&folder().join(binary).with_extension("rs"), &(modules + &main));
}

/// `cargo warplift` on a binary. `sanitize` and `profile` imply `--lineinfo`, so with that they all
/// use one build. It is for the simulator's GPU alone, as tiles would have every page compiled three times.
fn tool(args: &[&str], binary: &str) -> Command {
    let mut tool = warplift();
    tool.args(args).args(["--quiet", "--lineinfo", "--features", "blocks", "--bin", binary]);
    tool.args(["--arch", "sm_90a"]);
    tool.arg("--manifest-path").arg(root().join("tests/manual/Cargo.toml"));
    tool.env("MANUAL_SOURCES", folder()).env("CARGO_TERM_COLOR", "never");
    tool
}

/// Runs a command in an empty folder, since a program may write files.
fn simulate(command: &mut Command) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    command.current_dir(&folder).env("RUST_BACKTRACE", "0").on_simulator().ran()
}

/// What was printed, as it would be if the program were a package of its own.
fn printed(ran: &Ran, binary: &str, program: &Program) -> String {
    let name = program.name();
    let own = folder().join(&name).join("");
    let relative = own.strip_prefix(root()).unwrap_or(&own).join("");
    let mut text = format!("{}{}", ran.stdout, ran.stderr);
    for folder in [own, relative] {
        text = text.replace(folder.to_str().unwrap(), "");
    }
    text.replace(&format!("{binary}::{name}"), PACKAGE)
}

fn compare(session: &Session, printed: &str) -> Option<String> {
    let missing = session.first_missing(printed)?;
    Some(format!("{}: `{missing}` is not in the output:\n{printed}", session.place))
}

fn check_accepted(program: &Program, executable: &Path) -> Vec<String> {
    let mut faults = Vec::new();
    let name = program.name();
    let plain = (!program.first.has("no_run")).then(|| simulate(command(executable).arg(&name)));
    if let Some(ran) = &plain
        && ran.status.success() == program.first.has("should_panic")
    {
        let output = printed(ran, "accepted", program);
        faults.push(format!("{}: it ended with {}:\n{output}", program.first.place, ran.status));
    }
    for session in &program.sessions {
        let ran = match &plain {
            Some(ran) if session.args == ["run"] => ran,
            _ => &simulate(tool(&session.args, "accepted").args(["--", &name])),
        };
        faults.extend(compare(session, &printed(ran, "accepted", program)));
    }
    faults
}

fn check_refused(program: &Program) -> Vec<String> {
    write_binary("refused", std::slice::from_ref(program));
    let ran = tool(&["build"], "refused").ran();
    if ran.status.success() {
        return vec![format!("{}: it builds", program.first.place)];
    }
    let output = printed(&ran, "refused", program);
    program.sessions.iter().filter_map(|session| compare(session, &output)).collect()
}

#[test]
fn the_programs_do_what_the_pages_say() {
    let pages =
        manual().filter(|page| !projects::PAGES.iter().any(|path| page.path == Path::new(path)));
    let (refused, accepted): (Vec<_>, Vec<_>) =
        pages.flat_map(programs).partition(|program| program.first.has("compile_fail"));
    assert!(accepted.iter().any(|program| program.first.place.starts_with("README.md")));
    println!("{} programs must build, and {} must not", accepted.len(), refused.len());

    write_binary("accepted", &accepted);
    // This shows errors without the JSON that gives the file's name.
    tool(&["build"], "accepted").succeeds();
    let executable = artifacts(&mut tool(&["build"], "accepted")).pop().unwrap().file;
    let faults = accepted.iter().flat_map(|program| check_accepted(program, &executable));
    assert_none(faults.chain(refused.iter().flat_map(check_refused)));
}
