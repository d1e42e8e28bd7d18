//! The sanitizer's view of `mbarrier`, asynchronous copies and matrix instructions.
//!
//! Until it is waited for, the access of a copy or a `wgmma` is stamped with the latest possible
//! time, so everything races with it. It then counts as made at that moment, by its issuing thread.

use std::collections::VecDeque;

use super::accesses::{Location, Region};
use super::happens_before::{BLOCK_BITS, VectorClock};
use super::op_info::{MbarrierUse, OpInfo, Queue, Role, Scope};
use super::sanitizer::{Event, Sanitizer};
use super::stamp::AccessKind;
use crate::exec::{Access, Cx, Mbarrier, RANK_STRIDE, Reg, SHARED_START, lanes};

/// An access by a copy that has not been waited for.
pub(super) struct AsyncAccess {
    region: Region,
    kind: AccessKind,
    offset: u64,
    size: u64,
    stamp: u64,
}

/// A thread's copies, oldest first, with `None` at the end of each group.
pub(super) type AsyncQueue = VecDeque<Option<AsyncAccess>>;

/// The happens-before edges from an mbarrier's arrivals to its waits.
#[derive(Default)]
pub(super) struct Phases {
    parity: bool,
    open: VectorClock,
    complete: VectorClock,
    /// The copies that the open phase waits for.
    pending: Vec<AsyncAccess>,
}

impl Sanitizer {
    /// Checks the accesses that an op has logged. `result` is its first argument.
    pub(super) fn check_logged(
        &mut self,
        cx: &mut Cx<'_>,
        info: &OpInfo,
        result: Option<Reg>,
        events: &[Event],
    ) {
        let mut current = 0;
        let mut loaded = None;
        // Consecutive lanes at one mbarrier are handled together.
        let mut batch: Option<(Region, u64, u32)> = None;
        for event in events {
            let (access, address, lane) = match *event {
                Event::Lane(lane) => {
                    current = lane;
                    continue;
                }
                Event::Touched { access, address, lane } => (access, address, lane),
                _ => continue,
            };
            let (is_span, lane) = (lane.is_none(), lane.unwrap_or(current));
            if let Some((_, _, mask)) = batch.as_mut().filter(|(_, at, _)| *at == address) {
                *mask |= 1 << lane;
                continue;
            }
            let Some(region) = self.region(cx, &access, address, lane) else { continue };
            if access.writes {
                region.mark(address, access.size, lane, !matches!(info.role, Role::Discard));
            }
            if !self.races || matches!(region.location, Location::Local | Location::Fixed) {
                continue;
            }
            let is_shared = matches!(region.location, Location::Shared { .. });
            let mut touch = |scope, is_async| {
                self.touch(cx, &region, (&access, address, lane), (info.line, scope, is_async))
            };
            let (queue, issued) = match (info.role, access.writes) {
                (Role::Copy, true) => (Queue::Copies, touch(Scope::None, true)),
                (Role::BulkStore | Role::BulkReduce, false) if is_shared => {
                    (Queue::BulkReads, touch(Scope::None, true))
                }
                (Role::Wgmma, _) => (Queue::Wgmma, touch(Scope::None, true)),
                (Role::BulkStore, true) => (Queue::BulkWrites, touch(Scope::None, true)),
                (Role::BulkReduce, true) => (Queue::BulkWrites, touch(Scope::Device, false)),
                (Role::BulkLoad | Role::AsyncStore, true) if is_span => {
                    loaded = touch(info.order.scope, true);
                    continue;
                }
                (Role::BulkLoad | Role::AsyncStore, true) => {
                    touch(Scope::Device, false);
                    // Unlike a bulk copy's, its signal releases what its thread did before.
                    if matches!(info.role, Role::AsyncStore) {
                        let edges =
                            self.ordering.outgoing(cx.warp_id(), 1 << lane, true, Scope::Cluster);
                        self.phases(cx, &region, address).open.join(&edges);
                    }
                    self.phases(cx, &region, address).pending.extend(loaded.take());
                    continue;
                }
                (Role::Mbarrier(_) | Role::CopyArrive, _) => {
                    if let Some(earlier) = batch.replace((region, address, 1 << lane)) {
                        self.mbarrier(cx, info, result, earlier);
                    }
                    continue;
                }
                (Role::MbarrierInit, _) => {
                    touch(Scope::None, false);
                    *self.phases(cx, &region, address) = Phases::default();
                    continue;
                }
                _ => (Queue::Copies, touch(Scope::None, false)),
            };
            if issued.is_some() {
                self.queue(cx, lane, queue).push_back(issued);
            }
        }
        batch.inspect(|&last| self.mbarrier(cx, info, result, last));
    }

    /// Checks one lane's access for races. If it `is_async`, gives what must later be completed.
    fn touch(
        &mut self,
        cx: &Cx<'_>,
        region: &Region,
        (access, address, lane): (&Access, u64, usize),
        (line, scope, is_async): (u32, Scope, bool),
    ) -> Option<AsyncAccess> {
        let mut current = self.stamped(cx.warp_id(), access.writes, access.size, line, scope);
        let offset = region.offset(address);
        if is_async {
            current.stamp = self.packing.at_time(current.stamp, self.packing.in_flight());
        }
        let conflicts = self.history(region).insert_span(&current, offset, lane);
        self.report_races(cx, &current, region, conflicts, &|_| address);
        let (kind, stamp) = (current.kind, current.stamp | lane as u64);
        is_async.then_some(AsyncAccess { region: *region, kind, offset, size: access.size, stamp })
    }

