//! Runs tests side by side, each as a process, and gives each a verdict.
//!
//! `cargo warplift test`, the GPU pack and `cargo xtask` each describe their tests as a [`Plan`].

mod process;
mod verdict;

use std::process::Command;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::Result;

use process::Process;
pub use process::die_with_parent;
pub use verdict::{Ended, Verdict};

/// What a run may take.
pub struct Limits {
    /// How many tests run at once.
    pub jobs: usize,
    /// A test is killed after this long, with all that it started.
    pub timeout: Option<Duration>,
    /// The run stops then. The tests that it cuts short are killed, and have no result.
    pub deadline: Option<Instant>,
    /// How much is kept of each test's output.
    pub output_bytes: u64,
    /// Whether that output includes stderr, which is otherwise ours.
    pub captures_stderr: bool,
}

impl Limits {
    /// No limit but the number of tests at once.
    pub fn jobs(jobs: usize) -> Self {
        Self { jobs, timeout: None, deadline: None, output_bytes: u64::MAX, captures_stderr: true }
    }
}

/// How tests are started, and what becomes of their results.
pub trait Plan {
    /// One test.
    type Test;

    /// The index of the `waiting` test to start beside the `running` ones, if any may. If none is
    /// running, it must choose one.
    fn next(&self, _waiting: &[Self::Test], _running: &[&Self::Test]) -> Option<usize> {
        Some(0)
    }

    /// The test's command, or nothing if the plan has recorded a result without running it.
    fn command(&mut self, test: &Self::Test) -> Result<Option<Command>>;

    /// Called often while a test runs, with all that it has printed so far.
    fn progress(&mut self, _test: &mut Self::Test, _output: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Records how a test ended, or why it did not start.
    fn finish(&mut self, test: Self::Test, ended: io::Result<Ended>) -> Result<()>;
}

/// Runs the `waiting` tests.
pub fn run<P: Plan>(plan: &mut P, mut waiting: Vec<P::Test>, limits: &Limits) -> Result<()> {
    let has_time = || limits.deadline.is_none_or(|deadline| Instant::now() < deadline);
    let mut running = Vec::<(P::Test, Process)>::new();
    while has_time() && !(waiting.is_empty() && running.is_empty()) {
        let busy = Vec::from_iter(running.iter().map(|(test, _)| test));
        let has_room = busy.len() < limits.jobs && !waiting.is_empty();
        if let Some(index) = has_room.then(|| plan.next(&waiting, &busy)).flatten() {
            let test = waiting.remove(index);
            let Some(mut command) = plan.command(&test)? else { continue };
            match Process::start(&mut command, limits) {
                Ok(process) => running.push((test, process)),
                Err(error) => plan.finish(test, Err(error))?,
            }
            continue;
        }

        // Nothing more can start until a test ends.
        let count = running.len();
        while running.len() == count && has_time() {
            let youngest = running.iter().map(|(_, process)| process.age()).min();
            thread::sleep(poll_interval(youngest.expect("the plan chose no test")));
            for index in (0..running.len()).rev() {
                let (test, process) = &mut running[index];
                let ended = process.poll(limits)?;
                plan.progress(test, process.output())?;
                if let Some(ended) = ended {
                    plan.finish(running.remove(index).0, Ok(ended))?;
                }
            }
        }
    }
    Ok(())
}

/// A test's end is seen within about 2% of its time, and a long one costs little to watch.
fn poll_interval(age: Duration) -> Duration {
    (age / 50).clamp(Duration::from_millis(1), Duration::from_millis(50))
}
