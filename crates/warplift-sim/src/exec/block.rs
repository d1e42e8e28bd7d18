//! A resident block. It runs its warps round-robin, and reports who waits where in a deadlock.

use std::hash::{Hash, Hasher};

use super::access::Cache;
use super::barrier::{BARRIERS, BlockBarriers};
use super::bulk::BulkStores;
use super::cluster::ClusterState;
use super::copies::Copies;
use super::launch::Launch;
use super::observe::{TaintTracker, shuffle};
use super::warp::{Warp, WarpSplit};
use super::{Cx, Slot, lanes};
use crate::error::{Result, error};
use crate::{Error, Place};

/// How many groups of threads a deadlock report lists.
const REPORTED_GROUPS: usize = 8;

/// What a cluster did in one round.
#[derive(Clone, Copy, Default)]
pub(crate) struct Activity {
    pub ran: bool,
    pub work: u64,
    pub polled: bool,
    /// It changed global memory, the heap or the output.
    pub changed: bool,
    /// It read a clock or host memory, which change with no help from the device.
    pub read_external: bool,
}

/// What the warps of a block share.
#[derive(Default)]
pub(crate) struct BlockState {
    /// Its place in the order of blocks.
    pub number: u64,
    /// `%ctaid`
    pub index: [u32; 3],
    /// Its place in its cluster.
    pub rank: u32,
    /// Its place among the blocks that its host thread holds.
    pub slot: usize,
    /// Its shared memory, followed by that memory's undefined bits if the launch checks their uses.
    pub shared: Vec<Slot>,
    /// Whether those bits are kept up to date, as some may be set.
    pub has_unwritten: bool,
    /// The first slot of them that may have any set.
    pub first_unwritten: usize,
    /// Set once an undefined value has been read.
    pub tracker: Option<Box<TaintTracker>>,
    pub copies: Copies,
    pub stores: BulkStores,
    pub barriers: BlockBarriers,
    pub activity: Activity,
}

pub(super) struct Block {
    pub state: BlockState,
    warps: Vec<Warp>,
}

impl Block {
    pub fn new(launch: &Launch, slot: usize) -> Self {
        let warps = (0..launch.warps).map(|index| Warp::new(index, launch.block)).collect();
        Self { state: BlockState { slot, ..BlockState::default() }, warps }
    }

    /// Makes a new or finished block into block `rank` of cluster `number`.
    pub fn start(&mut self, launch: &Launch, number: u64, rank: u32) -> Result<()> {
        let state = &mut self.state;
        state.number = number * u64::from(launch.cluster_size()) + u64::from(rank);
        state.index = launch.block_index(number, rank);
        state.rank = rank;
        state.copies.clear();
        state.stores = BulkStores::default();
        state.shared.clone_from(launch.fresh_shared.get_or_init(|| launch.fresh_shared_memory()));
        state.has_unwritten = launch.checks_uses && !state.shared.is_empty();
        state.first_unwritten = state.shared.len() / 2;
        state.tracker = None;
        state.barriers = BlockBarriers::default();
        state.barriers.live_warps = launch.warps;
        let code = launch.kernel.program.code(launch.kernel.function)?;
        for warp in &mut self.warps {
            (warp.live, warp.long_slices) = (warp.present, 0);
            warp.cluster = Default::default();
            warp.wgmma = Default::default();
            warp.is_early = launch.is_dependent;
            warp.stack.start(launch, code, warp.live)?;
            warp.park(WarpSplit { lanes: warp.live, frame: 0, pc: 0 });
        }
        Ok(())
    }

    pub fn is_finished(&self) -> bool {
        self.state.barriers.live_warps == 0
    }

    /// Gives each warp a time slice.
    pub fn run_round(
        &mut self,
        launch: &Launch,
        cluster: &mut ClusterState,
        cache: &mut Cache,
        fair: bool,
    ) -> Result<()> {
        let bits = launch.observation.as_ref().map_or(0, |run| run.random_bits(self.state.number));
        for nth in 0..launch.warps.into() {
            let index = if bits == 0 { nth } else { shuffle(nth, launch.warps.into(), bits) };
            let warp = &mut self.warps[index as usize];
            if warp.live == 0 {
                continue;
            }
            cache.refresh(&launch.kernel.program.device.0.memory);
            Cx::new(warp, &mut self.state, cluster, launch, cache).run_slice(fair)?;
        }
        Ok(())
    }

    /// Feeds `hasher` all that decides what the block does next.
    pub fn fingerprint(&self, hasher: &mut impl Hasher) {
        let BlockState { shared, barriers, copies, stores, .. } = &self.state;
        (shared, barriers, copies, stores).hash(hasher);
        self.warps.iter().for_each(|warp| warp.fingerprint(hasher));
    }

    /// Whether all its threads wait at the cluster's barrier.
    pub fn awaits_cluster(&self) -> bool {
        self.warps.iter().all(|warp| warp.cluster.waiting == warp.live)
    }

    /// Describes where each thread waits.
    pub fn deadlock(&self, launch: &Launch, cause: &str) -> Error {
        let mut groups: Vec<(Wait, Place, u32)> = Vec::new();
        for warp in &self.warps {
            for lane in lanes(warp.live) {
                let Some(split) = warp.splits.iter().find(|s| s.lanes >> lane & 1 != 0) else {
                    continue;
                };
                let wait = match (warp.rendezvous.awaited(lane), warp.barriers.awaited(lane)) {
                    (Some((name, mask)), _) => Wait::Collective(name, mask),
                    (_, Some(barrier)) => Wait::Barrier(barrier),
                    _ if warp.cluster.waiting >> lane & 1 != 0 => Wait::Cluster,
                    _ => Wait::Loop,
                };
                // A lane that waits has passed its instruction already.
                let pc = split.pc - u32::from(wait != Wait::Loop);
                let place = launch.place(&self.state, warp, lane, split.frame, pc);
                match groups.iter_mut().find(|group| (group.0, group.1.line) == (wait, place.line))
                {
                    Some((_, _, count)) => *count += 1,
                    None => groups.push((wait, place, 1)),
                }
            }
        }
        let (mut details, mut related) = (String::new(), Vec::new());
        for (wait, place, count) in groups.iter().take(REPORTED_GROUPS) {
            let wait = match wait {
                Wait::Loop => "in a loop".to_owned(),
                Wait::Collective(name, mask) => format!("at `{name}` with mask {mask:#010x}"),
                Wait::Cluster => "at the cluster's barrier".to_owned(),
                Wait::Barrier(BARRIERS..) => "at `wgmma.wait_group`".to_owned(),
                Wait::Barrier(barrier) => format!("at barrier {barrier}"),
            };
            let plural = if *count == 1 { "" } else { "s" };
            let Place { thread, line, .. } = place;
            details += &format!("; {count} thread{plural} from {thread:?} {wait} on line {line}");
            related.push((format!("{count} thread{plural} {wait}"), place.clone()));
        }
        let error = match groups.into_iter().min_by_key(|group| group.0) {
            Some((Wait::Collective(..), place, _)) => {
                error!(InvalidWarpMask, "deadlock: {cause}").at(place)
            }
            Some((_, place, _)) => error!(Deadlock, "deadlock: {cause}").at(place),
            None => error!(Deadlock, "deadlock: {cause}"),
        };
        error.involving(&details, related)
    }
}

/// What holds a thread in a deadlock, from the likeliest cause to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wait {
    Loop,
    Collective(&'static str, u32),
    Barrier(usize),
    Cluster,
}
