//! Which accesses come before which, by barriers, fences and scoped atomics.
//!
//! Each block has a clock, which ticks when it synchronises. What a whole block's barrier or a whole
//! warp's makes known is one time each, so most kernels never build any other [`Known`].

use super::Map;
use super::knowledge::{BLOCK_BITS, Known, WARP_BITS};
use super::note::{Order, Scope};
use crate::exec::lanes;

const SCOPES: [Scope; 3] = [Scope::Block, Scope::Cluster, Scope::Device];

/// What some lanes of a warp know.
#[derive(Clone, Default, PartialEq)]
struct View {
    known: Known,
    /// For each scope, what a relaxed write would release, thanks to an earlier fence.
    fenced: [Known; 3],
    /// For each scope, what a fence would acquire, thanks to earlier relaxed reads.
    seen: [Known; 3],
}

#[derive(Clone)]
pub(super) struct WarpOrder {
    /// All that the warp did before this time is known to all its lanes.
    pub floor: u64,
    /// Disjoint masks that make up the warp.
    views: Vec<(u32, View)>,
    /// The lanes that will acquire when the cluster's barrier completes.
    awaiting: u32,
}

impl WarpOrder {
    fn new() -> Self {
        Self { floor: 0, views: vec![(u32::MAX, View::default())], awaiting: 0 }
    }

    fn views(&self, mask: u32) -> impl Iterator<Item = &View> {
        self.views.iter().filter(move |(lanes, _)| lanes & mask != 0).map(|(_, view)| view)
    }

    /// Changes what the lanes of `mask` know.
    fn change(&mut self, mask: u32, change: &mut dyn FnMut(u32, &mut View)) {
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

    /// Tells the lanes of `mask` something, which includes all that they know if `is_all`.
    fn tell(&mut self, mask: u32, news: &Known, is_all: bool) {
        if news.is_empty() {
            return;
        }
        self.change(mask, &mut |_, view| match is_all {
            true => view.known = news.clone(),
            false => view.known.learn(news),
        });
        self.views.dedup_by(|(lanes, view), (kept, same)| {
            *kept |= if view == same { *lanes } else { 0 };
            view == same
        });
    }

    pub fn known(&self, lane: usize) -> Option<&Known> {
        self.views(1 << lane).next().map(|view| &view.known)
    }
}

#[derive(Default)]
pub(super) struct BlockOrder {
    pub number: u64,
    pub clock: u64,
    /// All that the block did before this time is known to all its threads.
    pub floor: u64,
    pub warps: Vec<WarpOrder>,
    /// What the warps that have come to each barrier bring.
    barriers: Map<u32, Known>,
    /// In a cluster's first block: what the open phase of its barrier has, and the complete ones.
    cluster: [Known; 2],
}

/// A warp of a resident block.
#[derive(Clone, Copy)]
pub(super) struct Who {
    pub slot: usize,
    pub warp: usize,
}

pub(super) struct Ordering {
    /// The bits of a thread's number, which is its block's and then ten for itself.
    pub height: u32,
    pub cluster_size: u64,
    /// By slot.
    pub blocks: Vec<BlockOrder>,
    /// What has been released at each address, to each block, cluster and device.
    released: Map<(u64, u64), Known>,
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
    pub fn thread(&self, who: Who) -> u64 {
        self.blocks[who.slot].number << BLOCK_BITS | (who.warp as u64) << WARP_BITS
    }

    fn warp(&mut self, who: Who) -> &mut WarpOrder {
        &mut self.blocks[who.slot].warps[who.warp]
    }

    pub fn tick(&mut self, slot: usize) -> u64 {
        self.blocks[slot].clock += 1;
        self.blocks[slot].clock
    }

    /// All that the lanes of `mask` have done and know.
    fn snapshot(&mut self, who: Who, mask: u32) -> Known {
        let now = self.tick(who.slot);
        let (block, thread) = (&self.blocks[who.slot], self.thread(who));
        let warp = &block.warps[who.warp];
        let mut all = Known::of(self.height, thread, mask, [now, warp.floor, block.floor]);
        warp.views(mask).for_each(|view| all.learn(&view.known));
        all
    }

    /// What the lanes of `mask` pass on to `scope`, by an operation that `releases` or is relaxed.
    pub fn offer(&mut self, who: Who, mask: u32, releases: bool, scope: Scope) -> Known {
        if releases {
            return self.snapshot(who, mask);
        }
        let mut all = Known::default();
        self.warp(who).views(mask).for_each(|view| all.learn(&view.fenced[scope as usize - 1]));
        all
    }

    /// Gives the lanes of `mask` what came from within `scope`: now, or at their next such fence.
    pub fn accept(&mut self, who: Who, mask: u32, acquires: bool, scope: Scope, news: &Known) {
        if acquires {
            self.warp(who).tell(mask, news, false);
        } else if !news.is_empty() {
            self.warp(who).change(mask, &mut |_, view| view.seen[scope as usize - 1].learn(news));
        }
    }

