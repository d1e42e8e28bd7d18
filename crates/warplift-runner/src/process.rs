//! A test's process, which may hang, crash, or start others.

use std::fs::File;
use std::io::{self, Read, Take};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, set_parent_process_death_signal};
use tempfile::NamedTempFile;

use crate::{Ended, Limits};

/// A process that is stuck in a GPU's driver may outlive its killing, and is not waited for past this.
const GRACE: Duration = Duration::from_secs(5);

/// Makes a command's process die with the thread that starts it, however that thread ends.
pub fn die_with_parent(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) }
}

/// Dropping it kills the process, and its process group if it has one.
pub struct Process {
    child: Child,
    has_group: bool,
    /// Where it prints. A pipe would stay open as long as any of its children lived.
    log: Take<File>,
    output: Vec<u8>,
    start: Instant,
}

impl Process {
    pub fn start(command: &mut Command, limits: &Limits) -> io::Result<Self> {
        let file = NamedTempFile::new()?;
        let log = file.reopen()?.take(limits.output_bytes);
        let file = file.into_file();
        if limits.captures_stderr {
            command.stderr(file.try_clone()?);
        }
        // A process group can be killed whole, but Ctrl-C does not reach it.
        let has_group = limits.timeout.is_some() || limits.deadline.is_some();
        if has_group {
            command.process_group(0);
        }
        let child = die_with_parent(command).stdin(Stdio::null()).stdout(file).spawn()?;
        Ok(Self { child, has_group, log, output: Vec::new(), start: Instant::now() })
    }

    pub fn age(&self) -> Duration {
        self.start.elapsed()
    }

    /// What it had printed by the last poll.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    /// How it ended, if it has. Past the timeout it is killed.
    pub fn poll(&mut self, limits: &Limits) -> io::Result<Option<Ended>> {
        let status = self.child.try_wait()?;
        let time = self.age();
        self.log.read_to_end(&mut self.output)?;
        let timeout = limits.timeout.unwrap_or(Duration::MAX);
        if status.is_none() && time < timeout.saturating_add(GRACE) {
            if time >= timeout {
                self.kill();
            }
            return Ok(None);
        }
        let status = status.filter(|status| status.code().is_some() || time < timeout);
        Ok(Some(Ended { status, output: String::from_utf8_lossy(&self.output).into(), time }))
    }

    fn kill(&mut self) {
        // These fail only if nothing is left to kill.
        let _ = self.child.kill();
        if self.has_group {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
