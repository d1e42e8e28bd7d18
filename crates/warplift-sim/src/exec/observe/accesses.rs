//! The sanitizer's checks on each access: its bounds, its undefined bits and its races.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::findings::{Finding, Race, Site, global_memory, shared_memory};
use super::history::{Conflict, History};
use super::op_info::{OpInfo, Scope, Transfer};
use super::ordering::WarpId;
use super::sanitizer::Sanitizer;
use super::stamp::{AccessKind, WarpAccess};
use super::undefined::{Cause, Origin, Taint};
use crate::exec::access::classify;
use crate::exec::{Access, Cx, Lanes, RANK_STRIDE, Reg, lanes, mask_of};
use crate::isa::{read_element, write_element};
use crate::memory;
use crate::syntax::Space;

/// Histories start at a multiple of this, so that offsets in them are aligned as addresses are.
const ALIGNMENT: u64 = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Location {
    Global {
        start: u64,
        is_heap: bool,
        is_host: bool,
        has_padding: bool,
    },
    /// An array of the block in `slot`.
    Shared {
        slot: usize,
        index: usize,
    },
    Local,
    /// Parameters and constants, which no thread writes.
    Fixed,
}

/// An allocation or array, in the addresses of some instruction.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub location: Location,
    pub start: u64,
    size: u64,
    /// The undefined bits of its first byte, or null if it has none.
    undefined: *mut u8,
    /// How far each lane's copy lies from the last.
    stride: usize,
}

impl Region {
    fn holds(&self, address: u64, size: u64) -> bool {
        self.size.checked_sub(size).is_some_and(|last| address.wrapping_sub(self.start) <= last)
    }

    /// The place of `address` in the region's history.
    pub fn offset(&self, address: u64) -> u64 {
        address.wrapping_sub(self.start & !(ALIGNMENT - 1))
    }

    fn undefined(&self, address: u64, lane: usize) -> *mut u8 {
        self.undefined.wrapping_add((address - self.start) as usize + lane * self.stride)
    }

    /// Marks bytes that the region holds as defined, or as undefined.
    pub fn mark(&self, address: u64, size: u64, lane: usize, is_defined: bool) {
        let bits = if is_defined { 0 } else { u8::MAX };
        for byte in (0..size).filter(|_| !self.undefined.is_null()) {
            // SAFETY: the shadow copy is as large as the region, and is only reached atomically.
            unsafe { AtomicU8::from_ptr(self.undefined(address + byte, lane)) }
                .store(bits, Relaxed);
        }
    }
}

/// A load, store or atomic that has just run.
struct Executed<'a> {
    info: &'a OpInfo,
    transfer: &'a Transfer,
    args: &'a [Reg],
    addresses: &'a Lanes<u64>,
}

impl Sanitizer {
    /// The region that holds an access. One outside every shared array is reported.
    pub(super) fn region(
        &mut self,
        cx: &mut Cx<'_>,
        access: &Access,
        address: u64,
        lane: usize,
    ) -> Option<Region> {
        let (space, base) = classify(access.space, address);
        let (location, start, size, undefined, stride) = match space {
            Space::Shared => return self.shared_region(cx, access, address, base, lane),
            Space::Global => {
                let found = cx.allocation(address)?;
                let memory::Extent { start, size, ref origin } = found.extent;
                let is_heap = *origin == memory::Origin::Heap;
                let is_host = *origin == memory::Origin::Host;
                let has_padding = found.has_padding.load(std::sync::atomic::Ordering::Relaxed);
                let location = Location::Global { start, is_heap, is_host, has_padding };
                (location, start, access.limit(size), found.undefined, 0)
            }
            Space::Local => {
                let stack = &mut cx.warp.stack;
                (
                    Location::Local,
                    base,
                    stack.stride as u64,
                    stack.undefined(0).as_mut_ptr(),
                    stack.stride,
                )
            }
            _ => (Location::Fixed, 0, u64::MAX, std::ptr::null_mut(), 0),
        };
        let region = Region { location, start, size, undefined, stride };
        region.holds(address, access.size).then_some(region)
    }

