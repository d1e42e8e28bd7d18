//! The sanitizer's state for one launch, and what it does around each op.

use super::asynchronous::{AsyncQueue, Phases};
use super::findings::Findings;
use super::history::History;
use super::op_info::{OpInfo, Role};
use super::ordering::{Ordering, WarpId};
use super::stamp::Packing;
use super::undefined::{self, Cause, Origin, Taint, exchanged};
use super::{Launch, Map};
use crate::Error;
use crate::error::bail;
use crate::exec::block::BlockState;
use crate::exec::{
    Access, Action, Class, Collective, Cx, Exchange, Reg, SHARED_START, Slot, Step, action,
    infallible, lanes,
};

/// What an op did that its registers don't show.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// An access that was checked by itself. A span has no lane, and belongs to the last `Lane`.
    Touched {
        access: Access,
        address: u64,
        lane: Option<usize>,
    },
    Lane(usize),
    /// These lanes completed a warp operation.
    CollectiveDone(Collective, u32),
    /// The running warp came to a barrier, which is the whole block's unless it has a count.
    Arrived {
        barrier: usize,
        has_count: bool,
    },
    Released {
        barrier: usize,
        has_count: bool,
        waiting: u32,
    },
    ClusterPhase,
}

/// What is kept for a resident block.
#[derive(Default)]
pub(super) struct Resident {
    /// The undefined bits of its shared memory, by address.
    pub undefined: Vec<Slot>,
    /// One for each shared array.
    pub histories: Vec<Option<History>>,
    pub has_exited: bool,
    pub queues: Map<u32, AsyncQueue>,
    pub mbarriers: Map<u64, Phases>,
    /// For each warp, the undefined bits of a warp operation's operands, and of its results.
    exchanges: Vec<[undefined::Taints; 2]>,
}

pub(crate) struct Sanitizer {
    /// Whether to look for races.
    pub(super) races: bool,
    pub(super) packing: Packing,
    pub(super) ordering: Ordering,
    /// The address and size of each shared array.
    pub(super) arrays: Vec<(u64, u64)>,
    /// By slot.
    pub(super) blocks: Vec<Resident>,
    /// By each allocation's start and words.
    pub(super) histories: Map<(u64, u64), History>,
    /// Host memory that a kernel polls. The host may order its accesses, so it is not checked.
    pub(super) polled_host: rustc_hash::FxHashSet<u64>,
    pub(super) findings: Findings,
    /// The memory of the access that ended the launch.
    pub(super) faulty_memory: Option<String>,
}

impl Cx<'_> {
    pub(super) fn warp_id(&self) -> WarpId {
        WarpId { slot: self.block.slot, warp: self.warp.index as usize }
    }

    /// The running op's line of the PTX.
    pub(super) fn line(&self) -> u32 {
        let code = self.launch.kernel.program.code(self.frame().function);
        code.map_or(0, |code| code.ops[self.pc as usize].line)
    }
}

pub(super) fn guard_probe() -> Box<dyn Action> {
    infallible(|cx, args, mask| {
        let taint = cx.frame().taints.get(args[0], mask);
        if let Some((lane, origin)) =
            taint.and_then(|taint| Some((taint.lane(mask, 1)?, taint.origin)))
            && let Some(mut sanitizer) = cx.cache.sanitizer.take()
        {
            sanitizer.findings.undefined(cx, lane, origin, "a branch");
            cx.cache.sanitizer = Some(sanitizer);
        }
    })
}

pub(super) fn wrap(inner: Box<dyn Action>, info: OpInfo) -> Box<dyn Action> {
    action(move |cx, args, mask| {
        if !info.speculative_uses.is_empty() {
            record_uses(cx, &info, args, mask);
        }
        if let Role::Compute(propagation) = info.role {
            return undefined::compute(cx, (&*inner, &info, propagation), args, mask);
        }
        let Some(mut sanitizer) = cx.cache.sanitizer.take() else {
            return inner.run(cx, args, mask);
        };
        let step = sanitizer.run(cx, (&*inner, &info), args, mask);
        cx.cache.sanitizer = Some(sanitizer);
        step
    })
}

