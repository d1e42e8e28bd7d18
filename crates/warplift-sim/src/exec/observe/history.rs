//! The latest accesses to each word of one allocation or shared array.
//!
//! An access is one 64-bit stamp. A word keeps its last plain write, and two of each other kind, so
//! memory is linear in the bytes touched, whatever the number of threads. Keeping two can lose a
//! race with a third reader, and never invents one.

use super::knowledge::{BLOCK_BITS, WARP_BITS};
use super::note::Scope;
use crate::exec::{Lanes, lanes};

/// Bytes whose stamps are allocated together.
const CHUNK: u64 = 1 << 13;
/// The most bytes that one stamp stands for, as a power of two.
const WIDEST: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Deed {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Deed {
    const ALL: [Self; 4] = [Self::Read, Self::Write, Self::AtomicRead, Self::AtomicWrite];

    pub fn new(writes: bool, is_atomic: bool) -> Self {
        Self::ALL[usize::from(writes) + 2 * usize::from(is_atomic)]
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }
}

/// How a launch packs a stamp. From the top: time, PTX line, doubt, scope and thread.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    thread_bits: u32,
    time_shift: u32,
    cluster_size: u64,
}

impl Packing {
    pub fn new(thread_bits: u32, lines: usize, cluster_size: u64) -> Self {
        let time_shift = thread_bits + 3 + usize::BITS - lines.leading_zeros();
        Self { thread_bits, time_shift: time_shift.min(63), cluster_size }
    }

    /// The time of a copy that has not completed. Every clock must stay below it.
    pub fn in_flight(self) -> u64 {
        u64::MAX >> self.time_shift
    }

    pub fn stamp(self, time: u64, line: u32, is_doubtful: bool, scope: Scope, thread: u64) -> u64 {
        let middle = u64::from(line) << 3 | u64::from(is_doubtful) << 2 | scope as u64;
        time << self.time_shift | middle << self.thread_bits | thread
    }

    pub fn time(self, stamp: u64) -> u64 {
        stamp >> self.time_shift
    }

    pub fn at_time(self, stamp: u64, time: u64) -> u64 {
        stamp & !(u64::MAX << self.time_shift) | time << self.time_shift
    }

    pub fn line(self, stamp: u64) -> u32 {
        (self.at_time(stamp, 0) >> (self.thread_bits + 3)) as u32
    }

    pub fn is_doubtful(self, stamp: u64) -> bool {
        stamp >> self.thread_bits & 4 != 0
    }

    pub fn scope(self, stamp: u64) -> Scope {
        [Scope::None, Scope::Block, Scope::Cluster, Scope::Device]
            [(stamp >> self.thread_bits & 3) as usize]
    }

    pub fn thread(self, stamp: u64) -> u64 {
        stamp & !(u64::MAX << self.thread_bits)
    }

    /// Whether two accesses are atomic, each with the other's thread in its scope.
    fn are_strong(self, a: u64, b: u64) -> bool {
        let [x, y] = [a, b].map(|stamp| self.thread(stamp) >> BLOCK_BITS);
        match self.scope(a).min(self.scope(b)) {
            Scope::None => false,
            Scope::Block => x == y,
            Scope::Cluster => x / self.cluster_size == y / self.cluster_size,
            Scope::Device => true,
        }
    }
}

/// One instruction's accesses by a warp.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub packing: Packing,
    pub deed: Deed,
    /// Lane 0's.
    pub stamp: u64,
    pub size: u64,
    /// The times before which the warp's accesses, and the block's, are known to all their threads.
    pub warp_floor: u64,
    pub block_floor: u64,
    /// An atomic whose result is used has seen the writes before it, and stands for them.
    pub observes: bool,
}

impl Visit {
    /// Whether `old` comes before `new` for one of the common reasons. An empty stamp does.
    #[inline(always)]
    fn follows(&self, old: u64, new: u64) -> bool {
        use std::hint::select_unpredictable as pick;
        let apart = self.packing.thread(old ^ new);
        let far = pick(apart >> BLOCK_BITS == 0, self.block_floor, 1);
        let near = pick(apart == 0, self.packing.in_flight(), self.warp_floor);
        self.packing.time(old) < pick(apart >> WARP_BITS == 0, near, far)
    }
}

/// An earlier access that conflicts with a lane's, unless some other knowledge orders them.
pub(super) struct Clash {
    pub stamp: u64,
    pub deed: Deed,
    pub lane: usize,
}

struct Chunk {
    bytes: u64,
    /// Each stamp stands for this power of two of bytes.
    shift: u32,
    /// For each deed, two planes of stamps, which are empty until they are needed.
    planes: [[Vec<u64>; 2]; 4],
}

pub(super) struct History {
    bytes: u64,
    chunks: Vec<Option<Box<Chunk>>>,
}

impl History {
    pub fn new(bytes: u64) -> Self {
        Self { bytes: bytes.next_multiple_of(1 << WIDEST), chunks: Vec::new() }
    }

    fn chunk(&mut self, offset: u64) -> &mut Chunk {
        let index = (offset / CHUNK) as usize;
        if self.chunks.len() <= index {
            self.chunks.resize_with(index + 1, || None);
        }
        let bytes = CHUNK.min(self.bytes - index as u64 * CHUNK);
        let new = || Box::new(Chunk { bytes, shift: WIDEST, planes: Default::default() });
        self.chunks[index].get_or_insert_with(new)
    }