    fn queue(&mut self, cx: &Cx<'_>, lane: usize, queue: Queue) -> &mut AsyncQueue {
        let key = (cx.warp.index * 32 + lane as u32) << 2 | queue as u32;
        self.blocks[cx.block.slot].queues.entry(key).or_default()
    }

    /// Commits a group in each of `queues` if `commits`, and completes all but the newest
    /// `max_pending`.
    pub(super) fn groups(
        &mut self,
        cx: &Cx<'_>,
        mask: u32,
        queues: &[Queue],
        commits: bool,
        max_pending: Option<usize>,
    ) {
        let each_queue = |lane| queues.iter().map(move |&queue| (lane, queue));
        for (lane, queue) in lanes(mask).flat_map(each_queue) {
            let mut pending = std::mem::take(self.queue(cx, lane, queue));
            if commits && !pending.is_empty() {
                pending.push_back(None);
            }
            let mut ends = (0..pending.len()).rev().filter(|&at| pending[at].is_none());
            if let Some(end) = max_pending.and_then(|max_pending| ends.nth(max_pending)) {
                for issued in pending.drain(..=end).flatten() {
                    self.complete_access(&issued, cx.block.slot);
                }
            }
            *self.queue(cx, lane, queue) = pending;
        }
    }

    /// Stamps an access with the current time of the block in `slot`, which issued it.
    fn complete_access(&mut self, issued: &AsyncAccess, slot: usize) {
        let (&AsyncAccess { region, kind, offset, size, stamp }, packing) = (issued, self.packing);
        let now = self.ordering.blocks[slot].clock;
        self.history(&region).complete(packing, kind, [offset, size], stamp, now);
    }

    /// The slot of the block that has an mbarrier, and its address there.
    fn owner(cx: &Cx<'_>, region: &Region, address: u64) -> (usize, u64) {
        let slot =
            if let Location::Shared { slot, .. } = region.location { slot } else { cx.block.slot };
        (slot, address % RANK_STRIDE)
    }

    fn phases(&mut self, cx: &Cx<'_>, region: &Region, address: u64) -> &mut Phases {
        let (slot, within) = Self::owner(cx, region, address);
        self.blocks[slot].mbarriers.entry(within).or_default()
    }

    fn mbarrier(
        &mut self,
        cx: &Cx<'_>,
        info: &OpInfo,
        result: Option<Reg>,
        (region, address, mask): (Region, u64, u32),
    ) {
        let id = cx.warp_id();
        match info.role {
            Role::Mbarrier(MbarrierUse::Arrive) => {
                let edges = self.ordering.outgoing(id, mask, info.order.releases, Scope::Block);
                self.phases(cx, &region, address).open.join(&edges);
            }
            Role::CopyArrive => {
                for lane in lanes(mask) {
                    let copies =
                        std::mem::take(self.queue(cx, lane, Queue::Copies)).into_iter().flatten();
                    self.phases(cx, &region, address).pending.extend(copies);
                }
            }
            _ => {}
        }
        self.advance_phase(cx, &region, address);
        if let (Role::Mbarrier(MbarrierUse::Test), Some(result)) = (info.role, result) {
            let passed = mask & cx.predicate(result);
            let edges = self.phases(cx, &region, address).complete.clone();
            self.ordering.receive(id, passed, info.order.acquires, Scope::Block, &edges);
        }
        // It must come after the barrier's initialisation.
        let access = Access::read(crate::syntax::Space::Shared, 8);
        for lane in [mask.trailing_zeros(), 31 - mask.leading_zeros()] {
            let read = (&access, address, lane as usize);
            self.touch(cx, &region, read, (info.line, Scope::Device, false));
        }
    }

    /// Completes the open phase, if the mbarrier has moved on from it.
    fn advance_phase(&mut self, cx: &Cx<'_>, region: &Region, address: u64) {
        let (slot, within) = Self::owner(cx, region, address);
        let leader = self.ordering.leader(cx.block.slot);
        let pointer =
            cx.cluster.memories[slot - leader].wrapping_add((within - SHARED_START) as usize);
        // SAFETY: the op that has just run checked this access.
        let Ok(barrier) = Mbarrier::from_bits(unsafe { pointer.cast::<u64>().read() }) else {
            return;
        };
        let phases = self.phases(cx, region, address);
        if std::mem::replace(&mut phases.parity, barrier.phase) == barrier.phase {
            return;
        }
        let mut edges = std::mem::take(&mut phases.open);
        let pending = std::mem::take(&mut phases.pending);
        let packing = self.packing;
        let warp = |issued: &AsyncAccess| packing.thread(issued.stamp) & !31;
        for group in pending.chunk_by(|a, b| warp(a) == warp(b)) {
            let thread = warp(&group[0]);
            let issuer = leader + ((thread >> BLOCK_BITS) % self.ordering.cluster_size) as usize;
            group.iter().for_each(|issued| self.complete_access(issued, issuer));
            let mask = group.iter().fold(0, |mask, issued| mask | 1 << (issued.stamp % 32));
            let now = self.ordering.tick(issuer);
            edges.join(&VectorClock::of(self.ordering.height, thread, mask, [now, 0, 0]));
        }
        self.phases(cx, region, address).complete.join(&edges);
    }
}
