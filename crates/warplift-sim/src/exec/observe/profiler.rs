//! Counts what each instruction does: lanes, sectors, bank conflicts, atomics and checks.

use super::journal::array;
use super::op_info::{OpInfo, Role, Scope};
use super::{Event, Map};
use crate::exec::access::classify;
use crate::exec::{Action, Cx, action, infallible, lanes};
use crate::syntax::Space;

/// The unit in which global memory moves.
const SECTOR: u64 = 32;
const BANKS: usize = 32;

/// What is counted, in the order that the journal has.
#[derive(Clone, Copy)]
enum Count {
    Instructions,
    Lanes,
    Sectors,
    NeededSectors,
    SharedAccesses,
    Conflicts,
    LocalBytes,
    Atomics,
    Checks,
    Flops,
}

#[derive(Default)]
struct Counts([u64; Count::Flops as usize + 1]);

impl Counts {
    fn add(&mut self, count: Count, more: u64) {
        self.0[count as usize] += more;
    }

    fn issue(&mut self, mask: u32) {
        self.add(Count::Instructions, 1);
        self.add(Count::Lanes, mask.count_ones().into());
    }
}

#[derive(Default)]
pub(crate) struct Profiler {
    /// By line of the PTX.
    lines: Map<u32, Counts>,
    /// Operations on tensor cores, by the type of their inputs.
    tensor: Map<&'static str, u64>,
    /// The sectors that were touched, 64 to a word.
    touched: Map<u64, u64>,
    /// What this instruction accesses: ranges of global bytes, and each lane's shared address.
    global: Vec<(u64, u64)>,
    shared: Vec<(usize, u64)>,
}

pub(super) fn guard_probe(info: &OpInfo) -> Box<dyn Action> {
    let &OpInfo { line, is_primary, is_check, .. } = info;
    infallible(move |cx, _, mask| {
        if let Some(profiler) = cx.cache.profiler.as_mut().filter(|_| is_primary) {
            let counts = profiler.lines.entry(line).or_default();
            counts.issue(mask);
            counts.add(Count::Checks, is_check.into());
        }
    })
}

pub(super) fn wrap(inner: Box<dyn Action>, info: OpInfo, is_guarded: bool) -> Box<dyn Action> {
    if !info.is_primary && matches!(info.role, Role::Compute(_)) {
        return inner;
    }
    action(move |cx, args, mask| {
        let Some(mut profiler) = cx.cache.profiler.take() else { return inner.run(cx, args, mask) };
        let mut size = 0;
        if let Role::Transfer(transfer) = &info.role
            && !transfer.is_parameter
        {
            size = transfer.access.size;
            for lane in lanes(mask) {
                let address = cx.address(&transfer.access, args[args.len() - 1], lane);
                profiler.record(info.line, transfer.access.space, address, size, lane);
            }
        }
        let step = inner.run(cx, args, mask);
        let counts = profiler.lines.entry(info.line).or_default();
        let active = u64::from(mask.count_ones());
        if info.is_primary {
            counts.add(Count::Flops, info.flops * active);
            if let Some((input, operations)) = info.tensor {
                *profiler.tensor.entry(input).or_default() += operations * active;
            }
            if !is_guarded {
                counts.issue(mask);
            }
        }
        let is_atomic = match info.role {
            Role::Transfer(transfer) => transfer.access.is_atomic,
            Role::AsyncStore => info.order.scope != Scope::None,
            _ => false,
        };
        if is_atomic {
            counts.add(Count::Atomics, active);
        }
        if !matches!(info.role, Role::Compute(_)) {
            size = profiler.record_logged(cx, &info).unwrap_or(size);
            profiler.count_memory(info.line, size);
        }
        cx.cache.profiler = Some(profiler);
        step
    })
}

impl Profiler {
    fn record(&mut self, line: u32, space: Space, address: u64, size: u64, lane: usize) {
        match classify(space, address).0 {
            Space::Global => self.global.push((address, address.saturating_add(size))),
            Space::Shared => self.shared.push((lane, address)),
            Space::Local => self.lines.entry(line).or_default().add(Count::LocalBytes, size),
            _ => {}
        }
    }