    /// Adds the accesses of `mask`, none of which crosses a multiple of 32 bytes.
    pub fn visit(
        &mut self,
        visit: &Visit,
        offsets: &Lanes<u64>,
        mask: u32,
        clashes: &mut Vec<Clash>,
    ) {
        let (mut places, mut count) = ([(0, 0); 32], 0);
        for lane in lanes(mask) {
            (places[count], count) = ((offsets[lane] as usize, lane), count + 1);
        }
        for run in places[..count].chunk_by(|a, b| a.0 ^ b.0 < CHUNK as usize) {
            self.chunk(run[0].0 as u64).visit(visit, run, clashes);
        }
    }

    /// Adds one lane's access of any size.
    pub fn visit_span(
        &mut self,
        visit: &Visit,
        offset: u64,
        lane: usize,
        clashes: &mut Vec<Clash>,
    ) {
        for (offset, size) in pieces(offset, visit.size) {
            self.chunk(offset).visit(
                &Visit { size, ..*visit },
                &[(offset as usize, lane)],
                clashes,
            );
        }
    }

    /// Replaces the stamp `old` with `new` in a range, as a copy completes.
    pub fn restamp(&mut self, deed: Deed, offset: u64, size: u64, [old, new]: [u64; 2]) {
        for (offset, size) in pieces(offset, size) {
            let Chunk { shift, planes, .. } = self.chunk(offset);
            let cells =
                ((offset % CHUNK) >> *shift) as usize..((offset % CHUNK + size) >> *shift) as usize;
            let stamps =
                planes[deed as usize].iter_mut().filter_map(|it| it.get_mut(cells.clone()));
            stamps.flatten().filter(|stamp| **stamp == old).for_each(|stamp| *stamp = new);
        }
    }
}

/// A range, cut where chunks meet.
fn pieces(mut offset: u64, size: u64) -> impl Iterator<Item = (u64, u64)> {
    let end = offset + size;
    std::iter::from_fn(move || {
        let next = end.min((offset + 1).next_multiple_of(CHUNK));
        let start = std::mem::replace(&mut offset, next);
        (start < end).then(|| (start, next - start))
    })
}

impl Chunk {
    /// Splits each stamp until one stands for `1 << shift` bytes.
    #[cold]
    fn refine(&mut self, shift: u32) {
        let copies = 1 << (std::mem::replace(&mut self.shift, shift) - shift);
        for plane in self.planes.as_flattened_mut() {
            *plane = plane.iter().flat_map(|&stamp| std::iter::repeat_n(stamp, copies)).collect();
        }
    }

    /// `places` are offsets in the allocation, each with its lane.
    fn visit(&mut self, visit: &Visit, places: &[(usize, usize)], clashes: &mut Vec<Clash>) {
        let shift =
            places.iter().fold(visit.size as usize, |bits, it| bits | it.0).trailing_zeros();
        if shift < self.shift {
            self.refine(shift);
        }
        for part in 0..(visit.size >> self.shift) as usize {
            self.visit_cells(visit, places, part, clashes);
        }
    }

    fn visit_cells(
        &mut self,
        visit: &Visit,
        places: &[(usize, usize)],
        part: usize,
        clashes: &mut Vec<Clash>,
    ) {
        let (shift, length, visit) = (self.shift, (self.bytes >> self.shift) as usize, *visit);
        let cells = || {
            let cell = move |offset: usize| ((offset % CHUNK as usize) >> shift) + part;
            places.iter().map(move |&(offset, lane)| (cell(offset), visit.stamp | lane as u64))
        };
        let mut check = |deed, stamp, new: u64| {
            if !visit.follows(stamp, new) && !visit.packing.are_strong(stamp, new) {
                clashes.push(Clash { stamp, deed, lane: new as usize % 32 });
            }
        };
        for (deed, planes) in Deed::ALL.into_iter().zip(&self.planes) {
            let is_own = deed == Deed::Write && visit.deed == Deed::Write;
            if (deed.writes() || visit.deed.writes()) && !is_own {
                for plane in planes.iter().filter(|plane| !plane.is_empty()) {
                    cells().for_each(|(cell, new)| check(deed, plane[cell], new));
                }
            }
        }
        let [first, second] = &mut self.planes[visit.deed as usize];
        if first.is_empty() {
            *first = vec![0; length];
        }
        if visit.deed == Deed::Write {
            for (cell, new) in cells() {
                check(Deed::Write, std::mem::replace(&mut first[cell], new), new);
            }
            return;
        }
        let is_in_flight = visit.packing.time(visit.stamp) == visit.packing.in_flight();
        for (cell, new) in cells() {
            let kept = first[cell];
            if visit.observes || is_in_flight || visit.follows(kept, new) {
                first[cell] = new;
                second.get_mut(cell).filter(|_| visit.observes).map(std::mem::take);
                continue;
            }
            if second.is_empty() {
                *second = vec![0; length];
            }
            // Threads that are far apart are the least likely both to come before a later write.
            let (other, distance) = (second[cell], |stamp| visit.packing.thread(stamp ^ kept));
            let is_better = visit.follows(other, new) | (distance(new) >= distance(other));
            second[cell] = std::hint::select_unpredictable(is_better, new, other);
        }
    }
}