    fn shared_region(
        &mut self,
        cx: &Cx<'_>,
        access: &Access,
        address: u64,
        base: u64,
        lane: usize,
    ) -> Option<Region> {
        let (nth, within) = ((address - base) / RANK_STRIDE, (address - base) % RANK_STRIDE);
        let rank = nth.checked_sub(1).unwrap_or(cx.block.rank.into());
        (rank < self.ordering.cluster_size).then_some(())?;
        let slot = self.ordering.leader(cx.block.slot) + rank as usize;
        let distance = |&(start, size): &(u64, u64)| {
            start.saturating_sub(within).max((within + 1).saturating_sub(start + size))
        };
        let (index, &(start, size)) =
            self.arrays.iter().enumerate().min_by_key(|(_, array)| distance(array))?;
        let block = &mut self.blocks[slot];
        let region = Region {
            location: Location::Shared { slot, index },
            start: address - within + start,
            size: access.limit(size),
            undefined: block.undefined.as_mut_ptr().cast::<u8>().wrapping_add(start as usize),
            stride: 0,
        };
        let (kind, problem) = match region.holds(address, access.size) {
            true if !block.has_exited => return Some(region),
            true => ("use-after-free", "in the shared memory of a block that has exited"),
            false => ("out-of-bounds", "out of bounds in shared memory"),
        };
        self.findings.add((kind, cx.line(), 0), &mut || Finding {
            message: format!("{} {} bytes {problem}", access.verb(), access.size),
            sites: vec![Site::here("here", cx, lane)],
            memory: Some(shared_memory(cx.launch, index, within.wrapping_sub(start))),
        });
        None
    }

    /// Names the memory of an access that is about to end the launch.
    pub(super) fn note_fault(
        &mut self,
        cx: &mut Cx<'_>,
        access: &Access,
        address: u64,
        lane: usize,
    ) {
        self.faulty_memory =
            match (classify(access.space, address).0, self.region(cx, access, address, lane)) {
                (_, Some(Region { location: Location::Shared { index, .. }, start, .. })) => {
                    Some(shared_memory(cx.launch, index, address - start))
                }
                (Space::Global, _) => cx
                    .memory()
                    .nearest(address)
                    .map(|near| global_memory(cx.launch, &near, address)),
                _ => None,
            };
    }

    /// Checks a load, store or atomic that has run, at the addresses that it had.
    pub(super) fn transfer(
        &mut self,
        cx: &mut Cx<'_>,
        (info, transfer): (&OpInfo, &Transfer),
        args: &[Reg],
        addresses: &Lanes<u64>,
        mask: u32,
    ) {
        let op = Executed { info, transfer, args, addresses };
        let mut access = transfer.access;
        let count = (access.size / transfer.width) as usize;
        if !access.writes || access.is_atomic {
            args[..count].iter().for_each(|&reg| cx.taints().set(reg, mask, None));
        }
        let mut used = if access.writes { (1 << count) - 1 } else { transfer.used };
        while used != 0 {
            let first = used.trailing_zeros();
            let length = (used >> first).trailing_ones();
            used &= u32::MAX << (first + length);
            let (skipped, mut left) = (u64::from(first) * transfer.width, mask);
            access.size = u64::from(length) * transfer.width;
            let shifted = (skipped != 0).then(|| addresses.map(|at| at.wrapping_add(skipped)));
            let op = Executed { addresses: shifted.as_ref().unwrap_or(addresses), ..op };
            while let Some(lane) = lanes(left).next() {
                let Some(region) = self.region(cx, &access, op.addresses[lane], lane) else {
                    left &= left - 1;
                    continue;
                };
                let held = |lane: usize| u32::from(region.holds(op.addresses[lane], access.size));
                let group = (0..32).fold(0, |group, lane| group | held(lane) << lane) & left;
                left &= !group;
                for index in (0..length as usize).filter(|_| !region.undefined.is_null()) {
                    self.move_undefined(cx, &op, &region, [first as usize, index], group);
                }
                if self.races && !matches!(region.location, Location::Local | Location::Fixed) {
                    self.order(cx, &op, &region, access.size, group);
                }
            }
        }
    }

