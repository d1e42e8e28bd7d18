//! Runs checks side by side, so that no core idles, and says at the end what failed or was skipped.
//!
//! Each check is a process: this program again, with the same arguments and the check's title in
//! [`CHECK`]. So its output is shown in one piece, and a panic ends only that check.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, Result, ensure};
use clap::Args;
use warplift_runner::{Ended, Limits, Plan, Verdict};
use warplift_test_support::prebuild;

use crate::skips;

const CHECK: &str = "XTASK_CHECK";

/// Its checks run one at a time, and are over a third of the work. The others yield a whole core to
/// them, or a run would end with only that one busy.
const LONGEST_QUEUE: Folder = Folder::Kernels("release");
const NICENESS: i32 = 5;

#[derive(Args)]
pub struct Filter {
    /// Run only the checks whose titles contain one of these, and those that they need
    text: Vec<String>,
    /// Print the titles, and run nothing
    #[arg(long)]
    list: bool,
}

/// One of Cargo's build directories. Its lock would make a second build wait, with a core idle.
#[derive(Clone, Copy, PartialEq)]
pub enum Folder {
    /// `target/debug`, for plain Cargo.
    Plain,
    /// Those of `cargo warplift`, by profile.
    Kernels(&'static str),
}

pub struct Check {
    pub title: String,
    /// Checks that build in one folder run in order.
    folder: Option<Folder>,
    /// The title of a check that must pass first.
    needs: Option<String>,
    work: Box<dyn Fn() -> Result<()>>,
}

impl Check {
    pub fn new(title: impl Into<String>, work: impl Fn() -> Result<()> + 'static) -> Self {
        Self { title: title.into(), folder: None, needs: None, work: Box::new(work) }
    }

    pub fn building_in(self, folder: Folder) -> Self {
        Self { folder: Some(folder), ..self }
    }

    pub fn after(self, title: &str) -> Self {
        Self { needs: Some(title.into()), ..self }
    }
}

/// Runs the checks, as near to their order as their needs allow. If `is_ci`, the machine must have
/// all that any of them needs.
pub fn run(mut checks: Vec<Check>, filter: &Filter, is_ci: bool) -> Result<()> {
    if let Ok(title) = env::var(CHECK) {
        let check = checks.iter().find(|check| check.title == title);
        let check = check.context("there is no such check")?;
        if filter.text.is_empty() && check.folder != Some(LONGEST_QUEUE) {
            // SAFETY: it only lowers this process's priority.
            unsafe { libc::nice(NICENESS) };
        }
        return (check.work)();
    }
    let is_chosen = |check: &Check| {
        filter.text.is_empty() || filter.text.iter().any(|text| check.title.contains(text))
    };
    let chosen = checks.iter().filter(|check| is_chosen(check));
    let needed = Vec::from_iter(chosen.filter_map(|check| check.needs.clone()));
    checks.retain(|check| is_chosen(check) || needed.contains(&check.title));
    ensure!(!checks.is_empty(), "no check has such a title: `--list` shows them all");
    if filter.list {
        checks.iter().for_each(|check| println!("{}", check.title));
        return Ok(());
    }

    let has_kernels = checks.iter().any(|check| matches!(check.folder, Some(Folder::Kernels(_))));
    let prebuilt = if has_kernels { prebuild() } else { Vec::new() };
    let cpu_time = childrens_cpu_time();
    eprintln!("==> setting up took {cpu_time:.1?} of CPU time");
    let mut run = Run { is_ci, prebuilt, cpu_time, ..Run::default() };
    // A check is seldom busy on every core, and some wait for a download or a lock.
    let jobs = thread::available_parallelism()?.get() + 1;
    warplift_runner::run(&mut run, checks, &Limits::jobs(jobs))?;
    run.skips.iter().for_each(|skip| eprintln!("{skip}"));
    eprintln!("==> all took {:.1} minutes of CPU time", run.cpu_time.as_secs_f64() / 60.0);
    let failures =
        String::from_iter(run.failures.iter().map(|(title, why)| format!("\n  {title}: {why}")));
    ensure!(failures.is_empty(), "these failed:{failures}");
    Ok(())
}

/// The user and system time of the processes that this one has waited for, and of theirs. That
/// includes the build of this program, as `cargo run` replaces itself with it.
fn childrens_cpu_time() -> Duration {
    // SAFETY: `rusage` is plain numbers, and the call only fills it in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    duration(usage.ru_utime) + duration(usage.ru_stime)
}

#[derive(Default)]
struct Run {
    is_ci: bool,
    /// The variables that spare each check from asking Cargo for the command.
    prebuilt: Vec<(String, PathBuf)>,
    /// That of all that has ended. The runner waits for one check at a time, so each adds its own.
    cpu_time: Duration,
    skips: Vec<String>,
    /// Each failed check's title, and the reason.
    failures: Vec<(String, String)>,
}

impl Plan for Run {
    type Test = Check;

