//! What the sanitizer found in one launch, merged by kind and place.

use std::collections::BTreeMap;

use super::accesses::{Location, Region};
use super::happens_before::{BLOCK_BITS, WARP_BITS};
use super::journal::{array, quoted};
use super::op_info::Scope;
use super::stamp::{AccessKind, Packing};
use super::undefined::{Cause, Origin};
use super::{Launch, Map};
use crate::exec::Cx;
use crate::memory::{self, Extent};
use crate::{Error, ErrorKind, Place};

/// An instruction that is involved in a finding.
pub(super) struct Site {
    label: String,
    /// Its line of the PTX, and then those of the calls that led there, where they are known.
    lines: Vec<u32>,
    /// The block and the thread.
    thread: Option<[[u32; 3]; 2]>,
}

impl Site {
    fn at(label: impl Into<String>, place: &Place) -> Self {
        Self {
            label: label.into(),
            lines: place.lines(),
            thread: Some([place.block, place.thread]),
        }
    }

    /// The running instruction.
    pub fn here(label: impl Into<String>, cx: &Cx<'_>, lane: usize) -> Self {
        Self::at(label, &cx.launch.place(cx.block, cx.warp, lane, cx.frame, cx.pc))
    }

    fn json(&self) -> String {
        let thread = self.thread.map(|[b, t]| format!(",\"block\":{b:?},\"thread\":{t:?}"));
        let (label, lines) = (quoted(&self.label), &self.lines);
        format!("{{\"label\":{label},\"lines\":{lines:?}{}}}", thread.unwrap_or_default())
    }
}

pub(super) struct Finding {
    pub message: String,
    pub sites: Vec<Site>,
    /// The memory that it concerns, as JSON.
    pub memory: Option<String>,
}

/// A finding's kind, its line, and the line of its other site or 0.
type Key = (&'static str, u32, u32);

/// A race that counts only if its speculative load is used: its finding, stamps and kinds.
type PendingRace = (Key, [u64; 2], [AccessKind; 2]);

/// Two accesses that nothing orders.
pub(super) struct Race<'a> {
    pub packing: Packing,
    /// The running one, and the earlier one.
    pub stamps: [u64; 2],
    pub kinds: [AccessKind; 2],
    pub region: &'a Region,
    pub address: u64,
}

#[derive(Default)]
pub(super) struct Findings {
    /// Each with how often it was seen, which is 0 for a race whose read may be unused.
    found: BTreeMap<Key, (Option<Finding>, u64)>,
    /// Races with speculative loads, by the load's thread and line, and the other access's line.
    pending_races: Map<(u64, u32, u32), PendingRace>,
    /// The lanes that have used a speculative load, by their warp's first thread and its line.
    pub used_loads: Map<(u64, u32), u32>,
}

/// Describes `size` bytes, and an offset from their start.
fn memory(what: &str, name: &str, size: u64, offset: u64) -> String {
    format!("{{\"what\":\"{what}\",{name}\"size\":{size},\"offset\":{}}}", offset as i64)
}

pub(super) fn shared_memory(launch: &Launch, index: usize, offset: u64) -> String {
    let array = &launch.shared_arrays()[index];
    let name = array.name.map(|name| format!("\"symbol\":{},", quoted(name)));
    let what = if name.is_some() { "shared array" } else { "dynamic shared memory" };
    memory(what, &name.unwrap_or_default(), array.size, offset)
}

pub(super) fn global_memory(launch: &Launch, extent: &Extent, address: u64) -> String {
    let points_in = |parameter: &crate::Parameter| {
        let words = (parameter.offset..parameter.offset + parameter.size).step_by(8);
        let mut words = words.filter(|_| parameter.align >= 8).map(|at| launch.parameter_word(at));
        words.any(|word| extent.holds(word, 0))
    };
    let code = launch.kernel.program.code(launch.kernel.function);
    let parameter = code.ok().and_then(|code| code.parameters.iter().position(points_in));
    let mut name = parameter.map(|index| format!("\"parameter\":{index},")).unwrap_or_default();
    let what = match &extent.origin {
        memory::Origin::Buffer => "buffer",
        memory::Origin::Heap => "heap block",
        memory::Origin::Mapping | memory::Origin::Multicast => "mapping",
        memory::Origin::Constants => "constant bank",
        memory::Origin::Host => "host buffer",
        memory::Origin::Variable(symbol) => {
            name = format!("\"symbol\":{},", quoted(symbol));
            "static"
        }
    };
    memory(what, &name, extent.size, address.wrapping_sub(extent.start))
}

impl Findings {
    pub fn add(&mut self, key: Key, describe: &mut dyn FnMut() -> Finding) {
        let (finding, count) = self.found.entry(key).or_default();
        if *count == 0 {
            *finding = Some(describe());
        }
        *count += 1;
    }

    /// Reports that undefined bits in `lane` decide something.
    pub fn undefined(&mut self, cx: &Cx<'_>, lane: usize, origin: Origin, what: &str) {
        let (kind, value, label) = match origin.cause {
            Cause::Shuffle => {
                ("warp-mask", "a value from a lane that took no part in a shuffle", "shuffled here")
            }
            _ => ("uninitialised", "uninitialised memory", "read here"),
        };
        self.add((kind, cx.line(), origin.line), &mut || {
            let used = Site::here("used here", cx, lane);
            // Registers belong to a frame, so the two have the same callers.
            let lines = [&[origin.line], &used.lines[1..]].concat();
            Finding {
                message: format!("{value} decides {what}"),
                sites: vec![used, Site { label: label.into(), lines, thread: None }],
                memory: None,
            }
        });
    }

