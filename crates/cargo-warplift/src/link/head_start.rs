//! Compiles the kernels while rustc is still optimising the host's code.
//!
//! rustc doesn't say when all the unoptimised bitcode is written, so this only guesses. The linker
//! takes the result if it came from exactly the bitcode that there is in the end.

use std::io::{self, PipeReader};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::thread;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use super::Job;
use crate::wrapper::temps::Temps;

/// Runs `rustc`, and the job in `folder` beside it as soon as its bitcode looks complete.
pub fn during<T>(job: &Job, folder: &Path, one_unit: bool, rustc: impl FnOnce() -> T) -> T {
    // The system may have no watch to spare. Then the linker does the work, as it does after any
    // other failure here, and reports what goes wrong.
    let Some((temps, Ok(watch), Ok((ended, running)))) =
        job.temps.as_ref().map(|temps| (temps, watch(&temps.folder), io::pipe()))
    else {
        return rustc();
    };
    // Link-time optimisation, which release builds do within a crate, takes in every unit.
    let signs: &[&str] =
        if one_unit { &[".no-opt.bc"] } else { &[".thin-lto-input.bc", ".lto.input.bc"] };
    thread::scope(|scope| {
        scope.spawn(|| {
            if wait_for(signs, temps, &watch, &ended).unwrap_or(false) {
                let _ = job.compile_once(temps, folder);
            }
            // Closing a watch takes the kernel some milliseconds, which rustc is still using.
            drop(watch);
        });
        let result = rustc();
        drop(running);
        result
    })
}

fn watch(folder: &Path) -> Result<OwnedFd> {
    let watch = inotify::init(CreateFlags::CLOEXEC)?;
    inotify::add_watch(&watch, folder, WatchFlags::CLOSE_WRITE)?;
    Ok(watch)
}

/// Whether a temporary file that ends in one of `signs` is written before the pipe ends.
fn wait_for(signs: &[&str], temps: &Temps, watch: &OwnedFd, ended: &PipeReader) -> Result<bool> {
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut events = inotify::Reader::new(watch, &mut buffer);
    loop {
        if events.is_buffer_empty() {
            let mut sources =
                [PollFd::new(ended, PollFlags::IN), PollFd::new(watch, PollFlags::IN)];
            poll(&mut sources, None)?;
            if !sources[0].revents().is_empty() {
                return Ok(false);
            }
        }
        let event = events.next()?;
        let name = event.file_name().and_then(|name| name.to_str().ok()).unwrap_or_default();
        if temps.owns(name) && signs.iter().any(|sign| name.ends_with(sign)) {
            return Ok(true);
        }
    }
}