    fn next(&self, waiting: &[Check], running: &[&Check]) -> Option<usize> {
        let unfinished = || waiting.iter().chain(running.iter().copied());
        waiting.iter().position(|check| {
            running.iter().all(|other| other.folder.is_none() || other.folder != check.folder)
                && unfinished().all(|other| check.needs.as_ref() != Some(&other.title))
        })
    }

    fn command(&mut self, check: &Check) -> Result<Option<Command>> {
        if self.failures.iter().any(|(title, _)| check.needs.as_ref() == Some(title)) {
            self.failures
                .push((check.title.clone(), "it did not run, as a check before it failed".into()));
            return Ok(None);
        }
        eprintln!("==> {}", check.title);
        // Cargo may have replaced the file that `current_exe` names.
        let mut command = Command::new("/proc/self/exe");
        command.args(env::args_os().skip(1)).env(CHECK, &check.title).envs(self.prebuilt.clone());
        Ok(Some(command))
    }

    fn finish(&mut self, check: Check, ended: io::Result<Ended>) -> Result<()> {
        let ended = ended?;
        eprint!("{}", ended.output);
        let word = match self.record(&check.title, &ended) {
            Verdict::Passed => "passed",
            Verdict::Skipped => "ended with SKIPS",
            _ => "FAILED",
        };
        let own = childrens_cpu_time() - self.cpu_time;
        self.cpu_time += own;
        eprintln!("==> {}: {word} in {:.0?}, with {own:.1?} of CPU time", check.title, ended.time);
        Ok(())
    }
}

impl Run {
    fn record(&mut self, title: &str, ended: &Ended) -> Verdict {
        let excuse = |reason: &str| skips::excuse(title, reason, self.is_ci);
        let verdict = ended.verdict(|reason| excuse(reason).is_some());
        for reason in ended.skips() {
            match excuse(reason) {
                Some(why) => self.skips.push(format!("SKIPPED in {title}: {reason} ({why})")),
                None => self.failures.push((title.into(), format!("an unexpected skip: {reason}"))),
            }
        }
        if verdict == Verdict::Failed {
            self.failures.push((title.into(), format!("\n{}", reasons(&ended.output))));
        }
        verdict
    }
}

/// What the failed tests printed, or else the last lines. A long log is often kept only at its ends.
fn reasons(output: &str) -> String {
    // libtest gives this heading twice: over what the tests printed, and over their names.
    let reports: String = output.split("\nfailures:\n").skip(1).step_by(2).collect();
    if !reports.is_empty() {
        return reports;
    }
    let before_backtrace = output.rsplit_once("\nstack backtrace:").map_or(output, |parts| parts.0);
    let lines: Vec<&str> = before_backtrace.lines().collect();
    lines[lines.len().saturating_sub(40)..].join("\n")
}

#[cfg(test)]
mod tests {
    use std::process::ExitStatus;

    use warplift_test_support::conda;

    use super::*;

    #[test]
    fn the_reasons_are_the_failed_tests_reports_or_the_end() {
        let failed =
            |report: &str| format!("running\nfailures:\n{report}\n\nfailures:\n    name\n");
        let log = failed("left: 1") + &failed("left: 2") + "a later suite passed";
        assert_eq!(reasons(&log), "left: 1\nleft: 2\n");
        let end = "late\n".repeat(40);
        assert_eq!(reasons(&format!("early\n{end}stack backtrace:\n0: main")), end.trim_end());
    }

    #[test]
    fn a_skip_fails_unless_it_is_listed_for_that_check() {
        // How many skips and how many failures come of a check that succeeds after a skip.
        let counts = |title: &str, reason: &str, is_ci| {
            let mut run = Run { is_ci, ..Run::default() };
            let output = format!("skipped: {reason}\n");
            let ended = Ended { status: Some(ExitStatus::default()), output, time: Duration::ZERO };
            run.record(title, &ended);
            [run.skips.len(), run.failures.len()]
        };
        let interop = "`interop` tests, release, on the simulator";
        assert_eq!(counts(interop, "this needs the CUDA driver", true), [1, 0]);
        assert_eq!(counts(interop, "this needs two GPUs", false), [0, 1]);
        assert_eq!(counts("the plain tests", "this needs the CUDA driver", false), [0, 1]);
        assert_eq!(counts("the plain tests", conda::MISSING, false), [1, 0]);
        assert_eq!(counts("the plain tests", conda::MISSING, true), [0, 1]);
    }
}
