//! Gathers the items of a chain that gives any number for each position.
//!
//! Closures may have effects, so the items can't be counted in one pass and made again in another.
//! Instead each thread appends its items to a log, with their ranks. If the log fills, threads save their
//! iterators, and go on in another launch with a larger one. The items are then moved into order.

use warplift_runtime::__private::{Beginning, Scratch};

use crate::atomic::{AtomicOrdering::Relaxed, DeviceAtomicU64};
use crate::iter::launch::{Job, THREADS, line, multiprocessors, value};
use crate::iter::sources::Mutable;
use crate::iter::{ParSlice, Producer};
use crate::{CudaStream, DeviceRange, Error, cuda_module, kernel, launch_contract, thread};

const BLOCKS_PER_MULTIPROCESSOR: usize = 8;

/// Each log has this many times the entries of the one before, and the first as many for each position.
const GROWTH: usize = 4;
const SMALLEST_LOG: usize = 4096;
const LARGEST_LOG_BYTES: usize = 1 << 30;

/// The low bits of an entry's place are its thread, and the rest its rank among that thread's items.
const THREAD_BITS: u32 = 22;

#[derive(Clone, Copy)]
struct Entry<T> {
    item: T,
    place: u64,
}

/// Where a thread is.
struct Progress<P: Producer> {
    next_position: usize,
    rest: Option<P::Rest>,
    /// An item for which the log had no room.
    unlogged: Option<P::Item>,
}

// SAFETY: only the thread of the same number takes it up again, and a GPU's threads own nothing.
unsafe impl<P: Producer> Send for Progress<P> {}
// SAFETY: it is only ever copied, and `T` is `Send` wherever one is made.
unsafe impl<T: Send> Sync for Entry<T> {}

/// All of a job's items, out of order.
pub(super) struct Expansion<'a, T> {
    stream: &'a CudaStream,
    /// Each log, and how many entries it has.
    logs: Vec<(Scratch<'a, Entry<T>>, usize)>,
    /// How many items each thread has.
    counts: Scratch<'a, usize>,
}

impl<'a, T: Copy + Send> Expansion<'a, T> {
    /// Takes the job's positions, and waits.
    pub fn run<P: Producer<Item = T>>(job: &'a Job<P>) -> Result<Self, Error> {
        let (stream, len) = (&*job.stream, job.extent.len);
        let most =
            (BLOCKS_PER_MULTIPROCESSOR * multiprocessors(stream)?).min(1 << THREAD_BITS >> 8);
        let blocks = len.div_ceil(THREADS as usize).clamp(1, most);
        let threads = blocks * THREADS as usize;
        // SAFETY: the first launch writes the counts and each thread's progress, or its wait fails.
        // `logged` is cleared for each.
        let (mut counts, mut progress, mut logged) = unsafe {
            (
                Scratch::new(stream, threads)?,
                Scratch::new(stream, threads)?,
                Scratch::new(stream, 1)?,
            )
        };
        let module = kernels::LoadedModule::new(stream.context())?;
        let (mut logs, mut room) = (Vec::new(), len);
        let beginning = Beginning::now();
        loop {
            room = (room * GROWTH).max(SMALLEST_LOG).min(LARGEST_LOG_BYTES / size_of::<Entry<T>>());
            // SAFETY: only the entries that the launch has counted are read.
            let mut log = unsafe { Scratch::new(stream, room) }?;
            logged.zero_async(stream)?;
            let round = Round {
                len,
                per_thread: len.div_ceil(threads),
                is_first: logs.is_empty(),
                counts: Mutable::new(&mut counts),
                logged: Mutable::new(&mut logged),
            };
            let (progress, entries) = (Mutable::new(&mut progress), Mutable::new(&mut log));
            let launch =
                || module.expand_checked(stream, line(blocks), job.chain, round, progress, entries);
            if round.is_first { launch() } else { beginning.resume(launch) }?;
            let wanted = logged.to_host_vec(stream)?[0] as usize;
            logs.push((log, wanted.min(room)));
            if wanted <= room {
                return Ok(Self { stream, logs, counts });
            }
        }
    }

