//! A block's asynchronous copies, each of which completes only when something waits for it.

use std::collections::VecDeque;

use super::Mbarrier;
use crate::error::Result;

/// Work that a thread has issued. Its pointers are into its block's shared memory.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Issued {
    Copy {
        to: *mut u8,
        size: u8,
        bytes: [u8; 16],
    },
    /// The end of a group.
    Commit,
    /// An arrival at an mbarrier, once all that came before is complete.
    Arrive(*mut u64),
}

#[derive(Default, Hash)]
pub(crate) struct Copies {
    /// By thread, and oldest first.
    queues: Vec<VecDeque<Issued>>,
    /// How many of the entries are arrivals.
    arrivals: usize,
}

impl Copies {
    pub fn clear(&mut self) {
        self.queues.iter_mut().for_each(VecDeque::clear);
        self.arrivals = 0;
    }

    /// # Safety
    /// The pointer of `issued` must be aligned, and good for as long as the block runs.
    pub unsafe fn issue(&mut self, thread: usize, issued: Issued) {
        if self.queues.len() <= thread {
            self.queues.resize(thread + 1, VecDeque::new());
        }
        self.arrivals += usize::from(matches!(issued, Issued::Arrive(_)));
        // A group with nothing before it needs no record.
        if issued != Issued::Commit || !self.queues[thread].is_empty() {
            self.queues[thread].push_back(issued);
        }
    }

    /// Completes all but the newest `max_pending` of a thread's groups.
    pub fn wait(&mut self, thread: usize, max_pending: usize) -> Result<()> {
        let queue = self.queues.get(thread).into_iter().flat_map(|queue| queue.iter().enumerate());
        let last = queue.rev().filter(|(_, issued)| **issued == Issued::Commit).nth(max_pending);
        let last = last.map(|(index, _)| index);
        last.map_or(Ok(()), |last| self.complete(thread, last))
    }

    /// Completes each thread's copies as far as its first arrival at `barrier`.
    pub fn complete_until_arrival(&mut self, barrier: *mut u64) -> Result<()> {
        for thread in 0..if self.arrivals == 0 { 0 } else { self.queues.len() } {
            let arrives = |issued: &Issued| *issued == Issued::Arrive(barrier);
            if let Some(last) = self.queues[thread].iter().position(arrives) {
                self.complete(thread, last)?;
            }
        }
        Ok(())
    }

    fn complete(&mut self, thread: usize, last: usize) -> Result<()> {
        for issued in self.queues[thread].drain(..=last) {
            match issued {
                // SAFETY: the promise made to `issue`.
                Issued::Copy { to, size, bytes } => unsafe {
                    to.copy_from_nonoverlapping(bytes.as_ptr(), size.into());
                },
                Issued::Commit => {}
                Issued::Arrive(barrier) => {
                    self.arrivals -= 1;
                    // SAFETY: the promise made to `issue`.
                    unsafe { Mbarrier::update(barrier, |barrier| barrier.pending -= 1) }?;
                }
            }
        }
        Ok(())
    }
}
