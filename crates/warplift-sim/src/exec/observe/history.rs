//! The latest accesses to each word of one allocation or shared array.
//!
//! A word keeps its last plain write, and two stamps of each other kind. Further plain readers go in
//! its [`Crowd`] while there is room, so memory is linear in the bytes touched, whatever the number
//! of threads. Forgetting an access can lose a race, and never invents one.

use super::crowd::Crowd;
use super::deferred::Deferred;
use super::stamp::{Deed, Packing, Visit};
use crate::exec::{Lanes, lanes};

/// Bytes whose stamps are allocated together.
const CHUNK: u64 = 1 << 13;
/// The most bytes that one stamp stands for, as a power of two.
const WIDEST: u32 = 4;
/// The bytes that the crowds of one history may take.
const ROOM: usize = 16 << 20;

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
    /// The plain readers that those have no place for. It too is empty until it is needed.
    crowds: Vec<Crowd>,
}

pub(super) struct History {
    bytes: u64,
    chunks: Vec<Option<Box<Chunk>>>,
    room: usize,
    deferred: Deferred,
    /// The time of the latest write, and how many writes are in flight.
    written: u64,
    flying: usize,
    /// Whether all accesses are one block's, so that its barrier orders them all.
    is_one_blocks: bool,
}

impl History {
    pub fn new(bytes: u64, is_one_blocks: bool) -> Self {
        let bytes = bytes.next_multiple_of(1 << WIDEST);
        Self {
            bytes,
            chunks: Vec::new(),
            room: ROOM,
            deferred: Deferred::default(),
            written: 0,
            flying: 0,
            is_one_blocks,
        }
    }

    /// The chunk that holds `offset`, and the room that is left for crowds.
    fn chunk(&mut self, offset: u64) -> (&mut Chunk, &mut usize) {
        let index = (offset / CHUNK) as usize;
        if self.chunks.len() <= index {
            self.chunks.resize_with(index + 1, || None);
        }
        let bytes = CHUNK.min(self.bytes - index as u64 * CHUNK);
        let new = || {
            Box::new(Chunk { bytes, shift: WIDEST, planes: Default::default(), crowds: Vec::new() })
        };
        (self.chunks[index].get_or_insert_with(new), &mut self.room)
    }

    /// Adds the accesses of `mask`, none of which crosses a multiple of 32 bytes.
    pub fn visit(
        &mut self,
        visit: &Visit,
        offsets: &Lanes<u64>,
        mask: u32,
        clashes: &mut Vec<Clash>,
    ) {
        let floor = self.forget(visit);
        if !visit.deed.writes() && self.written < floor && self.flying == 0 {
            if self.deferred.add(visit, offsets, mask) {
                return;
            }
            // Memory that is read so much between writes is not worth its crowds.
            (self.room, self.written) = (0, u64::MAX);
        }
        self.catch_up(visit, clashes);
        self.record(visit, offsets, mask, clashes);
    }

    /// Gives the time before which all is known to come before `visit`, and drops such reads.
    fn forget(&mut self, visit: &Visit) -> u64 {
        let floor = if self.is_one_blocks { visit.block_floor } else { 1 };
        self.deferred.forget_before(floor);
        floor
    }

    /// Records the reads that were put off, since `visit` can't be.
    fn catch_up(&mut self, visit: &Visit, clashes: &mut Vec<Clash>) {
        match visit.packing.is_in_flight(visit.stamp) {
            _ if !visit.deed.writes() => {}
            true => self.flying += 1,
            false => self.written = visit.packing.time(visit.stamp),
        }
        if !self.deferred.is_empty() {
            for (read, offsets, mask) in std::mem::take(&mut self.deferred).reads() {
                self.record(read, &offsets, mask, clashes);
            }
        }
    }

