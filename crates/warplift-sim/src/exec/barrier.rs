//! A block's barriers. As on a GPU, lanes gather in their warp, and the barrier counts warps.

use super::{Cx, Flow, Step};
use crate::error::{Result, bail};

pub(crate) const BARRIERS: usize = 16;
/// After those comes one for each group of four warps, at which `wgmma` waits.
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
}

/// Lanes that wait for the rest of their warp.
#[derive(Hash)]
struct Gathering {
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
    gatherings: Vec<Gathering>,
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
        let gathering = self.gatherings.iter().find(|gathering| gathering.lanes >> lane & 1 != 0);
        let early = gathering.map(|gathering| gathering.first.barrier);
        early.or((self.waiting >> lane & 1 != 0).then_some(self.barrier))
    }
}

#[derive(Clone, Copy, Hash)]
struct Barrier {
    first: Arrival,
    first_warp: u32,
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

impl BlockBarriers {
    fn release_if_complete(&mut self, index: usize) {
        let complete = |b: &mut Barrier| b.arrived >= b.first.warps.unwrap_or(self.live_warps);
        if let Some(barrier) = self.barriers[index].take_if(complete) {
            self.released |= barrier.waiting;
            super::lanes(barrier.waiting).for_each(|warp| self.tallies[warp] = barrier.tally);
        }
    }
}

/// Checks that `later` may share a barrier with `first`, which threads of `warp` executed.
fn check_match(first: &Arrival, warp: u32, later: &Arrival, same_warp: bool) -> Result<()> {
    // A barrier with a count is how warps with different code meet.
    let must_meet = first.aligned && later.aligned && (same_warp || first.warps.is_none());
    let difference = if first.warps != later.warps {
        "with different thread counts"
    } else if first.reduces != later.reduces {
        "with and without a reduction"
    } else if must_meet && first.site != later.site {
        "at different aligned instructions"
    } else {
        return Ok(());
    };
    bail!(
        BarrierMisuse,
        "threads of a block reached barrier {} {difference}: some of warp {warp} at PTX line {}, \
         and others at line {}",
        first.barrier,
        first.line,
        later.line
    )
}

impl Cx<'_> {
    /// Brings `mask` to a barrier. `votes` holds the predicates of a reduction.
    pub fn arrive(&mut self, arrival: Arrival, mask: u32, votes: u32) -> Step {
        let gatherings = &mut self.warp.barriers.gatherings;
        let found = gatherings.iter().position(|other| other.first.barrier == arrival.barrier);
        let index = found.unwrap_or_else(|| {
            gatherings.push(Gathering { first: arrival, lanes: 0, waiting: 0, votes: 0 });
            gatherings.len() - 1
        });
        let gathering = &mut gatherings[index];
        check_match(&gathering.first, self.warp.index, &arrival, true)?;
        gathering.lanes |= mask;
        gathering.waiting |= if arrival.waits { mask } else { 0 };
        gathering.votes |= votes & mask;
        self.warp.blocked |= mask;
        self.arrive_if_gathered().map(|()| Flow::Pause)
    }

    fn arrive_if_gathered(&mut self) -> Result<()> {
        let warp = &mut *self.warp;
        let Some(gathering) = warp.barriers.gatherings.pop_if(|g| g.lanes == warp.live) else {
            return Ok(());
        };
        let Gathering { first, lanes, waiting, votes } = gathering;
        (warp.blocked, warp.barriers.waiting) = (waiting, waiting);
        warp.barriers.barrier = first.barrier;
        let barrier = self.block.barriers.barriers[first.barrier].get_or_insert(Barrier {
            first,
            first_warp: warp.index,
            arrived: 0,
            waiting: 0,
            tally: Tally::default(),
        });
        check_match(&barrier.first, barrier.first_warp, &first, false)?;
        barrier.arrived += 1;
        barrier.waiting |= u32::from(waiting != 0) << warp.index;
        barrier.tally.yes += votes.count_ones();
        barrier.tally.threads += lanes.count_ones();
        self.block.barriers.release_if_complete(first.barrier);
        self.wake();
        Ok(())
    }

    /// Stops waiting for lanes that have just exited.
    pub(super) fn exit_barriers(&mut self) -> Result<()> {
        if self.warp.live != 0 {
            return self.arrive_if_gathered();
        }
        self.block.barriers.live_warps -= 1;
        (0..BARRIERS).for_each(|index| self.block.barriers.release_if_complete(index));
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
