//! The happens-before relation that barriers, fences and scoped atomics create.
//!
//! Each block has one clock, which ticks when it synchronises. A barrier of a whole block or warp
//! only sets that group's `floor` to the time, so most kernels never build a [`VectorClock`].

use super::Map;
use super::happens_before::{BLOCK_BITS, VectorClock, WARP_BITS};
use super::op_info::{Order, Scope};
use crate::exec::lanes;

const SCOPES: [Scope; 3] = [Scope::Block, Scope::Cluster, Scope::Device];

/// What happens before some lanes of a warp.
#[derive(Clone, Default, PartialEq)]
struct LaneOrder {
    known: VectorClock,
    /// For each scope, what a relaxed write would release, thanks to an earlier fence.
    fenced: [VectorClock; 3],
    /// For each scope, what a fence would acquire, thanks to earlier relaxed reads.
    seen: [VectorClock; 3],
}

#[derive(Clone)]
pub(super) struct WarpOrder {
    /// Whatever the warp did before this time happens before all its lanes' next accesses.
    pub floor: u64,
    /// Disjoint masks that make up the warp.
    views: Vec<(u32, LaneOrder)>,
    /// The lanes that will acquire when the cluster's barrier completes.
    awaiting: u32,
}

impl WarpOrder {
    fn new() -> Self {
        Self { floor: 0, views: vec![(u32::MAX, LaneOrder::default())], awaiting: 0 }
    }

    fn views(&self, mask: u32) -> impl Iterator<Item = &LaneOrder> {
        self.views.iter().filter(move |(lanes, _)| lanes & mask != 0).map(|(_, view)| view)
    }

    /// Changes the state of the lanes of `mask`, splitting groups of lanes as needed.
    fn change(&mut self, mask: u32, change: &mut dyn FnMut(u32, &mut LaneOrder)) {
        for index in 0..self.views.len() {
            let lanes = self.views[index].0;
            if lanes & mask != 0 {
                if lanes & !mask != 0 {
                    self.views.push((lanes & !mask, self.views[index].1.clone()));
                    self.views[index].0 &= mask;
                }
                change(lanes & mask, &mut self.views[index].1);
            }
        }
    }

    /// Joins `edges` into the lanes of `mask`. `is_all` says that it includes all that they have.
    fn acquire(&mut self, mask: u32, edges: &VectorClock, is_all: bool) {
        if edges.is_empty() {
            return;
        }
        self.change(mask, &mut |_, view| match is_all {
            true => view.known = edges.clone(),
            false => view.known.join(edges),
        });
        self.views.dedup_by(|(lanes, view), (kept, same)| {
            *kept |= if view == same { *lanes } else { 0 };
            view == same
        });
    }

    pub fn known(&self, lane: usize) -> Option<&VectorClock> {
        self.views(1 << lane).next().map(|view| &view.known)
    }
}

#[derive(Default)]
pub(super) struct BlockOrder {
    pub number: u64,
    pub clock: u64,
    /// Whatever the block did before this time happens before all its threads' next accesses.
    pub floor: u64,
    pub warps: Vec<WarpOrder>,
    /// For each barrier, what the warps that have arrived release.
    barriers: Map<u32, VectorClock>,
    /// In a cluster's first block: what its barrier's current and earlier phases have released.
    cluster: [VectorClock; 2],
}

/// A warp of a resident block.
#[derive(Clone, Copy)]
pub(super) struct WarpId {
    pub slot: usize,
    pub warp: usize,
}

pub(super) struct Ordering {
    /// The bits in a thread's number: its block's number, and then ten for the thread.
    pub height: u32,
    pub cluster_size: u64,
    /// By slot.
    pub blocks: Vec<BlockOrder>,
    /// What has been released at each address, to each block, cluster and device.
    released: Map<(u64, u64), VectorClock>,
}