/// Records the lanes in which an op uses the values of speculative loads.
fn record_uses(cx: &mut Cx<'_>, info: &OpInfo, args: &[Reg], mask: u32) {
    for usage in &info.speculative_uses {
        let chosen = |(arg, value): (usize, bool)| {
            cx.predicate(args[arg]) ^ u32::from(!value).wrapping_neg()
        };
        let lanes = mask & usage.condition.map_or(u32::MAX, chosen);
        let id = cx.warp_id();
        if let Some(sanitizer) = cx.cache.sanitizer.as_mut().filter(|tool| tool.races) {
            let key = (sanitizer.ordering.thread(id), usage.line);
            *sanitizer.findings.used_loads.entry(key).or_default() |= lanes;
        }
    }
}

impl Sanitizer {
    pub(super) fn new(launch: &Launch, races: bool) -> Box<Self> {
        let cluster_size = launch.cluster_size().into();
        let ordering = Ordering::new(crate::shape::volume(launch.grid), cluster_size);
        Box::new(Self {
            races,
            packing: Packing::new(ordering.height, launch.kernel.program.lines(), cluster_size),
            ordering,
            arrays: launch.shared_arrays().iter().map(|array| (array.start, array.size)).collect(),
            blocks: Vec::new(),
            histories: Map::default(),
            polled_host: Default::default(),
            findings: Findings::default(),
            faulty_memory: None,
        })
    }

    pub(in crate::exec) fn start(&mut self, launch: &Launch, block: &BlockState) {
        self.ordering.start(block.slot, block.number, launch.warps);
        self.blocks.resize_with(self.blocks.len().max(block.slot + 1), Resident::default);
        let resident = &mut self.blocks[block.slot];
        let mut undefined = std::mem::take(&mut resident.undefined);
        undefined.clear();
        undefined.resize(SHARED_START as usize / Slot::SIZE + block.shared.len(), Slot([!0; 32]));
        let histories = self.arrays.iter().map(|_| None).collect();
        let exchanges = (0..launch.warps).map(|_| Default::default()).collect();
        *resident = Resident { undefined, histories, exchanges, ..Resident::default() };
    }

    /// Runs an op that is not pure.
    fn run(
        &mut self,
        cx: &mut Cx<'_>,
        (inner, info): (&dyn Action, &OpInfo),
        args: &[Reg],
        mask: u32,
    ) -> Step {
        let id = cx.warp_id();
        if self.races && self.ordering.blocks[id.slot].clock + 64 >= self.packing.in_flight() {
            bail!(
                Unsupported,
                "the grid is too large, or synchronises too often, to check for races"
            );
        }
        for (lane, origin, what) in undefined::undefined_uses(&cx.frame().taints, info, args, mask)
        {
            self.findings.undefined(cx, lane, origin, what);
        }
        cx.cache.events.iter_mut().for_each(Vec::clear);
        if let Role::Transfer(transfer) = &info.role {
            let access = &transfer.access;
            let reg = args[args.len() - 1];
            let mut addresses = [0; 32];
            cx.read(reg, &mut addresses);
            let width = if reg.class() == Class::Long { u64::MAX } else { u32::MAX.into() };
            addresses.iter_mut().for_each(|at| *at = at.wrapping_add(access.offset) & width);
            let step = inner.run(cx, args, mask);
            match step.as_ref().map_err(Error::lane) {
                Ok(_) => self.transfer(cx, (info, transfer), args, &addresses, mask),
                Err(Some(lane)) => self.note_fault(cx, access, addresses[lane], lane),
                Err(None) => {}
            }
            return step;
        }
        match info.role {
            Role::ClusterArrive if self.races => {
                self.ordering.arrive_at_cluster(id, mask, info.order)
            }
            Role::WarpInput => {
                let taint = cx.frame().taints.get(args[1], mask);
                self.blocks[id.slot].exchanges[id.warp][0].set(exchanged(), mask, taint);
            }
            _ => {}
        }
        let flow = inner.run(cx, args, mask)?;
        let result = match info.role {
            Role::WarpOutput => self.blocks[id.slot].exchanges[id.warp][1].get(exchanged(), mask),
            _ => None,
        };
        cx.taints().set_results(&args[..info.written], mask, result);
        let events = cx.cache.events.take().unwrap_or_default();
        self.synchronise(cx, info, args, mask, &events);
        cx.cache.events = Some(events);
        self.blocks[id.slot].has_exited = cx.block.barriers.live_warps == 0;
        Ok(flow)
    }