    fn record(&mut self, visit: &Visit, offsets: &Lanes<u64>, mask: u32, clashes: &mut Vec<Clash>) {
        let (mut places, mut count) = ([(0, 0); 32], 0);
        for lane in lanes(mask) {
            (places[count], count) = ((offsets[lane] as usize, lane), count + 1);
        }
        for run in places[..count].chunk_by(|a, b| a.0 ^ b.0 < CHUNK as usize) {
            let (chunk, room) = self.chunk(run[0].0 as u64);
            chunk.visit(visit, run, room, clashes);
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
        self.forget(visit);
        self.catch_up(visit, clashes);
        for (offset, size) in pieces(offset, visit.size) {
            let (chunk, room) = self.chunk(offset);
            chunk.visit(&Visit { size, ..*visit }, &[(offset as usize, lane)], room, clashes);
        }
    }

    /// Gives the access in flight that has the stamp `old` its `time`, as it completes.
    pub fn land(
        &mut self,
        packing: Packing,
        deed: Deed,
        [offset, size]: [u64; 2],
        old: u64,
        time: u64,
    ) {
        if deed.writes() {
            (self.written, self.flying) = (time, self.flying - 1);
        }
        let new = packing.at_time(old, time);
        for (offset, size) in pieces(offset, size) {
            let (Chunk { shift, planes, crowds, .. }, room) = self.chunk(offset);
            let cells =
                ((offset % CHUNK) >> *shift) as usize..((offset % CHUNK + size) >> *shift) as usize;
            let stamps =
                planes[deed as usize].iter_mut().filter_map(|it| it.get_mut(cells.clone()));
            stamps.flatten().filter(|stamp| **stamp == old).for_each(|stamp| *stamp = new);
            for crowd in crowds.get_mut(cells).filter(|_| deed == Deed::Read).into_iter().flatten()
            {
                if crowd.remove(old) {
                    crowd.add(packing, new, room);
                }
            }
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
    fn refine(&mut self, shift: u32, room: &mut usize) {
        let copies = 1 << (std::mem::replace(&mut self.shift, shift) - shift);
        for plane in self.planes.as_flattened_mut() {
            *plane = plane.iter().flat_map(|&stamp| std::iter::repeat_n(stamp, copies)).collect();
        }
        let bytes = copies * self.crowds.iter().map(Crowd::bytes).sum::<usize>();
        let crowds = std::mem::take(&mut self.crowds).into_iter();
        if let Some(left) = room.checked_sub(bytes) {
            *room = left;
            self.crowds = crowds.flat_map(|crowd| std::iter::repeat_n(crowd, copies)).collect();
        }
    }

    /// `places` are offsets in the allocation, each with its lane.
    fn visit(
        &mut self,
        visit: &Visit,
        places: &[(usize, usize)],
        room: &mut usize,
        clashes: &mut Vec<Clash>,
    ) {
        let shift =
            places.iter().fold(visit.size as usize, |bits, it| bits | it.0).trailing_zeros();
        if shift < self.shift {
            self.refine(shift, room);
        }
        for part in 0..(visit.size >> self.shift) as usize {
            self.visit_cells(visit, places, part, room, clashes);
        }
    }

    fn visit_cells(
        &mut self,
        visit: &Visit,
        places: &[(usize, usize)],
        part: usize,
        room: &mut usize,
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
        if visit.deed.writes() && !self.crowds.is_empty() {
            for (cell, new) in cells() {
                self.crowds[cell].drain().for_each(|stamp| check(Deed::Read, stamp, new));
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
        let lists = visit.deed == Deed::Read && *room != 0;
        let mut list = |cell: usize, stamp| {
            if self.crowds.is_empty() {
                self.crowds = vec![Crowd::default(); length];
                *room = room.saturating_sub(length * size_of::<Crowd>());
            }
            self.crowds[cell].add(visit.packing, stamp, room);
        };
        let is_in_flight = visit.packing.is_in_flight(visit.stamp);
        for (cell, new) in cells() {
            let kept = first[cell];
            let follows = visit.follows(kept, new);
            if follows || visit.observes || is_in_flight {
                first[cell] = new;
                second.get_mut(cell).filter(|_| visit.observes).map(std::mem::take);
                if lists && !follows && kept != new {
                    list(cell, kept);
                }
                continue;
            }
            if second.is_empty() {
                *second = vec![0; length];
            }
            // Threads that are far apart are the least likely both to come before a later write.
            let (other, distance) = (second[cell], |stamp| visit.packing.thread(stamp ^ kept));
            let follows = visit.follows(other, new);
            let is_better = follows | (distance(new) >= distance(other));
            second[cell] = std::hint::select_unpredictable(is_better, new, other);
            if lists && !follows {
                list(cell, other ^ new ^ second[cell]);
            }
        }
    }
}
