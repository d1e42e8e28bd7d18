//! A cluster: blocks that start together on one host thread, and share a barrier and their memory.
//!
//! A launch that asks for no clusters has one block in each.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::access::Cache;
use super::block::{Activity, Block};
use super::bulk::BulkLoad;
use super::context::SLICE;
use super::launch::Launch;
use super::progress::SpinDetector;
use super::{Cx, Event, Flow, Step};
use crate::Error;
use crate::error::{Result, bail};

/// Slices of each warp between samples of the cluster's state, which keeps their cost small.
const SLICES_PER_SAMPLE: u64 = 8;

/// What the blocks of a cluster share.
#[derive(Default, Hash)]
pub(crate) struct ClusterState {
    /// Each block's shared memory, which lasts as long as the cluster.
    pub memories: Vec<*mut u8>,
    pub loads: Vec<BulkLoad>,
    live_threads: u32,
    /// The live threads that have yet to arrive at the barrier.
    missing: u32,
    phase: bool,
}

/// Where a warp's lanes stand with the cluster's barrier.
#[derive(Default, Hash)]
pub(crate) struct ClusterArrivals {
    /// The phase in which `early` arrived.
    phase: bool,
    early: u32,
    /// Lanes whose phase has completed, and that have not waited for it yet.
    due: u32,
    pub(super) waiting: u32,
}

pub(super) struct Cluster {
    /// Its place in the order of clusters.
    pub number: u64,
    state: ClusterState,
    blocks: Vec<Block>,
    pub spin: SpinDetector,
}

impl Cluster {
    /// The `nth` that its host thread makes.
    pub fn new(launch: &Launch, nth: usize) -> Self {
        let size = launch.cluster_size() as usize;
        let blocks = (0..size).map(|rank| Block::new(launch, nth * size + rank)).collect();
        Self { number: 0, state: ClusterState::default(), blocks, spin: SpinDetector::default() }
    }

    /// Makes a new or finished cluster into cluster `number`.
    pub fn start(&mut self, launch: &Launch, number: u64, cache: &mut Cache) -> Result<()> {
        (self.number, self.spin) = (number, SpinDetector::default());
        let threads = launch.block.iter().product::<u32>() * launch.cluster_size();
        let state = &mut self.state;
        (state.live_threads, state.missing, state.phase) = (threads, threads, false);
        state.memories.clear();
        state.loads.clear();
        for (rank, block) in (0..).zip(&mut self.blocks) {
            block.start(launch, number, rank)?;
            if let Some(sanitizer) = &mut cache.sanitizer {
                sanitizer.start(launch, &block.state);
            }
            state.memories.push(block.state.shared.as_mut_ptr().cast());
        }
        Ok(())
    }

    pub fn is_finished(&self) -> bool {
        self.blocks.iter().all(Block::is_finished)
    }

    /// Gives each warp a time slice, unless the cluster is stuck. `epoch` was read before the call.
    pub fn run_round(
        &mut self,
        launch: &Launch,
        cache: &mut Cache,
        epoch: u64,
    ) -> Result<Activity> {
        if self.spin.epoch != epoch {
            self.spin = SpinDetector::new(epoch);
        } else if self.spin.is_stuck() {
            return Ok(Activity { polled: true, ..Activity::default() });
        }
        let mut activity = Activity::default();
        for block in &mut self.blocks {
            block.state.activity = activity;
            block.run_round(launch, &mut self.state, cache, self.spin.is_suspect())?;
            activity = block.state.activity;
        }
        if !activity.ran {
            let group = if self.blocks.len() == 1 { "block" } else { "cluster" };
            let cause = format!("every thread of the {group} waits for another");
            return Err(self.deadlock(launch, &cause));
        }
        self.spin.work += activity.work;
        let warps = u64::from(launch.warps * launch.cluster_size());
        if activity.changed || activity.read_external {
            self.spin = SpinDetector::new(epoch);
        } else if self.spin.work >= SLICES_PER_SAMPLE * SLICE as u64 * warps {
            let mut hasher = DefaultHasher::new();
            self.state.hash(&mut hasher);
            self.blocks.iter().for_each(|block| block.fingerprint(&mut hasher));
            self.spin.sample(hasher.finish());
        }
        Ok(activity)
    }

    /// Describes where threads wait, in the first block that is not just waiting for the others.
    pub fn deadlock(&self, launch: &Launch, cause: &str) -> Error {
        let likeliest =
            self.blocks.iter().min_by_key(|block| (block.is_finished(), block.awaits_cluster()));
        likeliest.unwrap_or(&self.blocks[0]).deadlock(launch, cause)
    }
}

impl Cx<'_> {
    /// Lets lanes go on if the phase in which they arrived has completed.
    pub(super) fn sync_cluster_phase(&mut self) {
        let arrivals = &mut self.warp.cluster;
        if arrivals.phase != self.cluster.phase {
            let released = arrivals.waiting & arrivals.early;
            self.warp.blocked &= !released;
            *arrivals = ClusterArrivals {
                phase: self.cluster.phase,
                early: 0,
                due: (arrivals.due | arrivals.early) & !released,
                waiting: arrivals.waiting & !released,
            };
        }
    }

    fn count_arrivals(&mut self, mask: u32) {
        let cluster = &mut *self.cluster;
        cluster.missing -= mask.count_ones();
        if cluster.missing == 0 {
            (cluster.missing, cluster.phase) = (cluster.live_threads, !cluster.phase);
            self.sync_cluster_phase();
            self.log(Event::ClusterPhase);
        }
    }

    pub fn arrive_at_cluster(&mut self, mask: u32) -> Step {
        let arrivals = &mut self.warp.cluster;
        if arrivals.early & mask != 0 {
            bail!(BarrierMisuse, "a thread arrived twice in one phase of its cluster's barrier");
        }
        (arrivals.early, arrivals.due) = (arrivals.early | mask, arrivals.due & !mask);
        self.count_arrivals(mask);
        Ok(Flow::Pause)
    }

    pub fn wait_for_cluster(&mut self, mask: u32) -> Step {
        let arrivals = &mut self.warp.cluster;
        let held = mask & !arrivals.due;
        (arrivals.waiting, arrivals.due) = (arrivals.waiting | held, arrivals.due & !mask);
        self.warp.blocked |= held;
        Ok(Flow::Pause)
    }

    /// Stops waiting for lanes that have just exited.
    pub(super) fn exit_cluster(&mut self, mask: u32) {
        self.cluster.live_threads -= mask.count_ones();
        self.count_arrivals(mask & !self.warp.cluster.early);
    }
}
