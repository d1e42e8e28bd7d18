//! Keeps streams from racing on a buffer: one that touches it waits for those that conflict.
//!
//! A borrow of a buffer ends when its launch is queued, long before the kernel runs. So the buffer
//! remembers its streams. Events are recorded only when a second stream arrives, so a program
//! with one stream pays for an uncontended lock and nothing else.

use std::sync::{Arc, Mutex, MutexGuard};

use smallvec::SmallVec;

use super::kept::Kept;
use super::pause;
use super::queue::Queue;
use super::tearing::Tearing;
use super::trial;
use crate::error::Result;
use crate::{DriverError, lock};

/// What queued work does to a buffer. Uses of one kind may overlap in time, unless they write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Access {
    #[default]
    Read,
    /// It has a `&[T]` of plain values that the compiler could not follow. Safe code only reads
    /// one, but `unsafe` code may write to it.
    Share,
    Write,
}

/// The streams that have used a buffer since its kind of use last changed. Each of them already
/// waits for all earlier uses.
#[derive(Default)]
pub(crate) struct Users {
    access: Access,
    queues: Vec<Arc<Queue>>,
    /// Whether a stream that joins them must first wait for uses of another kind.
    has_earlier_uses: bool,
    /// Why no stream can use the memory, if that is so. `queues` is then empty.
    pub unavailable: Option<&'static str>,
    /// The streams on which another library may be using it, at any moment and unseen.
    pub lent: Vec<(Arc<Queue>, Access)>,
    /// Whether it is another library's.
    pub borrowed: bool,
    /// Whether it is scratch memory that a stream lends outside any capture.
    pub is_pooled: bool,
    pub kept: Kept,
    pub tearing: Tearing,
    /// The number of the last [write without a borrow](pause), or 0.
    pub(super) unborrowed_write: u64,
}

impl Users {
    /// Orders the next work on `queue` after the uses that it conflicts with. The caller must keep
    /// `self` to itself until that work is queued, or another thread's event could miss it.
    #[inline]
    pub fn order_next(&mut self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        if self.unborrowed_write != 0 {
            pause::admit(self.unborrowed_write)?;
        }
        self.tearing.admit(queue, access)?;
        if let [only] = &self.queues[..]
            && Arc::ptr_eq(only, queue)
            && self.lent.is_empty()
        {
            self.has_earlier_uses |= access != self.access;
            self.access = access;
            return Ok(());
        }
        self.order_after_others(queue, access)
    }

    /// Fails if the memory is [`unavailable`](Self::unavailable).
    pub fn require_available(&self) -> Result<()> {
        self.unavailable.map_or(Ok(()), |why| Err(DriverError::illegal(why)))
    }

    fn order_after_others(&mut self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        self.require_available()?;
        let is_other = |other: &&Arc<Queue>| !Arc::ptr_eq(other, queue);
        let writes = |theirs| [access, theirs].contains(&Access::Write);
        if self.lent.iter().any(|(other, theirs)| is_other(&other) && writes(*theirs)) {
            let why = "the buffer is lent to another library, on another stream";
            return Err(DriverError::illegal(why));
        }
        if access != self.access || access == Access::Write {
            self.queues.iter().filter(is_other).try_for_each(|other| queue.follow(other))?;
            self.has_earlier_uses |= !self.queues.is_empty();
            self.queues.clear();
            self.access = access;
        } else if !self.queues.iter().all(|other| is_other(&other)) {
            return Ok(());
        } else {
            // Waiting for a dropped stream lets us forget it, which bounds the list.
            let (closed, open): (Vec<_>, Vec<_>) =
                self.queues.iter().cloned().partition(|other| other.is_closed());
            let earlier = open.first().filter(|_| self.has_earlier_uses && closed.is_empty());
            closed.iter().chain(earlier).try_for_each(|other| queue.follow(other))?;
            self.queues = open;
        }
        self.queues.push(queue.clone());
        Ok(())
    }

