//! Runs checks side by side, so that no core idles, and names all that failed at the end.

use std::io::{self, Read, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};

/// The titles of the checks that have failed so far.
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
                eprintln!("==> {title}: FAILED: {error:#}");
                self.0.lock().expect("no check runs under the lock").push(title.into());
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
    ensure!(status.success(), "`{program}` ended with {status}");
    Ok(())
}