impl Ordering {
    pub fn new(blocks: u64, cluster_size: u64) -> Self {
        let height = BLOCK_BITS + u64::BITS - blocks.saturating_sub(1).leading_zeros();
        Self { height, cluster_size, blocks: Vec::new(), released: Map::default() }
    }

    pub fn start(&mut self, slot: usize, number: u64, warps: u32) {
        self.blocks.resize_with(self.blocks.len().max(slot + 1), BlockOrder::default);
        let warps = vec![WarpOrder::new(); warps as usize];
        self.blocks[slot] = BlockOrder { number, clock: 1, warps, ..BlockOrder::default() };
    }

    /// The number of the warp's first thread.
    pub fn thread(&self, id: WarpId) -> u64 {
        self.blocks[id.slot].number << BLOCK_BITS | (id.warp as u64) << WARP_BITS
    }

    fn warp(&mut self, id: WarpId) -> &mut WarpOrder {
        &mut self.blocks[id.slot].warps[id.warp]
    }

    pub fn tick(&mut self, slot: usize) -> u64 {
        self.blocks[slot].clock += 1;
        self.blocks[slot].clock
    }

    /// All that the lanes of `mask` have done, and all that happens before that.
    fn snapshot(&mut self, id: WarpId, mask: u32) -> VectorClock {
        let now = self.tick(id.slot);
        let (block, thread) = (&self.blocks[id.slot], self.thread(id));
        let warp = &block.warps[id.warp];
        let mut all = VectorClock::of(self.height, thread, mask, [now, warp.floor, block.floor]);
        warp.views(mask).for_each(|view| all.join(&view.known));
        all
    }

    /// What the lanes of `mask` release to `scope`, by an operation that `releases` or is relaxed.
    pub fn outgoing(&mut self, id: WarpId, mask: u32, releases: bool, scope: Scope) -> VectorClock {
        if releases {
            return self.snapshot(id, mask);
        }
        let mut all = VectorClock::default();
        self.warp(id).views(mask).for_each(|view| all.join(&view.fenced[scope as usize - 1]));
        all
    }

    /// The lanes of `mask` acquire `edges` from `scope`: now, or if relaxed at their next fence.
    pub fn receive(
        &mut self,
        id: WarpId,
        mask: u32,
        acquires: bool,
        scope: Scope,
        edges: &VectorClock,
    ) {
        if acquires {
            self.warp(id).acquire(mask, edges, false);
        } else if !edges.is_empty() {
            self.warp(id).change(mask, &mut |_, view| view.seen[scope as usize - 1].join(edges));
        }
    }

    pub fn fence(&mut self, id: WarpId, mask: u32, order: Order) {
        let scopes = order.scope as usize;
        if order.acquires {
            self.warp(id).change(mask, &mut |_, LaneOrder { known, seen, .. }| {
                seen[..scopes].iter_mut().for_each(|seen| known.join(&std::mem::take(seen)));
            });
        }
        if order.releases {
            let all = self.snapshot(id, mask);
            self.warp(id).change(mask, &mut |_, view| view.fenced[..scopes].fill(all.clone()));
        }
    }

    /// Each scope up to `widest`, with the number of this warp's block, cluster or device. The
    /// cluster's scope is left out if clusters have one block.
    fn scopes(&self, id: WarpId, widest: Scope) -> impl Iterator<Item = (Scope, u64)> + use<> {
        let (number, size) = (self.blocks[id.slot].number, self.cluster_size);
        let groups = [number << 2 | 1, (number / size) << 2 | 2, 3];
        let matters = move |&(scope, _): &(Scope, u64)| {
            scope <= widest && (scope != Scope::Cluster || size > 1)
        };
        SCOPES.into_iter().zip(groups).filter(matters)
    }

    /// Whether an atomic of this order could release or acquire anything.
    pub fn may_synchronise(&mut self, id: WarpId, mask: u32, order: Order) -> bool {
        let is_fenced = |view: &LaneOrder| !view.fenced[0].is_empty();
        order.releases || !self.released.is_empty() || self.warp(id).views(mask).any(is_fenced)
    }

