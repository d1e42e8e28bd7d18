//! Builds each program in `errors/`, and compares what is reported with the `.stderr` beside it.
//! `UPDATE_EXPECT=1` rewrites those files.
//!
//! A build stops at the first pass that finds errors, so there is one program for each such pass.

use std::fs;

use warplift_test_support::{Project, Run, root};

#[test]
fn reports_are_exact() {
    let project = Project::new("compiler-errors", "");
    let cases = fs::read_dir(root().join("tests/compiler/errors")).unwrap();
    let cases = cases.map(|entry| entry.unwrap().path());
    let mut failures = Vec::new();
    for case in cases.filter(|path| path.extension() == Some("rs".as_ref())) {
        let source = fs::read_to_string(&case).unwrap();
        let expected = case.with_extension("stderr");
        project.write("src/main.rs", &source);
        let flags = source.lines().find_map(|line| line.strip_prefix("// flags: ")).unwrap_or("");
        let ran = project.warplift(&format!("build --quiet {flags}")).ran();
        let report = ran.stderr.split("\nerror: could not compile").next().unwrap();
        assert_eq!(
            ran.status.success(),
            !report.lines().any(|line| line.starts_with("error")),
            "{report}"
        );
        if std::env::var_os("UPDATE_EXPECT").is_some() {
            fs::write(&expected, report).unwrap();
        } else if fs::read_to_string(&expected).ok().as_deref() != Some(report) {
            failures.push(format!("{} should not be:\n{report}", expected.display()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