    /// Moves the undefined bits of register `first + index`, which lies `index` past the addresses.
    fn move_undefined(
        &mut self,
        cx: &mut Cx<'_>,
        op: &Executed<'_>,
        region: &Region,
        [first, index]: [usize; 2],
        mask: u32,
    ) {
        let &Transfer { access, width, is_piece, .. } = op.transfer;
        let reg = op.args[first + index];
        let at = |lane: usize| region.undefined(op.addresses[lane] + index as u64 * width, lane);
        // SAFETY: the shadow copy is as large and as aligned as the region, which holds the access.
        let read = |lane| unsafe { read_element(at(lane), width as u32) };
        // SAFETY: as above.
        let write = |lane, bits| unsafe { write_element(at(lane), width as u32, bits) };
        let whole = u64::MAX >> (64 - 8 * width);
        let is_value =
            matches!(region.location, Location::Local | Location::Global { is_heap: true, .. });
        let is_output = matches!(region.location, Location::Global { is_heap: false, .. });
        let cause = if is_value { Cause::Value } else { Cause::Memory };
        let origin = Origin { line: op.info.line, cause, is_computed: false };
        if access.writes && !access.is_atomic {
            let Some(taint) = cx.frame().taints.get(reg, mask) else {
                return lanes(mask).for_each(|lane| write(lane, 0));
            };
            // The optimiser may compute a payload that its variant lacks. Padding is only ever copied.
            let is_unused = taint.origin.cause == Cause::Value
                || taint.origin.cause == Cause::Memory && is_piece && !taint.origin.is_computed;
            if is_unused && matches!(region.location, Location::Global { has_padding: true, .. }) {
                return lanes(mask).for_each(|lane| write(lane, 0));
            }
            lanes(mask).for_each(|lane| write(lane, taint.bits[lane]));
            let lane = match taint.origin {
                Origin { is_computed: true, .. } => taint.lane(mask, whole),
                Origin { cause: Cause::Value, .. } if is_piece => None,
                _ => lanes(mask).find(|&lane| taint.bits[lane] & whole == whole),
            };
            if let Some(lane) = lane.filter(|_| is_output) {
                self.findings.undefined(cx, lane, taint.origin, "an output");
            }
        } else if lanes(mask).fold(0, |any, lane| any | read(lane)) != 0 {
            let mut taint = Taint { bits: [0; 32], origin };
            lanes(mask).for_each(|lane| taint.bits[lane] = read(lane));
            if access.is_atomic {
                // The undefined part of a word may only be the neighbours of an atomic byte.
                taint.bits = taint.bits.map(|bits| if bits == whole { bits } else { 0 });
                match taint.lane(mask, whole) {
                    _ if op.info.name == "exch" => lanes(mask).for_each(|lane| write(lane, 0)),
                    Some(lane) if is_output => {
                        self.findings.undefined(cx, lane, origin, "an atomic's result")
                    }
                    _ => {}
                }
            }
            cx.taints().set(reg, mask, Some(&taint));
        }
    }

