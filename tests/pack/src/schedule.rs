//! Decides which tests run together, and runs them until the deadline.
//!
//! The driver compiles a module when a process first loads it, and keeps the result in a cache that
//! all processes share. Two that load it at once would both compile it. So a suite's first test runs
//! before its others, which warms the cache with what they all load, and tests of one group never overlap.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use warplift_runner::{Ended, Limits, Plan, Verdict};

use crate::Options;
use crate::machine::Machine;
use crate::manifest::Test;
use crate::report::Report;
use crate::row::Row;

/// A test that prints in an endless loop must not exhaust the runner's memory.
const OUTPUT_BYTES: u64 = 64 << 20;

struct Schedule<'a> {
    machine: &'a Machine,
    report: &'a mut Report,
    is_tiny: bool,
    /// The suites of which a test has ended.
    warm: BTreeSet<&'a str>,
}

/// Runs the tests, as near to their order as the rules allow.
pub fn run(
    tests: Vec<&Test>,
    machine: &Machine,
    options: &Options,
    deadline: Instant,
    report: &mut Report,
) -> Result<()> {
    let limits = Limits {
        timeout: Some(options.timeout),
        deadline: Some(deadline),
        output_bytes: OUTPUT_BYTES,
        ..Limits::jobs(options.jobs.map_or_else(|| machine.capacity(), usize::from))
    };
    let mut schedule = Schedule { machine, report, is_tiny: options.tiny, warm: BTreeSet::new() };
    warplift_runner::run(&mut schedule, tests, &limits)
}

impl<'a> Plan for Schedule<'a> {
    type Test = &'a Test;

    fn next(&self, waiting: &[&Test], running: &[&&Test]) -> Option<usize> {
        if running.is_empty() {
            return Some(0);
        }
        let clash = |test: &Test, other: &Test| {
            let same_group = test.group.is_some() && test.group == other.group;
            let is_cold = !self.warm.contains(&*test.suite);
            other.timed || test.suite == other.suite && (same_group || is_cold)
        };
        // Nothing overtakes a timed test, which would otherwise wait until the end.
        let mut candidates = waiting.iter().take_while(|test| !test.timed);
        candidates.position(|test| !running.iter().any(|other| clash(test, other)))
    }

    fn command(&mut self, test: &&Test) -> Result<Option<Command>> {
        if let Some(need) = test.needs.as_ref().filter(|need| self.machine.lacks(need)) {
            self.report.add(Row::skipped(test, self.machine, need))?;
            return Ok(None);
        }
        let mut command = self.machine.command(test);
        command.args((test.timed && self.is_tiny).then_some("--tiny"));
        Ok(Some(command))
    }

    fn progress(&mut self, _test: &mut &Test, _output: &[u8]) -> Result<()> {
        self.report.save_if_due()
    }

    fn finish(&mut self, test: &'a Test, ended: io::Result<Ended>) -> Result<()> {
        self.report.add(match ended {
            Ok(ended) => {
                self.warm.insert(&test.suite);
                Row::of(test, self.machine, &ended)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Row::skipped(test, self.machine, &test.command[0])
            }
            Err(error) => Row::new(test, Verdict::Failed, format!("it did not start: {error}")),
        })
    }
}
