//! Keeps each kernel's own copy of a constant up to date.
//!
//! Once `get_global` has given out a constant's address, the program can write there without our
//! knowing. So each launch of a kernel that reads it then begins with a copy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::driver::{Handle, Transfer};
use crate::error::Result;
use crate::lock;

/// A copy of a variable, from the part that defines it to a kernel's own constant memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mirror {
    pub to: u64,
    pub from: u64,
    pub bytes: usize,
}

impl Mirror {
    pub fn transfer(self) -> (Transfer, usize) {
        (Transfer::Copy { to: self.to, from: self.from }, self.bytes)
    }
}

/// The copies that must precede each kernel's launch, by its handle.
#[derive(Default)]
pub(crate) struct Mirrors {
    any: AtomicBool,
    of_kernels: Mutex<BTreeMap<Handle, BTreeSet<Mirror>>>,
}

impl Mirrors {
    /// Its addresses must stay valid until the kernel is removed.
    pub fn add(&self, kernel: Handle, mirror: Mirror) {
        lock(&self.of_kernels).entry(kernel).or_default().insert(mirror);
        self.any.store(true, Ordering::Release);
    }

    pub fn remove(&self, kernels: &[Handle]) {
        lock(&self.of_kernels).retain(|kernel, _| !kernels.contains(kernel));
    }

    /// Gives `queue` each transfer that must come before a launch.
    #[inline]
    pub fn refresh(
        &self,
        kernel: Handle,
        mut queue: impl FnMut(Transfer, usize) -> Result<()>,
    ) -> Result<()> {
        if !self.any.load(Ordering::Acquire) {
            return Ok(());
        }
        let mirrors = lock(&self.of_kernels).get(&kernel).cloned().unwrap_or_default();
        let mut transfers = mirrors.into_iter().map(Mirror::transfer);
        transfers.try_for_each(|(transfer, bytes)| queue(transfer, bytes))
    }
}
