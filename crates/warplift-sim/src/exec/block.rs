//! A resident block: its warps take turns, and it reports who waits where when none can go on.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::access::Cache;
use super::barrier::BlockBarriers;
use super::context::SLICE;
use super::launch::Launch;
use super::progress::Watch;
use super::warp::{Strand, Warp};
use super::{Cx, Slot, lanes};
use crate::error::Result;
use crate::{Error, ErrorKind};

/// Slices of each warp between samples of the block's state, which keeps their cost small.
const SLICES_PER_SAMPLE: u64 = 8;
/// How many groups of threads a deadlock report lists.
const REPORTED_GROUPS: usize = 8;

/// What a block did in one round.
#[derive(Clone, Copy, Default)]
pub(crate) struct Activity {
    pub ran: bool,
    pub work: u64,
    pub polled: bool,
    /// It changed global memory, the heap or the output.
    pub changed: bool,
    /// It read a clock or host memory, which change with no help from the device.
    pub saw_outside: bool,
}

/// What the warps of a block share.
#[derive(Default)]
pub(crate) struct BlockState {
    /// Its place in the order of blocks.
    pub number: u64,
    /// `%ctaid`
    pub index: [u32; 3],
    pub shared: Vec<Slot>,
    pub barriers: BlockBarriers,
    pub activity: Activity,
}

pub(super) struct Block {
    pub state: BlockState,
    warps: Vec<Warp>,
    pub watch: Watch,
}

impl Block {
    pub fn new(launch: &Launch) -> Self {
        let warps = (0..launch.warps).map(|index| Warp::new(index, launch.block)).collect();
        Self { state: BlockState::default(), warps, watch: Watch::default() }
    }

    /// Makes a new or finished block into block `number`.
    pub fn start(&mut self, launch: &Launch, number: u64) -> Result<()> {
        let [x, y, _] = launch.grid.map(u64::from);
        let state = &mut self.state;
        state.number = number;
        state.index = [number % x, number / x % y, number / x / y].map(|index| index as u32);
        state.shared.clear();
        state.shared.resize((launch.shared_bytes as usize).div_ceil(Slot::SIZE), Slot::JUNK);
        state.barriers = BlockBarriers::default();
        state.barriers.live_warps = launch.warps;
        self.watch = Watch::default();
        let function = launch.kernel.function;
        let code = launch.kernel.program.code(function)?;
        for warp in &mut self.warps {
            (warp.live, warp.long_slices) = (warp.present, 0);
            warp.stack.start(function, code, warp.live, launch.stack_limit)?;
            warp.park(Strand { lanes: warp.live, frame: 0, pc: 0 });
        }
        Ok(())
    }

    pub fn is_finished(&self) -> bool {
        self.state.barriers.live_warps == 0
    }

    /// Gives each warp a slice, unless the block is stuck. `epoch` was read before the call.
    pub fn run_round(
        &mut self,
        launch: &Launch,
        cache: &mut Cache,
        epoch: u64,
    ) -> Result<Activity> {
        if self.watch.epoch != epoch {
            self.watch = Watch::new(epoch);
        } else if self.watch.is_stuck() {
            return Ok(Activity { polled: true, ..Activity::default() });
        }
        self.state.activity = Activity::default();
        for warp in self.warps.iter_mut().filter(|warp| warp.live != 0) {
            cache.refresh(&launch.kernel.program.device.0.memory);
            Cx::new(warp, &mut self.state, launch, cache).run_slice(self.watch.is_suspect())?;
        }
        let activity = self.state.activity;
        if !activity.ran {
            return Err(self.deadlock(launch, "every thread of the block waits for another"));
        }
        self.watch.work += activity.work;
        if activity.changed || activity.saw_outside {
            self.watch = Watch::new(epoch);
        } else if self.watch.work >= SLICES_PER_SAMPLE * SLICE as u64 * u64::from(launch.warps) {
            let mut hasher = DefaultHasher::new();
            (&self.state.shared, &self.state.barriers).hash(&mut hasher);
            self.warps.iter().for_each(|warp| warp.fingerprint(&mut hasher));
            self.watch.sample(hasher.finish());
        }
        Ok(activity)
    }

    /// Describes where each thread waits.
    pub fn deadlock(&self, launch: &Launch, cause: &str) -> Error {
        let mut groups: Vec<(_, _, u32)> = Vec::new();
        for warp in &self.warps {
            for lane in lanes(warp.live) {
                let Some(strand) = warp.strands.iter().find(|s| s.lanes >> lane & 1 != 0) else {
                    continue;
                };
                let blocked = warp.blocked >> lane & 1;
                let place =
                    launch.place(&self.state, warp, lane, strand.frame, strand.pc - blocked);
                let key = (place.line, blocked != 0, warp.rendezvous.awaited(lane));
                match groups.iter_mut().find(|(other, ..)| *other == key) {
                    Some((_, _, count)) => *count += 1,
                    None => groups.push((key, place, 1)),
                }
            }
        }
        let mut message = format!("deadlock: {cause}");
        for ((line, blocked, awaited), place, count) in groups.iter().take(REPORTED_GROUPS) {
            let state = match awaited {
                Some((name, mask)) => format!("at `{name}` with mask {mask:#010x}"),
                None if *blocked => "at a barrier".to_owned(),
                None => "in a loop".to_owned(),
            };
            let plural = if *count == 1 { "" } else { "s" };
            let _ = write!(
                message,
                "; {count} thread{plural} from {:?} {state} at line {line}",
                place.thread
            );
        }
        // A lane that waits at a warp operation while none spins has a mask that others don't share.
        let culprit = groups.iter().find(|((_, blocked, _), ..)| !blocked);
        let culprit = culprit.or(groups.iter().find(|((.., awaited), ..)| awaited.is_some()));
        let kind = match culprit {
            Some(((.., Some(_)), ..)) => ErrorKind::InvalidWarpMask,
            _ => ErrorKind::Deadlock,
        };
        let error = Error::new(kind, format_args!("{message}"));
        match culprit.or(groups.first()) {
            Some((_, place, _)) => error.at(place.clone()),
            None => error,
        }
    }
}