    pub fn len(&self) -> usize {
        self.logs.iter().map(|(_, len)| len).sum()
    }

    /// Writes the items in order to the start of `out`, and says how many there are.
    pub fn place(self, out: &mut DeviceRange<T>) -> Result<usize, Error> {
        assert!(self.len() <= out.len(), "the caller has made room");
        let starts = starts(self.stream, &self.counts)?;
        let (starts, out) = (starts.view(), Mutable::new(out));
        for (log, len) in &self.logs {
            log.slice(..*len)?.par_iter().on(self.stream).for_each(move |entry| {
                // A panic in earlier work may have ended the scan.
                warplift_device::__private::end_if_faulted();
                let thread = entry.place as usize % (1 << THREAD_BITS);
                let index = starts[thread].wrapping_add((entry.place >> THREAD_BITS) as usize);
                // SAFETY: the counts give each entry an element of its own.
                unsafe { out.at(index).write(entry.item) };
            })?;
        }
        Ok(self.len())
    }
}

/// Where each thread's items start. It is inline so that only a program that calls it has its kernel.
#[inline]
fn starts<'a>(
    stream: &'a CudaStream,
    counts: &DeviceRange<usize>,
) -> Result<Scratch<'a, usize>, Error> {
    // SAFETY: the scan writes it.
    let mut starts = unsafe { Scratch::new(stream, counts.len()) }?;
    let counts = counts.par_iter().on(stream).copied();
    counts.exclusive_scan_into(|| 0, usize::wrapping_add, &mut starts).map(|()| starts)
}

/// The arguments of one launch that do not depend on the chain.
#[derive(Clone, Copy)]
struct Round<'a> {
    len: usize,
    /// Each thread takes so many adjacent positions, so that the threads' order is the items'.
    per_thread: usize,
    is_first: bool,
    counts: Mutable<'a, usize>,
    /// How many entries threads have asked for.
    logged: Mutable<'a, u64>,
}

#[cuda_module]
mod kernels {
    use super::*;

    /// A thread's `progress` is `None` once it has finished.
    #[kernel(__pauses)]
    #[launch_contract(domain = 1, block = (256, 1, 1))]
    pub(super) fn expand<T: Copy + Send, P: Producer<Item = T>>(
        closure: P,
        round: Round,
        progress: Mutable<Option<Progress<P>>>,
        log: Mutable<Entry<T>>,
    ) {
        let me = thread::blockIdx_x().wrapping_mul(THREADS).wrapping_add(thread::threadIdx_x());
        let me = me as usize;
        let start = me.wrapping_mul(round.per_thread);
        let end = start.wrapping_add(round.per_thread).min(round.len);
        // SAFETY: the launches of this kernel have a count and a progress for each thread, which the
        // first writes. Threads have different positions, and the counter gives each entry once.
        unsafe {
            let (mut own, mut count) = if round.is_first {
                (Progress { next_position: start, rest: None, unlogged: None }, 0)
            } else {
                let Some(own) = progress.at(me).read() else { return };
                (own, round.counts.at(me).read())
            };
            let paused = loop {
                if let Some(item) = own.unlogged {
                    let slot = DeviceAtomicU64::from_ptr(round.logged.at(0)).fetch_add(1, Relaxed);
                    if slot as usize >= log.len() {
                        break Some(own);
                    }
                    log.at(slot as usize)
                        .write(Entry { item, place: (count << THREAD_BITS | me) as u64 });
                    count = count.wrapping_add(1);
                } else if own.next_position < end {
                    own.rest = Some(closure.begin(value(closure.source(), own.next_position)));
                    own.next_position = own.next_position.wrapping_add(1);
                } else {
                    break None;
                }
                own.unlogged = own.rest.as_mut().and_then(|rest| closure.next(rest));
            };
            progress.at(me).write(paused);
            round.counts.at(me).write(count);
        }
    }
}
