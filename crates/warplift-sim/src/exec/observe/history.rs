//! The latest accesses to each word of one allocation or shared array.
//!
//! A word keeps the stamp of its last plain write, and two stamps of each other kind of access.
//! Further plain readers go in its [`ReaderSet`] while a budget lasts, so memory is linear in the
//! bytes touched, whatever the number of threads. Forgetting an access can miss a race, but never
//! reports a false one.

use super::deferred::Deferred;
use super::readers::ReaderSet;
use super::stamp::{AccessKind, Packing, WarpAccess};
use crate::exec::{Lanes, lanes};

/// Bytes whose stamps are allocated together.
const CHUNK: u64 = 1 << 13;
/// One stamp covers at most `1 << MAX_SHIFT` bytes.
const MAX_SHIFT: u32 = 4;
/// The bytes that the reader sets of one history may take.
const READER_BUDGET: usize = 16 << 20;

/// An earlier access that races with a lane's, unless a fence, an atomic or a barrier orders them.
pub(super) struct Conflict {
    pub stamp: u64,
    pub kind: AccessKind,
    pub lane: usize,
}

#[derive(Default)]
struct Chunk {
    bytes: u64,
    /// Each stamp covers `1 << shift` bytes.
    shift: u32,
    /// For each kind of access, two planes of stamps, which are empty until they are needed.
    planes: [[Vec<u64>; 2]; 4],
    /// The plain readers that do not fit the planes. It too is empty until it is needed.
    overflow: Vec<ReaderSet>,
}

#[derive(Default)]
pub(super) struct History {
    bytes: u64,
    chunks: Vec<Option<Box<Chunk>>>,
    budget: usize,
    deferred: Deferred,
    /// The time of the latest write, and how many writes are in flight.
    written: u64,
    writes_in_flight: usize,
    /// Whether all accesses are one block's, so that its barrier orders them all.
    is_block_local: bool,
    /// Those of the access that is being added.
    conflicts: Vec<Conflict>,
}

impl History {
    pub fn new(bytes: u64, is_block_local: bool) -> Self {
        let bytes = bytes.next_multiple_of(1 << MAX_SHIFT);
        Self { bytes, budget: READER_BUDGET, is_block_local, ..Self::default() }
    }

    /// The chunk that holds `offset`, what is left of the budget for reader sets, and the conflicts.
    fn chunk(&mut self, offset: u64) -> (&mut Chunk, &mut usize, &mut Vec<Conflict>) {
        let index = (offset / CHUNK) as usize;
        if self.chunks.len() <= index {
            self.chunks.resize_with(index + 1, || None);
        }
        let bytes = CHUNK.min(self.bytes - index as u64 * CHUNK);
        let new = || Box::new(Chunk { bytes, shift: MAX_SHIFT, ..Chunk::default() });
        (self.chunks[index].get_or_insert_with(new), &mut self.budget, &mut self.conflicts)
    }

    /// Adds the accesses of `mask`, none of which crosses a multiple of 32 bytes.
    pub fn insert(
        &mut self,
        current: &WarpAccess,
        offsets: &Lanes<u64>,
        mask: u32,
    ) -> Vec<Conflict> {
        let floor = self.forget(current);
        if !current.kind.writes() && self.written < floor && self.writes_in_flight == 0 {
            if self.deferred.add(current, offsets, mask) {
                return Vec::new();
            }
            // Memory that is read this often between writes gets no more reader sets.
            (self.budget, self.written) = (0, u64::MAX);
        }
        self.flush_deferred(current);
        self.record(current, offsets, mask);
        std::mem::take(&mut self.conflicts)
    }

    /// Gives a time before which every access happens before `current`, and drops such reads.
    fn forget(&mut self, current: &WarpAccess) -> u64 {
        let floor = if self.is_block_local { current.block_floor } else { 1 };
        self.deferred.forget_before(floor);
        floor
    }

    /// Records the deferred reads, because `current` can't be deferred.
    fn flush_deferred(&mut self, current: &WarpAccess) {
        match current.packing.is_in_flight(current.stamp) {
            _ if !current.kind.writes() => {}
            true => self.writes_in_flight += 1,
            false => self.written = current.packing.time(current.stamp),
        }
        if !self.deferred.is_empty() {
            for (read, offsets, mask) in std::mem::take(&mut self.deferred).reads() {
                self.record(read, &offsets, mask);
            }
        }
    }

    fn record(&mut self, current: &WarpAccess, offsets: &Lanes<u64>, mask: u32) {
        let (mut places, mut count) = ([(0, 0); 32], 0);
        for lane in lanes(mask) {
            (places[count], count) = ((offsets[lane] as usize, lane), count + 1);
        }
        for run in places[..count].chunk_by(|a, b| a.0 ^ b.0 < CHUNK as usize) {
            let (chunk, budget, conflicts) = self.chunk(run[0].0 as u64);
            chunk.insert(current, run, budget, conflicts);
        }
    }

    /// Adds one lane's access of any size.
    pub fn insert_span(&mut self, current: &WarpAccess, offset: u64, lane: usize) -> Vec<Conflict> {
        self.forget(current);
        self.flush_deferred(current);
        for (offset, size) in pieces(offset, current.size) {
            let (chunk, budget, conflicts) = self.chunk(offset);
            let piece = WarpAccess { size, ..*current };
            chunk.insert(&piece, &[(offset as usize, lane)], budget, conflicts);
        }
        std::mem::take(&mut self.conflicts)
    }