    pub fn race(&mut self, cx: &Cx<'_>, race: &Race<'_>) {
        let Race { packing, stamps, kinds, region, address } = *race;
        let lines = stamps.map(|stamp| packing.line(stamp));
        let key = ("race", lines[0], lines[1]);
        let mut describe = || {
            let mut finding = describe(cx.launch, packing, stamps, kinds);
            finding.sites[0].lines = Site::here("", cx, stamps[0] as usize % 32).lines;
            finding.memory = match region.location {
                Location::Shared { index, .. } => {
                    Some(shared_memory(cx.launch, index, address - region.start))
                }
                _ => cx
                    .memory()
                    .find_visible(address)
                    .map(|found| global_memory(cx.launch, &found.extent, address)),
            };
            finding
        };
        let speculated = (0..2).find(|&side| packing.is_speculative(stamps[side]));
        match speculated.map(|side| (packing.thread(stamps[side]), lines[side], lines[1 - side])) {
            Some(load) if !self.is_used(load) => {
                self.found.entry(key).or_default().0.get_or_insert_with(describe);
                self.pending_races.entry(load).or_insert((key, stamps, kinds));
            }
            _ => self.add(key, &mut describe),
        }
    }

    fn is_used(&self, (thread, line, _): (u64, u32, u32)) -> bool {
        let lanes = self.used_loads.get(&(thread & !31, line));
        lanes.is_some_and(|lanes| lanes >> (thread % 32) & 1 != 0)
    }

    /// Adds the fault that ended the launch, unless its access has been reported.
    pub fn fault(&mut self, error: &Error, memory: Option<String>) {
        let kind = match error.kind() {
            ErrorKind::IllegalAddress if error.message().contains("freed") => "use-after-free",
            ErrorKind::IllegalAddress => "out-of-bounds",
            ErrorKind::MisalignedAddress => "misaligned",
            ErrorKind::InvalidCall => "invalid-call",
            ErrorKind::StackOverflow => "stack-overflow",
            ErrorKind::BarrierMisuse => "barrier",
            ErrorKind::InvalidWarpMask => "warp-mask",
            ErrorKind::MatrixMisuse => "matrix",
            ErrorKind::Deadlock => "deadlock",
            // A panic is the program's own way to fail.
            ErrorKind::Trap | ErrorKind::AssertionFailed => return,
            _ => "unchecked",
        };
        let Some(place) = error.place() else { return };
        let related = error.related();
        let mut sites: Vec<_> = related.iter().map(|(label, at)| Site::at(label, at)).collect();
        match related.iter().position(|(_, at)| at == place) {
            Some(own) => sites[..=own].rotate_right(1),
            None => sites.insert(0, Site::at("here", place)),
        }
        let mut finding = Some(Finding { message: error.headline().into(), sites, memory });
        let entry = self.found.entry((kind, place.line, 0)).or_insert((finding.take(), 0));
        entry.1 = entry.1.max(1);
    }

    /// The findings as JSON, with the races whose loads turned out to be used.
    pub fn into_json(mut self, launch: &Launch, packing: Packing) -> String {
        let mut used: Vec<_> =
            self.pending_races.iter().filter(|race| self.is_used(*race.0)).collect();
        used.sort_unstable_by_key(|&(load, _)| load);
        for (key, stamps, kinds) in used.into_iter().map(|(_, &race)| race).collect::<Vec<_>>() {
            if let Some((Some(finding), count)) = self.found.get_mut(&key) {
                if *count == 0 {
                    let Finding { message, sites, .. } = describe(launch, packing, stamps, kinds);
                    for (to, from) in finding.sites.iter_mut().zip(sites) {
                        to.thread = from.thread;
                    }
                    finding.message = message;
                }
                *count += 1;
            }
        }
        array(self.found.into_iter().filter_map(|((kind, ..), (finding, count))| {
            let Finding { message, sites, memory } = finding.filter(|_| count > 0)?;
            Some(format!(
                "{{\"kind\":\"{kind}\",\"message\":{},\"count\":{count},\"sites\":{},\"memory\":{}}}",
                quoted(&message),
                array(sites.iter().map(Site::json)),
                memory.as_deref().unwrap_or("null")
            ))
        }))
    }
}

fn describe(
    launch: &Launch,
    packing: Packing,
    stamps: [u64; 2],
    kinds: [AccessKind; 2],
) -> Finding {
    let site = |side: usize, when: &str| {
        let (stamp, kind) = (stamps[side], kinds[side]);
        let verb = if kind.writes() { "write" } else { "read" };
        let label = match packing.scope(stamp) {
            _ if packing.is_in_flight(stamp) => {
                format!("{when}{verb} of an asynchronous operation that has not been waited for")
            }
            Scope::None => format!("{when}{verb}"),
            Scope::Block => format!("{when}atomic {verb}, scoped to its block"),
            Scope::Cluster => format!("{when}atomic {verb}, scoped to its cluster"),
            Scope::Device => format!("{when}atomic {verb}"),
        };
        let thread = packing.thread(stamp);
        let thread = launch.position(thread >> BLOCK_BITS, thread % (1 << BLOCK_BITS));
        Site { label, lines: vec![packing.line(stamp)], thread: Some(thread) }
    };
    let between = match packing.thread(stamps[0] ^ stamps[1]) {
        0 => "a thread and its own asynchronous operation",
        apart if apart >> WARP_BITS == 0 => "lanes of one warp",
        apart if apart >> BLOCK_BITS == 0 => "warps of one block",
        _ => "blocks",
    };
    let sites = vec![site(0, ""), site(1, "earlier ")];
    Finding { message: format!("data race between {between}"), sites, memory: None }
}