    /// An atomic read of `place` by the lanes of `mask`.
    pub fn read(&mut self, id: WarpId, mask: u32, order: Order, place: u64) {
        for (scope, group) in self.scopes(id, order.scope) {
            if let Some(edges) = self.released.get(&(place, group)).cloned() {
                self.receive(id, mask, order.acquires, scope, &edges);
            }
        }
    }

    /// An atomic write to `place` by the lanes of `mask`.
    pub fn write(&mut self, id: WarpId, mask: u32, order: Order, place: u64) {
        let all = order.releases.then(|| self.snapshot(id, mask));
        for (scope, group) in self.scopes(id, order.scope) {
            let edges = all.clone().unwrap_or_else(|| self.outgoing(id, mask, false, scope));
            if !edges.is_empty() {
                self.released.entry((place, group)).or_default().join(&edges);
            }
        }
    }

    /// The lanes of `mask` have synchronised, as by `bar.warp.sync`.
    pub fn sync_warp(&mut self, id: WarpId, mask: u32, live: u32) {
        let mut all = VectorClock::default();
        if mask == live {
            self.warp(id).floor = self.tick(id.slot);
            if self.warp(id).views.len() > 1 {
                self.warp(id).views(mask).for_each(|view| all.join(&view.known));
            }
        } else {
            all = self.snapshot(id, mask);
        }
        self.warp(id).acquire(mask, &all, true);
    }

    /// A warp has come to a barrier, which is for the whole block unless it `has_count`.
    pub fn arrive(&mut self, id: WarpId, barrier: u32, has_count: bool) {
        let mut all = if has_count { self.snapshot(id, u32::MAX) } else { VectorClock::default() };
        self.warp(id).views(u32::MAX).for_each(|view| all.join(&view.known));
        if !all.is_empty() {
            self.blocks[id.slot].barriers.entry(barrier).or_default().join(&all);
        }
    }

    /// A barrier lets the `waiting` warps go on.
    pub fn release(&mut self, slot: usize, barrier: u32, has_count: bool, waiting: u32) {
        if !has_count {
            self.blocks[slot].floor = self.tick(slot);
        }
        let block = &mut self.blocks[slot];
        if let Some(all) = block.barriers.remove(&barrier) {
            lanes(waiting).for_each(|warp| block.warps[warp].acquire(u32::MAX, &all, true));
        }
    }

    /// The slot of the first block in the cluster of `slot`.
    pub fn leader(&self, slot: usize) -> usize {
        slot - slot % self.cluster_size as usize
    }

    pub fn arrive_at_cluster(&mut self, id: WarpId, mask: u32, order: Order) {
        let edges = self.outgoing(id, mask, order.releases, Scope::Cluster);
        let leader = self.leader(id.slot);
        self.blocks[leader].cluster[0].join(&edges);
    }

    /// The lanes of `mask` wait at the cluster's barrier, and those of `held` can't pass yet.
    pub fn wait_for_cluster(&mut self, id: WarpId, mask: u32, held: u32) {
        let edges = self.blocks[self.leader(id.slot)].cluster[1].clone();
        self.warp(id).acquire(mask, &edges, false);
        self.warp(id).awaiting |= mask & held;
    }

    pub fn complete_cluster_phase(&mut self, slot: usize) {
        let leader = self.leader(slot);
        let blocks = &mut self.blocks[leader..][..self.cluster_size as usize];
        let [open, complete] = &mut blocks[0].cluster;
        complete.join(&std::mem::take(open));
        let edges = complete.clone();
        for warp in blocks.iter_mut().flat_map(|block| &mut block.warps) {
            let awaiting = std::mem::take(&mut warp.awaiting);
            warp.acquire(awaiting, &edges, false);
        }
    }
}
