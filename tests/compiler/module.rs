//! The PTX of the run tests, by function.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use warplift_test_support::{Run, warplift};

pub static DEV: LazyLock<String> = LazyLock::new(|| run_tests("dev"));
pub static RELEASE: LazyLock<String> = LazyLock::new(|| run_tests("release"));

fn run_tests(profile: &str) -> String {
    let args = ["inspect", "-p", "warplift-run-tests", "--test", "run", "--profile", profile];
    // The features are those of `cargo xtask test`, so that its builds serve.
    let features = (profile == "dev").then_some("--no-default-features");
    warplift().args(args).args(features).succeeds().stdout
}

/// The text of each entry and function, from its header to its closing brace.
pub fn functions(ptx: &str) -> BTreeMap<&str, &str> {
    let header = r"(?m)^(?:\.visible )?\.(?:entry|func) +(?:\([^)]*\) *)?(\w+)\([^;]*?^\{";
    let header = Regex::new(header).unwrap();
    let whole = |found: regex::Captures<'_>| {
        let (text, _) = ptx[found.get_match().start()..].split_once("\n}\n").unwrap();
        (&ptx[found.get(1).unwrap().range()], text)
    };
    header.captures_iter(ptx).map(whole).collect()
}
