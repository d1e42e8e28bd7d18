//! Proving that a spin can never end.
//!
//! A block that returns to an earlier state, while no global memory has changed, will do so for ever:
//! it is stuck until memory changes. When every block of every launch is stuck, only the host could
//! change memory, and it is given a moment to do so.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long the host has to end a spin, by a copy or by another launch.
const GRACE: Duration = Duration::from_secs(2);
const NAP: Duration = Duration::from_micros(200);

/// Whether anything on a device still moves.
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

    fn workers(&self) -> MutexGuard<'_, Workers> {
        self.workers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts this thread as one that may change memory while it runs `work`.
    pub(super) fn as_worker(&self, work: impl FnOnce()) {
        self.workers().running += 1;
        work();
        self.workers().running -= 1;
    }

    /// Waits until memory changes after `epoch`, or until `give_up`. False means that it never will.
    pub(super) fn wait(&self, epoch: u64, give_up: impl Fn() -> bool) -> bool {
        let mut workers = self.workers();
        if workers.epoch < epoch {
            (workers.epoch, workers.stuck) = (epoch, 0);
        }
        workers.stuck += usize::from(workers.epoch == epoch);
        let mut last_hope = Instant::now();
        let hopeful = loop {
            if self.epoch() != epoch || give_up() {
                break true;
            } else if workers.stuck < workers.running {
                last_hope = Instant::now();
            } else if last_hope.elapsed() > GRACE {
                break false;
            }
            drop(workers);
            std::thread::sleep(NAP);
            workers = self.workers();
        };
        workers.stuck -= usize::from(workers.epoch == epoch);
        hopeful
    }
}

/// Looks for a cycle in samples of one block's state, by Brent's method.
#[derive(Default)]
pub(super) struct Watch {
    pub epoch: u64,
    /// Work done since the last sample.
    pub work: u64,
    samples: u64,
    saved: Option<u64>,
    /// The first cycle may only show that some lanes had no turn, so the block then runs fairly.
    cycles: u8,
}

impl Watch {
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
