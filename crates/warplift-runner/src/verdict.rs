//! Judges a test by how its process ended, and by whether it said that it skipped.

use std::collections::BTreeSet;
use std::process::ExitStatus;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How a test went. The GPU pack's `results.json` has these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It succeeded, and skipped nothing.
    Passed,
    /// It skipped for a reason that was expected. That is neither a pass nor a failure.
    Skipped,
    /// It skipped for another reason, which is a failure.
    UnexpectedSkip,
    /// It ended with an error code or by a signal.
    Failed,
    /// It was killed at its timeout.
    TimedOut,
}

impl Verdict {
    /// Whether it fails the run.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::Skipped)
    }
}

/// A process that has ended.
pub struct Ended {
    /// Nothing, if it was killed at its timeout.
    pub status: Option<ExitStatus>,
    /// What it printed.
    pub output: String,
    /// How long it ran.
    pub time: Duration,
}

impl Ended {
    /// The reasons that it gave for skipping, each in a line like `skipped: this needs two GPUs`.
    pub fn skips(&self) -> BTreeSet<&str> {
        let reasons = self.output.lines().filter_map(|line| line.strip_prefix("skipped"));
        reasons.map(|reason| reason.trim_matches([':', ' '])).collect()
    }

    /// Its verdict, given which reasons for a skip are expected.
    pub fn verdict(&self, is_expected: impl Fn(&str) -> bool) -> Verdict {
        let skips = self.skips();
        match self.status {
            None => Verdict::TimedOut,
            Some(status) if !status.success() => Verdict::Failed,
            Some(_) if skips.is_empty() => Verdict::Passed,
            Some(_) if skips.into_iter().all(is_expected) => Verdict::Skipped,
            Some(_) => Verdict::UnexpectedSkip,
        }
    }
}
