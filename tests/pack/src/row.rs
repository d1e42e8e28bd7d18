//! One test's result: its verdict, and the remarks and figures that it printed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use warplift_runner::{Ended, Verdict};

use crate::machine::Machine;
use crate::manifest::Test;

/// A long output is kept only at its ends, for this many bytes each.
const KEPT_BYTES: usize = 16 << 10;

/// How the reason for a skip starts.
const NEEDS: &str = "this needs ";

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub suite: String,
    pub name: String,
    pub verdict: Verdict,
    pub seconds: f64,
    /// Why it failed or was skipped, and the remarks that it printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What a timed test measured.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<String, f64>,
    /// What it printed, if it failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

impl Row {
    /// For a test that did not run.
    pub fn new(test: &Test, verdict: Verdict, why: String) -> Self {
        Self {
            suite: test.suite.clone(),
            name: test.name.clone(),
            verdict,
            seconds: 0.0,
            notes: vec![why],
            figures: BTreeMap::new(),
            output: String::new(),
        }
    }

    /// For a test that did not run, as it needs something.
    pub fn skipped(test: &Test, machine: &Machine, need: &str) -> Self {
        let verdict = if machine.lacks(need) { Verdict::Skipped } else { Verdict::UnexpectedSkip };
        Self::new(test, verdict, format!("{NEEDS}{need}"))
    }

    /// For a test that ran. Its lines that start with `remark:` or `figure:` are kept.
    pub fn of(test: &Test, machine: &Machine, ended: &Ended) -> Self {
        let Ended { status, output, time } = ended;
        let after = |start| output.lines().filter_map(move |line| line.strip_prefix(start));
        let is_lacked =
            |reason: &str| reason.strip_prefix(NEEDS).is_some_and(|need| machine.lacks(need));
        let (verdict, why) = match ended.verdict(is_lacked) {
            Verdict::Passed if !output.contains(&test.expected) => {
                (Verdict::Failed, Some(format!("it did not print `{}`", test.expected)))
            }
            skip @ (Verdict::Skipped | Verdict::UnexpectedSkip) => {
                (skip, Some(Vec::from_iter(ended.skips()).join("; ")))
            }
            other => (other, status.filter(|status| !status.success()).map(|end| end.to_string())),
        };
        let figure = |line: &str| {
            let (name, value) = line.rsplit_once(" = ")?;
            // JSON has no infinity, which a time of zero leads to.
            Some((name.to_owned(), value.parse().ok().filter(|value: &f64| value.is_finite())?))
        };
        Self {
            suite: test.suite.clone(),
            name: test.name.clone(),
            verdict,
            seconds: time.as_millis() as f64 / 1000.0,
            notes: why.into_iter().chain(after("remark: ").map(String::from)).collect(),
            figures: after("figure: ").filter_map(figure).collect(),
            output: if verdict.is_failure() { shortened(output) } else { String::new() },
        }
    }
}

fn shortened(output: &str) -> String {
    if output.len() <= 2 * KEPT_BYTES {
        return output.to_owned();
    }
    let start = &output[..output.floor_char_boundary(KEPT_BYTES)];
    format!("{start}\n[...]\n{}", &output[output.floor_char_boundary(output.len() - KEPT_BYTES)..])
}
