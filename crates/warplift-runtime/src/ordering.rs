//! Keeps streams from racing on a buffer: one that touches it waits for those that conflict.
//!
//! A borrow of a buffer ends when its launch is queued, long before the kernel runs. So the buffer
//! remembers its streams. Events are recorded only when a second stream arrives, so a program
//! with one stream pays for an uncontended lock and nothing else.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::error::Result;
use crate::lock;
use crate::stream::Queue;

/// What queued work does to a buffer. Uses of one kind may overlap in time, unless they write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Access {
    #[default]
    Read,
    /// It reads through a `&[T]`, or updates atomically.
    Share,
    Write,
}

/// The streams that have used a buffer since its kind of use last changed. Each of them already
/// waits for all earlier uses.
#[derive(Default)]
pub(crate) struct Users {
    access: Access,
    queues: Vec<Arc<Queue>>,
    /// Whether there were earlier uses.
    follows: bool,
}

impl Users {
    /// Orders the next work on `queue` after the uses that it conflicts with. The caller must keep
    /// `self` to itself until that work is queued, or another thread's event could miss it.
    #[inline]
    pub fn admit(&mut self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        if let [only] = &self.queues[..]
            && Arc::ptr_eq(only, queue)
        {
            self.follows |= access != self.access;
            self.access = access;
            return Ok(());
        }
        self.admit_among_others(queue, access)
    }

    fn admit_among_others(&mut self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        let is_other = |other: &&Arc<Queue>| !Arc::ptr_eq(other, queue);
        if access != self.access || access == Access::Write {
            self.queues.iter().filter(is_other).try_for_each(|other| queue.follow(other))?;
            self.follows |= !self.queues.is_empty();
            self.queues.clear();
            self.access = access;
        } else if !self.queues.iter().all(|other| is_other(&other)) {
            return Ok(());
        } else {
            // Waiting for a dropped stream lets us forget it, which bounds the list.
            let (closed, open): (Vec<_>, Vec<_>) =
                self.queues.iter().cloned().partition(|other| other.is_closed());
            let earlier = open.first().filter(|_| self.follows && closed.is_empty());
            closed.iter().chain(earlier).try_for_each(|other| queue.follow(other))?;
            self.queues = open;
        }
        self.queues.push(queue.clone());
        Ok(())
    }

    /// Waits until nothing uses the buffer, or nothing can any more because a kernel faulted.
    pub fn finish(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        for queue in self.queues.drain(..) {
            outcome = outcome.and(queue.synchronize());
        }
        outcome
    }
}

/// One buffer's part in some work.
pub(crate) type Use<'a> = Option<(&'a Mutex<Users>, Access)>;

/// Runs `enqueue`, which puts work on `queue`, in order with every other use of those buffers.
#[inline]
pub(crate) fn in_order<'a, const N: usize>(
    queue: &Arc<Queue>,
    mut uses: [Use<'a>; N],
    enqueue: impl FnOnce() -> Result<()>,
) -> Result<()> {
    // Locking by address keeps two threads from deadlocking, and puts repeats side by side.
    let address = |used: &Use<'_>| used.map(|(users, _)| std::ptr::from_ref(users));
    uses.sort_unstable_by_key(address);
    let mut guards: [Option<MutexGuard<'a, Users>>; N] = [const { None }; N];
    for (repeats, guard) in uses.chunk_by(|a, b| address(a) == address(b)).zip(&mut guards) {
        if let Some((users, access)) = repeats[0] {
            let alike = repeats.iter().flatten().all(|&(_, other)| other == access);
            guard.insert(lock(users)).admit(queue, if alike { access } else { Access::Write })?;
        }
    }
    enqueue()
}
