//! A block's barriers. As on a GPU, a warp's lanes converge first, and the barrier counts warps.

use super::{Cx, Event, Flow, Step};
use crate::error::{Result, error};
use crate::{Error, Place};

pub(crate) const BARRIERS: usize = 16;
/// After the named barriers comes one for each warp group, at which `wgmma.wait_group` waits.
const GROUPS: usize = 8;

/// One barrier instruction, with its operands.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Arrival {
    pub barrier: usize,
    /// How many warps take part, unless all do.
    pub warps: Option<u32>,
    pub waits: bool,
    pub aligned: bool,
    pub reduces: bool,
    /// The instruction's function and op.
    pub site: (usize, u32),
    pub line: u32,
    /// The first thread that executes it, by its place in the block.
    pub thread: u32,
}

/// Lanes that wait for the rest of their warp.
#[derive(Hash)]
struct PartialArrival {
    first: Arrival,
    lanes: u32,
    /// Those that go on to wait for the other warps.
    waiting: u32,
    votes: u32,
}

/// How many threads gave a reduction a true predicate, and how many took part.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Tally {
    pub yes: u32,
    pub threads: u32,
}

#[derive(Default, Hash)]
pub(crate) struct WarpBarriers {
    partials: Vec<PartialArrival>,
    /// The lanes that wait for other warps.
    waiting: u32,
    /// The barrier at which they wait.
    barrier: usize,
    /// The result of the last barrier that the warp waited at.
    pub tally: Tally,
}

impl WarpBarriers {
    /// The barrier that `lane` waits at.
    pub fn awaited(&self, lane: usize) -> Option<usize> {
        let partial = self.partials.iter().find(|partial| partial.lanes >> lane & 1 != 0);
        let early = partial.map(|partial| partial.first.barrier);
        early.or((self.waiting >> lane & 1 != 0).then_some(self.barrier))
    }
}

#[derive(Clone, Copy, Hash)]
struct Barrier {
    first: Arrival,
    arrived: u32,
    /// A mask of warps.
    waiting: u32,
    tally: Tally,
}

#[derive(Default, Hash)]
pub(crate) struct BlockBarriers {
    barriers: [Option<Barrier>; BARRIERS + GROUPS],
    pub live_warps: u32,
    /// A mask of the warps that may go on, and have not noticed yet.
    released: u32,
    tallies: [Tally; 32],
}

impl Cx<'_> {
    fn release_if_complete(&mut self, index: usize) {
        let all = &mut self.block.barriers;
        let complete = |b: &mut Barrier| b.arrived >= b.first.warps.unwrap_or(all.live_warps);
        if let Some(Barrier { first, waiting, tally, .. }) = all.barriers[index].take_if(complete) {
            all.released |= waiting;
            super::lanes(waiting).for_each(|warp| all.tallies[warp] = tally);
            self.log(Event::Released { barrier: index, has_count: first.warps.is_some(), waiting });
        }
    }

    /// Checks that `later` may share a barrier with `first`.
    #[inline]
    fn check_match(&self, first: &Arrival, later: &Arrival, same_warp: bool) -> Result<()> {
        // Warps that run different code may share a barrier if it has a thread count.
        let must_match = first.aligned && later.aligned && (same_warp || first.warps.is_none());
        // PTX lets threads come to the other form from anywhere. But `sync_threads` is compiled to it
        // where they may diverge, and that is still a bug for the sanitizer to report.
        let should_match =
            self.launch.is_sanitized() && first.barrier == 0 && first.warps.is_none();
        let difference = if first.warps != later.warps {
            "with different thread counts"
        } else if first.reduces != later.reduces {
            "with and without a reduction"
        } else if must_match && first.site != later.site {
            "at different aligned instructions"
        } else if should_match && first.site != later.site {
            "at different instructions"
        } else {
            return Ok(());
        };
        Err(self.mismatch(first, later, difference))
    }

    #[cold]
    fn mismatch(&self, first: &Arrival, later: &Arrival, difference: &str) -> Error {
        let place = |arrival: &Arrival| {
            let [_, thread] = self.launch.position(0, arrival.thread.into());
            let here = self.launch.place(self.block, self.warp, 0, self.frame, self.pc);
            let callers = if here.line == arrival.line { here.callers.clone() } else { Vec::new() };
            Place { thread, line: arrival.line, callers, ..here }
        };
        let (warp, lines) = (first.thread / 32, [first.line, later.line]);
        error!(BarrierMisuse, "threads of a block reached barrier {} {difference}", first.barrier)
            .involving(
                &format!(
                    ": some of warp {warp} at PTX line {}, and others at line {}",
                    lines[0], lines[1]
                ),
                vec![
                    ("some wait here".into(), place(later)),
                    ("others wait here".into(), place(first)),
                ],
            )
            .in_lane(later.thread as usize % 32)
    }

    /// Brings `mask` to a barrier. `votes` holds the predicates of a reduction.
    pub fn arrive(&mut self, arrival: Arrival, mask: u32, votes: u32) -> Step {
        let partials = &mut self.warp.barriers.partials;
        let found = partials.iter().position(|other| other.first.barrier == arrival.barrier);
        let index = found.unwrap_or_else(|| {
            partials.push(PartialArrival { first: arrival, lanes: 0, waiting: 0, votes: 0 });
            partials.len() - 1
        });
        self.check_match(&self.warp.barriers.partials[index].first, &arrival, true)?;
        let partial = &mut self.warp.barriers.partials[index];
        partial.lanes |= mask;
        partial.waiting |= if arrival.waits { mask } else { 0 };
        partial.votes |= votes & mask;
        self.warp.blocked |= mask;
        self.arrive_if_converged().map(|()| Flow::Pause)
    }

    fn arrive_if_converged(&mut self) -> Result<()> {
        let warp = &mut *self.warp;
        let Some(partial) = warp.barriers.partials.pop_if(|g| g.lanes == warp.live) else {
            return Ok(());
        };
        let PartialArrival { first, lanes, waiting, votes } = partial;
        (warp.blocked, warp.barriers.waiting) = (waiting, waiting);
        warp.barriers.barrier = first.barrier;
        let barrier = self.block.barriers.barriers[first.barrier].get_or_insert(Barrier {
            first,
            arrived: 0,
            waiting: 0,
            tally: Tally::default(),
        });
        barrier.arrived += 1;
        barrier.waiting |= u32::from(waiting != 0) << warp.index;
        barrier.tally.yes += votes.count_ones();
        barrier.tally.threads += lanes.count_ones();
        let earliest = barrier.first;
        self.check_match(&earliest, &first, false)?;
        self.log(Event::Arrived { barrier: first.barrier, has_count: first.warps.is_some() });
        self.release_if_complete(first.barrier);
        self.wake();
        Ok(())
    }

    /// Stops waiting for lanes that have just exited.
    pub(super) fn exit_barriers(&mut self) -> Result<()> {
        if self.warp.live != 0 {
            return self.arrive_if_converged();
        }
        self.block.barriers.live_warps -= 1;
        (0..BARRIERS).for_each(|index| self.release_if_complete(index));
        Ok(())
    }

    /// Lets the warp go on if its barrier has completed.
    pub(super) fn wake(&mut self) {
        let (barriers, bit) = (&mut self.block.barriers, 1 << self.warp.index);
        if barriers.released & bit != 0 {
            barriers.released &= !bit;
            self.warp.blocked &= !std::mem::take(&mut self.warp.barriers.waiting);
            self.warp.barriers.tally = barriers.tallies[self.warp.index as usize];
        }
    }
}