    pub fn fence(&mut self, who: Who, mask: u32, order: Order) {
        let scopes = order.scope as usize;
        if order.acquires {
            self.warp(who).change(mask, &mut |_, View { known, seen, .. }| {
                seen[..scopes].iter_mut().for_each(|seen| known.learn(&std::mem::take(seen)));
            });
        }
        if order.releases {
            let all = self.snapshot(who, mask);
            self.warp(who).change(mask, &mut |_, view| view.fenced[..scopes].fill(all.clone()));
        }
    }

    /// Each scope within `widest` that is a group of its own here, and that group's number.
    fn audiences(&self, who: Who, widest: Scope) -> impl Iterator<Item = (Scope, u64)> + use<> {
        let (number, size) = (self.blocks[who.slot].number, self.cluster_size);
        let groups = [number << 2 | 1, (number / size) << 2 | 2, 3];
        let matters = move |&(scope, _): &(Scope, u64)| {
            scope <= widest && (scope != Scope::Cluster || size > 1)
        };
        SCOPES.into_iter().zip(groups).filter(matters)
    }

    /// Whether an atomic of this order could pass anything on, or take anything in.
    pub fn is_involved(&mut self, who: Who, mask: u32, order: Order) -> bool {
        let is_fenced = |view: &View| !view.fenced[0].is_empty();
        order.releases || !self.released.is_empty() || self.warp(who).views(mask).any(is_fenced)
    }

    /// An atomic read of `place` by the lanes of `mask`.
    pub fn read(&mut self, who: Who, mask: u32, order: Order, place: u64) {
        for (scope, group) in self.audiences(who, order.scope) {
            if let Some(news) = self.released.get(&(place, group)).cloned() {
                self.accept(who, mask, order.acquires, scope, &news);
            }
        }
    }

    /// An atomic write to `place` by the lanes of `mask`.
    pub fn write(&mut self, who: Who, mask: u32, order: Order, place: u64) {
        let all = order.releases.then(|| self.snapshot(who, mask));
        for (scope, group) in self.audiences(who, order.scope) {
            let news = all.clone().unwrap_or_else(|| self.offer(who, mask, false, scope));
            if !news.is_empty() {
                self.released.entry((place, group)).or_default().learn(&news);
            }
        }
    }

    /// The lanes of `mask` have met, at an instruction that orders memory.
    pub fn meet(&mut self, who: Who, mask: u32, live: u32) {
        let mut all = Known::default();
        if mask == live {
            self.warp(who).floor = self.tick(who.slot);
            if self.warp(who).views.len() > 1 {
                self.warp(who).views(mask).for_each(|view| all.learn(&view.known));
            }
        } else {
            all = self.snapshot(who, mask);
        }
        self.warp(who).tell(mask, &all, true);
    }

    /// A warp has come to a barrier, which is for the whole block unless it `has_count`.
    pub fn arrive(&mut self, who: Who, barrier: u32, has_count: bool) {
        let mut all = if has_count { self.snapshot(who, u32::MAX) } else { Known::default() };
        self.warp(who).views(u32::MAX).for_each(|view| all.learn(&view.known));
        if !all.is_empty() {
            self.blocks[who.slot].barriers.entry(barrier).or_default().learn(&all);
        }
    }

    /// A barrier lets the `waiting` warps go on.
    pub fn release(&mut self, slot: usize, barrier: u32, has_count: bool, waiting: u32) {
        if !has_count {
            self.blocks[slot].floor = self.tick(slot);
        }
        let block = &mut self.blocks[slot];
        if let Some(all) = block.barriers.remove(&barrier) {
            lanes(waiting).for_each(|warp| block.warps[warp].tell(u32::MAX, &all, true));
        }
    }

    /// The slot of the first block in the cluster of `slot`.
    pub fn leader(&self, slot: usize) -> usize {
        slot - slot % self.cluster_size as usize
    }

    pub fn arrive_at_cluster(&mut self, who: Who, mask: u32, order: Order) {
        let (news, leader) =
            (self.offer(who, mask, order.releases, Scope::Cluster), self.leader(who.slot));
        self.blocks[leader].cluster[0].learn(&news);
    }

    /// The lanes of `mask` wait at the cluster's barrier, and those of `held` can't pass yet.
    pub fn wait_for_cluster(&mut self, who: Who, mask: u32, held: u32) {
        let news = self.blocks[self.leader(who.slot)].cluster[1].clone();
        self.warp(who).tell(mask, &news, false);
        self.warp(who).awaiting |= mask & held;
    }

    pub fn complete_cluster_phase(&mut self, slot: usize) {
        let leader = self.leader(slot);
        let blocks = &mut self.blocks[leader..][..self.cluster_size as usize];
        let [open, complete] = &mut blocks[0].cluster;
        complete.learn(&std::mem::take(open));
        let news = complete.clone();
        for warp in blocks.iter_mut().flat_map(|block| &mut block.warps) {
            let awaiting = std::mem::take(&mut warp.awaiting);
            warp.tell(awaiting, &news, false);
        }
    }
}