    /// Looks for races, and synchronises if the access is atomic.
    fn order(&mut self, cx: &Cx<'_>, op: &Executed<'_>, region: &Region, size: u64, mask: u32) {
        let &Transfer { access, used, is_speculative, .. } = op.transfer;
        let order = op.info.order;
        let id = cx.warp_id();
        let may_synchronise =
            order.scope != Scope::None && self.ordering.may_synchronise(id, mask, order);
        let places = |sanitizer: &mut Self, writes: bool| {
            let mut left = if may_synchronise { mask } else { 0 };
            while let Some(address) = lanes(left).next().map(|lane| op.addresses[lane]) {
                let group = mask_of(lanes(left).filter(|&lane| op.addresses[lane] == address));
                let place = sanitizer.place(region, address);
                match writes {
                    true => sanitizer.ordering.write(id, group, order, place),
                    false => sanitizer.ordering.read(id, group, order, place),
                }
                left &= !group;
            }
        };
        // A reduction is no read, so it acquires nothing.
        if !access.writes || matches!(op.info.name, "atom" | "cas" | "exch") {
            places(self, false);
        }
        let mut is_checked = true;
        if let Location::Global { start, is_host: true, .. } = region.location {
            // A kernel that polls host memory may be ordered by the host, which can't be seen.
            if order.is_system && !access.writes {
                self.polled_host.insert(start);
            }
            is_checked = !self.polled_host.contains(&start);
        }
        if is_checked {
            let mut current = self.stamped(id, access.writes, size, op.info.line, order.scope);
            current.observes = access.is_atomic && used != 0;
            if is_speculative {
                current.stamp |= self.packing.stamp(0, 0, true, Scope::None, 0);
            }
            let offsets = op.addresses.map(|address| region.offset(address));
            let conflicts = self.history(region).insert(&current, &offsets, mask);
            self.report_races(cx, &current, region, conflicts, &|lane| op.addresses[lane]);
        }
        if access.writes {
            places(self, true);
        }
    }

    /// A number for the byte at `address` that no other byte of the launch has.
    pub(super) fn place(&self, region: &Region, address: u64) -> u64 {
        match region.location {
            Location::Shared { slot, .. } => {
                1 << 63 | (self.ordering.blocks[slot].number * RANK_STRIDE + address % RANK_STRIDE)
            }
            _ => address,
        }
    }

    pub(super) fn stamped(
        &self,
        id: WarpId,
        writes: bool,
        size: u64,
        line: u32,
        scope: Scope,
    ) -> WarpAccess {
        let (block, packing) = (&self.ordering.blocks[id.slot], self.packing);
        let stamp = packing.stamp(block.clock, line, false, scope, self.ordering.thread(id));
        let kind = AccessKind::new(writes, scope != Scope::None);
        let block_floor = block.floor.max(1);
        let warp_floor = block.warps[id.warp].floor.max(block_floor);
        WarpAccess { packing, kind, stamp, size, warp_floor, block_floor, observes: false }
    }

    pub(super) fn history(&mut self, region: &Region) -> &mut History {
        let is_block_local =
            matches!(region.location, Location::Shared { .. }) && self.ordering.cluster_size == 1;
        let bytes = region.start % ALIGNMENT + region.size.next_multiple_of(4);
        let new = || History::new(bytes, is_block_local);
        match region.location {
            Location::Shared { slot, index } => {
                self.blocks[slot].histories[index].get_or_insert_with(new)
            }
            _ => self.histories.entry((region.start, region.size.div_ceil(4))).or_insert_with(new),
        }
    }

    /// Reports the conflicts of `current` that nothing orders.
    pub(super) fn report_races(
        &mut self,
        cx: &Cx<'_>,
        current: &WarpAccess,
        region: &Region,
        conflicts: Vec<Conflict>,
        address: &dyn Fn(usize) -> u64,
    ) {
        let (id, packing, ordering) = (cx.warp_id(), self.packing, &self.ordering);
        let warp = &ordering.blocks[id.slot].warps[id.warp];
        let mut cleared = None;
        for conflict in conflicts {
            let (thread, time) = (packing.thread(conflict.stamp), packing.time(conflict.stamp));
            let known = warp.known(conflict.lane);
            if cleared == Some((conflict.stamp, known))
                || known.is_some_and(|known| known.covers(ordering.height, thread, time))
            {
                cleared = Some((conflict.stamp, known));
                continue;
            }
            let stamps = [current.stamp | conflict.lane as u64, conflict.stamp];
            let kinds = [current.kind, conflict.kind];
            let address = address(conflict.lane);
            self.findings.race(cx, &Race { packing, stamps, kinds, region, address });
        }
    }
}