    /// Takes the accesses of a copy or a matrix instruction. Gives the size of the shared ones.
    fn record_logged(&mut self, cx: &mut Cx<'_>, info: &OpInfo) -> Option<u64> {
        let (events, mut shared) = (cx.cache.events.as_mut()?, None);
        let mut current = 0;
        for event in events.drain(..) {
            if let Event::Lane(lane) = event {
                current = lane;
            }
            let Event::Touched { access, address, lane } = event else { continue };
            let is_global = classify(access.space, address).0 == Space::Global;
            match info.role {
                // Only these ask for shared memory a lane at a time, as loads and stores do.
                Role::Copy | Role::Matrix if !is_global && info.flops == 0 && access.size >= 4 => {
                    let is_next = self.shared.last().is_none_or(|&(last, _)| Some(last) < lane);
                    self.shared.extend(lane.filter(|_| is_next).map(|lane| (lane, address)));
                    shared = Some(access.size);
                }
                // The access that has a lane is that of the mbarrier.
                Role::AsyncStore if lane.is_none() => {
                    self.shared.push((current, address));
                    shared = Some(access.size);
                }
                Role::Copy | Role::Matrix | Role::BulkLoad | Role::BulkStore | Role::BulkReduce
                    if is_global =>
                {
                    self.record(info.line, access.space, address, access.size, 0);
                }
                _ => {}
            }
        }
        shared
    }

    fn count_memory(&mut self, line: u32, size: u64) {
        if self.global.is_empty() && self.shared.is_empty() {
            return;
        }
        let counts = self.lines.entry(line).or_default();
        self.global.sort_unstable();
        let (mut bytes, mut reached, mut next) = (0, 0, 0);
        for (start, end) in self.global.drain(..) {
            bytes += end.saturating_sub(start.max(reached));
            reached = reached.max(end);
            for sector in next.max(start / SECTOR)..end.div_ceil(SECTOR) {
                counts.add(Count::Sectors, 1);
                *self.touched.entry(sector / 64).or_default() |= 1 << (sector % 64);
                next = sector + 1;
            }
        }
        counts.add(Count::NeededSectors, bytes.div_ceil(SECTOR));

        // One pass serves 128 bytes: a warp's words, or half or a quarter of its wider accesses.
        let words = size.div_ceil(4).max(1) as usize;
        let mut seen = Vec::new();
        let pass = |&(lane, _): &(usize, u64)| lane * words / BANKS;
        counts.add(Count::SharedAccesses, (!self.shared.is_empty()).into());
        for group in self.shared.chunk_by(|a, b| pass(a) == pass(b)) {
            seen.clear();
            seen.extend(group.iter().map(|&(_, address)| address / 4));
            seen.sort_unstable();
            seen.dedup();
            // Wide accesses are aligned, so their first words conflict exactly when the rest do.
            let mut banks = [0; BANKS];
            seen.iter().for_each(|&word| banks[word as usize % BANKS] += 1);
            counts.add(Count::Conflicts, banks.into_iter().fold(1, u64::max) - 1);
        }
        self.shared.clear();
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (line, Counts(more)) in other.lines {
            let Counts(counts) = self.lines.entry(line).or_default();
            counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
        }
        for (input, operations) in other.tensor {
            *self.tensor.entry(input).or_default() += operations;
        }
        for (at, bits) in other.touched {
            *self.touched.entry(at).or_default() |= bits;
        }
    }

    /// The fields of the launch's record.
    pub(super) fn into_json(self, blocks: u64) -> String {
        let distinct: u64 = self.touched.values().map(|bits| u64::from(bits.count_ones())).sum();
        let lines = self.lines.iter().map(|(line, counts)| format!("[{line},{}]", array(counts.0)));
        let tensor = self.tensor.iter().map(|(input, count)| format!("[\"{input}\",{count}]"));
        format!(
            "\"blocks_run\":{blocks},\"distinct_sectors\":{distinct},\"tensor\":{},\"lines\":{}",
            array(tensor),
            array(lines)
        )
    }
}
