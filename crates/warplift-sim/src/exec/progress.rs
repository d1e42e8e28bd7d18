//! Deadlock detection for spin loops.
//!
//! A block that returns to an earlier state, while no global memory has changed, will do so for ever:
//! it is stuck until memory changes. When every block of every launch is stuck, only the host could
//! change memory, and it is given a moment to do so.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::lock;

/// How long the host has to end a spin, by a copy or by another launch.
const GRACE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// Whether anything on a device still makes progress.
#[derive(Default)]
pub(crate) struct Progress {
    /// Advances some time after each change to global memory.
    epoch: AtomicU64,
    workers: Mutex<Workers>,
}

#[derive(Default)]
struct Workers {
    running: usize,
    /// How many hold only blocks that were stuck in `epoch`.
    stuck: usize,
    epoch: u64,
}

impl Progress {
    pub fn advance(&self) {
        self.epoch.fetch_add(1, SeqCst);
    }

    pub(super) fn epoch(&self) -> u64 {
        self.epoch.load(SeqCst)
    }

    /// Counts this thread as one that may change memory while it runs `work`.
    pub(super) fn as_worker(&self, work: impl FnOnce()) {
        lock(&self.workers).running += 1;
        work();
        lock(&self.workers).running -= 1;
    }

    /// Waits until memory changes after `epoch`, or until `give_up`. False if it never will.
    pub(super) fn wait(&self, epoch: u64, give_up: impl Fn() -> bool) -> bool {
        let mut workers = lock(&self.workers);
        if workers.epoch < epoch {
            (workers.epoch, workers.stuck) = (epoch, 0);
        }
        workers.stuck += usize::from(workers.epoch == epoch);
        let mut stuck_since = Instant::now();
        let may_progress = loop {
            if self.epoch() != epoch || give_up() {
                break true;
            } else if workers.stuck < workers.running {
                stuck_since = Instant::now();
            } else if stuck_since.elapsed() > GRACE {
                break false;
            }
            drop(workers);
            std::thread::sleep(POLL_INTERVAL);
            workers = lock(&self.workers);
        };
        workers.stuck -= usize::from(workers.epoch == epoch);
        may_progress
    }
}

/// Looks for a cycle in samples of one block's state, by Brent's method.
#[derive(Default)]
pub(super) struct SpinDetector {
    pub epoch: u64,
    /// Work done since the last sample.
    pub work: u64,
    samples: u64,
    saved: Option<u64>,
    /// The first cycle may only mean that some lanes were starved, so the block is then run fairly.
    cycles: u8,
}

impl SpinDetector {
    pub fn new(epoch: u64) -> Self {
        Self { epoch, ..Self::default() }
    }

    pub fn sample(&mut self, fingerprint: u64) {
        (self.work, self.samples) = (0, self.samples + 1);
        if self.saved == Some(fingerprint) {
            *self = Self { cycles: self.cycles + 1, ..Self::new(self.epoch) };
        } else if self.samples.is_power_of_two() {
            self.saved = Some(fingerprint);
        }
    }

    pub fn is_suspect(&self) -> bool {
        self.cycles > 0
    }

    pub fn is_stuck(&self) -> bool {
        self.cycles > 1
    }
}
