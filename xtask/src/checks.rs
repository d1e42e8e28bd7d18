//! Runs checks side by side, so that no core idles, and says at the end what failed and why.

use std::io::{self, Read, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};

/// The checks that have failed so far, each with its reason.
pub struct Checks(Mutex<Vec<String>>);

/// A series of checks, each after the last.
pub type Lane = fn(&Checks);

impl Checks {
    /// Runs all the lanes at once.
    pub fn run(lanes: &[Lane]) -> Result<()> {
        let checks = Self(Mutex::default());
        thread::scope(|scope| {
            for lane in lanes {
                scope.spawn(|| lane(&checks));
            }
        });
        let failed = checks.0.into_inner()?;
        ensure!(failed.is_empty(), "these failed:\n  {}", failed.join("\n  "));
        Ok(())
    }

    /// Runs one check, says how it went, and gives its result if it passed.
    pub fn check<T>(&self, title: &str, work: impl FnOnce() -> Result<T>) -> Option<T> {
        eprintln!("==> {title}");
        let start = Instant::now();
        // The tests' helpers fail by panicking.
        let result = catch_unwind(AssertUnwindSafe(work));
        let result = result.unwrap_or_else(|_| Err(anyhow!("see the panic above")));
        match &result {
            Ok(_) => eprintln!("==> {title}: passed in {:.0?}", start.elapsed()),
            Err(error) => {
                eprintln!("==> {title}: FAILED");
                let failure = format!("{title}: {error:#}");
                self.0.lock().expect("no check runs under the lock").push(failure);
            }
        }
        result.ok()
    }
}

/// Runs a command, and then shows its output in one piece, apart from the other lanes'.
pub fn show_whole(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let mut log = tempfile::tempfile()?;
    let status = command.stdout(log.try_clone()?).stderr(log.try_clone()?).status();
    let status = status.with_context(|| format!("could not run `{program}`"))?;
    let mut output = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut output)?;
    io::stderr().write_all(&output)?;
    ensure!(status.success(), "`{program}` ended with {status}\n{}", reasons(&output));
    Ok(())
}

/// What the failed tests printed, or else the last lines. A long log is often kept only at its ends.
fn reasons(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    // libtest gives this heading twice: over what the tests printed, and over their names.
    let reports: String = output.split("\nfailures:\n").skip(1).step_by(2).collect();
    if !reports.is_empty() {
        return reports;
    }
    let lines: Vec<&str> = output.lines().collect();
    lines[lines.len().saturating_sub(20)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::reasons;

    #[test]
    fn the_reasons_are_the_failed_tests_reports_or_the_end() {
        let failed =
            |report: &str| format!("running\nfailures:\n{report}\n\nfailures:\n    name\n");
        let log = failed("left: 1") + &failed("left: 2") + "a later suite passed";
        assert_eq!(reasons(log.as_bytes()), "left: 1\nleft: 2\n");
        let end = "late\n".repeat(20);
        assert_eq!(reasons(format!("early\n{end}").as_bytes()), end.trim_end());
    }
}