    /// Waits until nothing uses the buffer, or nothing can any more because a kernel faulted.
    pub fn finish(&mut self) -> Result<()> {
        let mut first = None;
        self.queues.retain(|queue| {
            let Err(error) = queue.synchronize() else { return false };
            let may_still_run = !error.is_fault();
            first.get_or_insert(error);
            may_still_run
        });
        first.map_or(Ok(()), Err)
    }

    /// Whether the work that was last ordered writes.
    pub(super) fn is_being_written(&self) -> bool {
        self.access == Access::Write
    }

    /// Whether any work that uses the buffer may be unfinished.
    pub fn is_in_use(&self) -> bool {
        !self.queues.is_empty()
    }
}

/// Memory whose uses are kept in order.
pub(crate) trait Tracked: Send + Sync {
    fn users(&self) -> &Mutex<Users>;
    /// Another handle on it, which keeps it allocated.
    fn keep(&self) -> Box<dyn Tracked>;
    /// Its address and size, if it is a buffer's.
    fn extent(&self) -> Option<(u64, usize)> {
        None
    }
    /// Whether its lock comes after every buffer's.
    fn is_last(&self) -> bool {
        false
    }
}

/// A module's `#[constant]`s, or a graph.
impl Tracked for Arc<Mutex<Users>> {
    fn users(&self) -> &Mutex<Users> {
        self
    }

    fn keep(&self) -> Box<dyn Tracked> {
        Box::new(self.clone())
    }

    fn is_last(&self) -> bool {
        true
    }
}

/// One buffer's part in some work.
pub(crate) type Use<'a> = Option<(&'a dyn Tracked, Access)>;

/// Runs `enqueue`, which puts work on `queue`, in order with every other use of those buffers.
#[inline]
pub(crate) fn in_order<const N: usize>(
    queue: &Arc<Queue>,
    mut uses: [Use<'_>; N],
    enqueue: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut guards = [const { None }; N];
    order_next(queue, &mut uses, &mut guards)?;
    enqueue()
}

/// As many buffers as some work can use with no allocation.
pub(crate) const FEW: usize = 32;

/// As [`in_order`], for any number of buffers.
pub(crate) fn all_in_order<'a>(
    queue: &Arc<Queue>,
    uses: impl Iterator<Item = Use<'a>>,
    enqueue: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut uses: SmallVec<[_; FEW]> = uses.filter(Option::is_some).collect();
    let mut guards: SmallVec<[_; FEW]> = uses.iter().map(|_| None).collect();
    order_next(queue, &mut uses, &mut guards)?;
    enqueue()
}

/// Orders the next work on `queue`, which must be queued while the `guards`, one a use, are held.
#[inline]
pub(crate) fn order_next<'a>(
    queue: &Arc<Queue>,
    uses: &mut [Use<'a>],
    guards: &mut [Option<MutexGuard<'a, Users>>],
) -> Result<()> {
    if queue.is_in_raw_capture()? {
        // A capture can't wait for work outside it, and whoever began this one orders its replays.
        return Ok(());
    }
    queue.require_usable()?;
    trial::admit(queue)?;
    if let Some(capture) = &queue.capture {
        // A replay would find what the pool's later users had left there.
        if uses.iter().flatten().any(|(memory, _)| lock(memory.users()).is_pooled) {
            let why = "a graph can't use scratch memory from before its capture: call `scratch` or \
                       `Matrix::new` within the capture, on its stream";
            return Err(DriverError::illegal(why));
        }
        // Nothing runs now. Each replay is ordered instead.
        lock(capture).note_uses(uses);
        return Ok(());
    }
    // Locking by address keeps two threads from deadlocking, and puts repeats side by side.
    let rank = |used: &Use<'_>| {
        used.map(|(memory, _)| (memory.is_last(), std::ptr::from_ref(memory.users())))
    };
    uses.sort_unstable_by_key(rank);
    for (repeats, guard) in uses.chunk_by(|a, b| rank(a) == rank(b)).zip(guards) {
        if let Some((memory, access)) = repeats[0] {
            let alike = repeats.iter().flatten().all(|&(_, other)| other == access);
            let access = if alike { access } else { Access::Write };
            guard.insert(lock(memory.users())).order_next(queue, access)?;
        }
    }
    Ok(())
}