    /// Updates happens-before for an op that has run.
    fn synchronise(
        &mut self,
        cx: &mut Cx<'_>,
        info: &OpInfo,
        args: &[Reg],
        mask: u32,
        events: &[Event],
    ) {
        let (id, live) = (cx.warp_id(), cx.warp.live);
        // First, since a wait for `wgmma` also synchronises with the other warps of its group.
        if let (Role::Groups(queues, commits, max_pending), true) = (info.role, info.is_primary) {
            self.groups(cx, mask, queues, commits, max_pending);
        }
        for &event in events {
            match event {
                Event::CollectiveDone(collective, group) if collective.name != "bar.warp.sync" => {
                    self.exchange(cx, collective, group, info.line);
                }
                _ if !self.races => {}
                Event::CollectiveDone(_, group) => self.ordering.sync_warp(id, group, live),
                Event::Arrived { barrier, has_count } => {
                    self.ordering.arrive(id, barrier as u32, has_count)
                }
                Event::Released { barrier, has_count, waiting } => {
                    self.ordering.release(id.slot, barrier as u32, has_count, waiting);
                }
                Event::ClusterPhase => self.ordering.complete_cluster_phase(id.slot),
                Event::Touched { .. } | Event::Lane(_) => {}
            }
        }
        match info.role {
            Role::Fence if self.races => self.ordering.fence(id, mask, info.order),
            Role::ClusterWait if self.races => {
                self.ordering.wait_for_cluster(id, mask, cx.warp.blocked)
            }
            // The warp accesses memory collectively, and which lane touches which element is
            // unspecified.
            Role::Matrix | Role::Wgmma if matches!(events.first(), Some(Event::Touched { .. })) => {
                self.ordering.sync_warp(id, live, live);
                self.check_logged(cx, info, None, events);
                self.ordering.sync_warp(id, live, live);
            }
            Role::MbarrierInit
            | Role::Mbarrier(_)
            | Role::Copy
            | Role::CopyArrive
            | Role::AsyncStore
            | Role::Discard
            | Role::BulkLoad
            | Role::BulkStore
            | Role::BulkReduce => self.check_logged(cx, info, args.first().copied(), events),
            _ => {}
        }
    }

    /// Passes undefined bits between the lanes of a warp operation.
    fn exchange(&mut self, cx: &mut Cx<'_>, collective: Collective, group: u32, line: u32) {
        let [operands, results] = &mut self.blocks[cx.block.slot].exchanges[cx.warp.index as usize];
        let given = operands.get(exchanged(), group);
        let is_shuffle = collective.name == "shfl.sync";
        if given.is_none() && (!is_shuffle || group == u32::MAX) {
            return results.set(exchanged(), group, None);
        }
        let absent = Origin { line, cause: Cause::Shuffle, is_computed: false };
        let mut taint =
            Taint { bits: [u64::MAX; 32], origin: given.map_or(absent, |given| given.origin) };
        if is_shuffle {
            // Shuffling the lanes' own numbers shows where each value came from.
            let mut trial = Exchange {
                operands: cx.warp.rendezvous.exchange().operands,
                ..Exchange::default()
            };
            trial.operands[0] = std::array::from_fn(|lane| lane as u64);
            (collective.complete)(&mut trial, group);
            for lane in lanes(group).filter(|&lane| trial.values[lane] < 32) {
                taint.bits[lane] = given.map_or(0, |given| given.bits[trial.values[lane] as usize]);
            }
        }
        results.set(exchanged(), group, Some(&taint));
    }

    /// The fields of the launch's record.
    pub(super) fn into_json(mut self, launch: &Launch, failure: Option<&Error>) -> String {
        failure.inspect(|error| self.findings.fault(error, self.faulty_memory.take()));
        format!("\"findings\":{}", self.findings.into_json(launch, self.packing))
    }
}
