//! Checks the patterns that the run tests' sources ask of their own code:
//!
//! ```text
//! // ptx NAME: COUNT PATTERN
//! // sass NAME: COUNT PATTERN
//! ```
//!
//! `NAME` and `PATTERN` are regular expressions, and `COUNT` is a number, `some` or `no`. Some
//! function must have the whole name, and each that does must hold the pattern that often. `ptx` is
//! checked in both profiles; `sass`, which is sm_90 machine code, in release.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use warplift_test_support::{nvidia, root};

use crate::module::{DEV, RELEASE, functions};

struct Rule {
    place: String,
    name: Regex,
    count: String,
    pattern: Regex,
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

fn rules(kind: &str) -> Vec<Rule> {
    let syntax = Regex::new(&format!(r"^\s*// {kind} (\S+): (\d+|some|no) (.+)$")).unwrap();
    let mut rules = Vec::new();
    for path in sources(&root().join("tests/run")) {
        for (number, line) in (1..).zip(fs::read_to_string(&path).unwrap().lines()) {
            if line.trim().starts_with(&format!("// {kind} ")) {
                let place = format!("{}:{number}", path.display());
                let parts = syntax.captures(line).unwrap_or_else(|| panic!("{place}: malformed"));
                let name = Regex::new(&format!("^(?:{})$", &parts[1])).unwrap();
                let pattern = Regex::new(&parts[3]).unwrap();
                rules.push(Rule { place, name, count: parts[2].to_owned(), pattern });
            }
        }
    }
    assert!(!rules.is_empty());
    rules
}

fn check(rules: &[Rule], ptx: &str, text: impl Fn(&str, &str) -> String) {
    let functions = functions(ptx);
    let mut failures = Vec::new();
    for Rule { place, name, count, pattern } in rules {
        let named: Vec<_> = functions.iter().filter(|(own, _)| name.is_match(own)).collect();
        if named.is_empty() {
            failures.push(format!("{place}: no function is named {name}"));
        }
        for (name, body) in named {
            let found = pattern.find_iter(&text(name, body)).count();
            let right = match &**count {
                "some" => found > 0,
                "no" => found == 0,
                exact => exact.parse() == Ok(found),
            };
            if !right {
                failures.push(format!("{place}: `{name}` has {found} of {pattern}, not {count}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn ptx_in_dev() {
    check(&rules("ptx"), &DEV, |_, body| body.to_owned());
}

#[test]
fn ptx_in_release() {
    check(&rules("ptx"), &RELEASE, |_, body| body.to_owned());
}

#[test]
fn machine_code() {
    let rules = rules("sass");
    let wanted = |name: &&str| rules.iter().any(|rule| rule.name.is_match(name));
    let entries: Vec<_> = functions(&RELEASE).into_keys().filter(wanted).collect();
    let cubin = nvidia::ptxas_entries(&RELEASE, "sm_90", &entries);
    check(&rules, &RELEASE, |name, _| cubin.sass(name).join("\n"));
}
