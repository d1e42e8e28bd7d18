//! Compares the errors of each program in `cases/` with the `.stderr` file beside it.
//!
//! Each error is one line, in the order of the source. The full form would quote our sources and
//! the standard library's, and so change with them. To accept new errors, run
//! `UPDATE_EXPECT=1 cargo test -p warplift-ui-tests` and read the diff.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use expect_test::expect_file;
use libtest_mimic::{Arguments, Trial};
use warplift_test_support::{Project, Run, built_targets, command, root, target_dir};

/// The compiled `warplift` library, as other tests' projects have it.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let project = Project::new("ui-library", "");
    let built = built_targets(&mut project.write("src/lib.rs", "").cargo("build"));
    let library = built.iter().find(|built| built.target.name == "warplift");
    library.expect("Cargo names the library").filenames[0].clone().into()
});

/// Leaves out the library's paths, which differ between checkouts. An assertion that fails there
/// goes in place of the next note, which names the case's own call.
fn in_the_case(output: &str) -> Vec<String> {
    let mut assertion = None;
    let line_of = |line: &str| {
        let note = line.split_once(": note: ");
        if !line.starts_with('/') {
            let failed = note.and_then(|(place, _)| Some((place, assertion.take()?)));
            return Some(
                failed.map_or(line.into(), |(place, why)| format!("{place}: error: {why}")),
            );
        }
        let Some((_, why)) = line.split_once("evaluation panicked: ") else {
            return note.is_none().then(|| line.into());
        };
        assertion = why.split(": evaluation of").next().map(String::from);
        None
    };
    output.lines().filter_map(line_of).collect()
}

fn errors(case: &Path, library: &Path) -> String {
    let mut rustc = command("rustc");
    rustc.current_dir(root().join("tests/ui/cases")).arg(case.file_name().unwrap());
    rustc.env("CARGO", env!("CARGO")).env("CARGO_MANIFEST_DIR", env!("CARGO_MANIFEST_DIR"));
    rustc.args(["--edition=2024", "--emit=obj", "--error-format=short", "--out-dir"]);
    rustc.arg(target_dir().join("ui"));
    rustc.arg(format!("--extern=warplift={}", library.display()));
    rustc.arg(format!("-Ldependency={}", library.parent().unwrap().display()));
    let output = rustc.fails().stderr;
    let lines = in_the_case(&output);
    let placed = lines.iter().map(String::as_str).filter_map(|line| {
        let mut numbers = line.split(':').skip(1).map(str::parse::<u32>);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?, line))
    });
    let mut placed = Vec::from_iter(placed);
    assert!(!placed.is_empty(), "{output}");
    placed.sort();
    placed.iter().flat_map(|&(_, _, line)| [line, "\n"]).collect()
}

fn main() {
    let files =
        fs::read_dir(root().join("tests/ui/cases")).unwrap().map(|file| file.unwrap().path());
    let trial = |case: PathBuf| {
        Trial::test(case.file_stem().unwrap().display().to_string(), move || {
            expect_file![case.with_extension("stderr")].assert_eq(&errors(&case, &LIBRARY));
            Ok(())
        })
    };
    let trials =
        Vec::from_iter(files.filter(|file| file.extension() == Some("rs".as_ref())).map(trial));
    assert!(!trials.is_empty());
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