    /// Gives the access in flight that has the stamp `old` its `time`, as it completes.
    pub fn complete(
        &mut self,
        packing: Packing,
        kind: AccessKind,
        [offset, size]: [u64; 2],
        old: u64,
        time: u64,
    ) {
        if kind.writes() {
            (self.written, self.writes_in_flight) = (time, self.writes_in_flight - 1);
        }
        let new = packing.at_time(old, time);
        for (offset, size) in pieces(offset, size) {
            let (Chunk { shift, planes, overflow, .. }, budget, _) = self.chunk(offset);
            let cells =
                ((offset % CHUNK) >> *shift) as usize..((offset % CHUNK + size) >> *shift) as usize;
            let stamps =
                planes[kind as usize].iter_mut().filter_map(|plane| plane.get_mut(cells.clone()));
            stamps.flatten().filter(|stamp| **stamp == old).for_each(|stamp| *stamp = new);
            let sets = overflow.get_mut(cells).filter(|_| kind == AccessKind::Read);
            for readers in sets.into_iter().flatten() {
                if readers.remove(old) {
                    readers.add(packing, new, budget);
                }
            }
        }
    }
}

/// A range, split at the boundaries of chunks.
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
    fn refine(&mut self, shift: u32, budget: &mut usize) {
        let copies = 1 << (std::mem::replace(&mut self.shift, shift) - shift);
        for plane in self.planes.as_flattened_mut() {
            *plane = plane.iter().flat_map(|&stamp| std::iter::repeat_n(stamp, copies)).collect();
        }
        let bytes = copies * self.overflow.iter().map(ReaderSet::bytes).sum::<usize>();
        let overflow = std::mem::take(&mut self.overflow).into_iter();
        if let Some(left) = budget.checked_sub(bytes) {
            *budget = left;
            self.overflow =
                overflow.flat_map(|readers| std::iter::repeat_n(readers, copies)).collect();
        }
    }

    /// `places` are offsets in the allocation, each with its lane.
    fn insert(
        &mut self,
        current: &WarpAccess,
        places: &[(usize, usize)],
        budget: &mut usize,
        conflicts: &mut Vec<Conflict>,
    ) {
        let bits = places.iter().fold(current.size as usize, |bits, place| bits | place.0);
        let shift = bits.trailing_zeros();
        if shift < self.shift {
            self.refine(shift, budget);
        }
        for part in 0..(current.size >> self.shift) as usize {
            self.insert_cells(current, places, part, budget, conflicts);
        }
    }

    fn insert_cells(
        &mut self,
        current: &WarpAccess,
        places: &[(usize, usize)],
        part: usize,
        budget: &mut usize,
        conflicts: &mut Vec<Conflict>,
    ) {
        let (shift, length, current) = (self.shift, (self.bytes >> self.shift) as usize, *current);
        let cells = || {
            let cell = move |offset: usize| ((offset % CHUNK as usize) >> shift) + part;
            places.iter().map(move |&(offset, lane)| (cell(offset), current.stamp | lane as u64))
        };
        let mut check = |kind, stamp, new: u64| {
            if !current.is_after(stamp, new) && !current.packing.are_strong(stamp, new) {
                conflicts.push(Conflict { stamp, kind, lane: new as usize % 32 });
            }
        };
        for (kind, planes) in AccessKind::ALL.into_iter().zip(&self.planes) {
            let is_own = kind == AccessKind::Write && current.kind == AccessKind::Write;
            if (kind.writes() || current.kind.writes()) && !is_own {
                for plane in planes.iter().filter(|plane| !plane.is_empty()) {
                    cells().for_each(|(cell, new)| check(kind, plane[cell], new));
                }
            }
        }
        if current.kind.writes() && !self.overflow.is_empty() {
            for (cell, new) in cells() {
                self.overflow[cell].drain().for_each(|stamp| check(AccessKind::Read, stamp, new));
            }
        }
        let [first, second] = &mut self.planes[current.kind as usize];
        if first.is_empty() {
            *first = vec![0; length];
        }
        if current.kind == AccessKind::Write {
            for (cell, new) in cells() {
                check(AccessKind::Write, std::mem::replace(&mut first[cell], new), new);
            }
            return;
        }
        let has_budget = current.kind == AccessKind::Read && *budget != 0;
        let mut spill = |cell: usize, stamp| {
            if self.overflow.is_empty() {
                self.overflow = vec![ReaderSet::default(); length];
                *budget = budget.saturating_sub(length * size_of::<ReaderSet>());
            }
            self.overflow[cell].add(current.packing, stamp, budget);
        };
        let is_in_flight = current.packing.is_in_flight(current.stamp);
        for (cell, new) in cells() {
            let kept = first[cell];
            let is_ordered = current.is_after(kept, new);
            if is_ordered || current.observes || is_in_flight {
                first[cell] = new;
                second.get_mut(cell).filter(|_| current.observes).map(std::mem::take);
                if has_budget && !is_ordered && kept != new {
                    spill(cell, kept);
                }
                continue;
            }
            if second.is_empty() {
                *second = vec![0; length];
            }
            // Keep the reader that is furthest from the first: a later write is least likely to be
            // ordered after both.
            let (other, distance) = (second[cell], |stamp| current.packing.thread(stamp ^ kept));
            let is_ordered = current.is_after(other, new);
            let is_better = is_ordered | (distance(new) >= distance(other));
            second[cell] = std::hint::select_unpredictable(is_better, new, other);
            if has_budget && !is_ordered {
                spill(cell, other ^ new ^ second[cell]);
            }
        }
    }
}
