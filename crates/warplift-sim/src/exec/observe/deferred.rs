//! Reads that race with no earlier write, kept a warp at a time.
//!
//! Most are never followed by a write, or only after a barrier, so they are recorded word by word
//! only when one comes sooner.

use super::stamp::Visit;
use crate::exec::Lanes;

/// The most that one allocation or array keeps.
const MOST: usize = 1 << 15;

struct Read {
    visit: Visit,
    mask: u32,
    /// The offset of its first lane, and which shape gives the others' from that.
    first: u64,
    shape: u32,
}

#[derive(Default)]
pub(super) struct Deferred {
    /// Oldest first.
    reads: Vec<Read>,
    /// A loop's reads nearly all have the same one.
    shapes: Vec<Lanes<u64>>,
}

impl Deferred {
    pub fn is_empty(&self) -> bool {
        self.reads.is_empty()
    }

    /// Adds the reads of `mask`, and says whether there was room.
    pub fn add(&mut self, visit: &Visit, offsets: &Lanes<u64>, mask: u32) -> bool {
        if self.reads.len() == MOST {
            return false;
        }
        let first = offsets[mask.trailing_zeros() as usize];
        let shape = offsets.map(|offset| offset.wrapping_sub(first));
        if self.shapes.last() != Some(&shape) {
            self.shapes.push(shape);
        }
        self.reads.push(Read { visit: *visit, mask, first, shape: self.shapes.len() as u32 - 1 });
        true
    }

    /// Drops them all if the barrier that made `floor` came after them.
    pub fn forget_before(&mut self, floor: u64) {
        if self.reads.last().is_some_and(|last| last.visit.block_floor < floor) {
            self.reads.clear();
            self.shapes.clear();
        }
    }

    /// Each with its offsets and its lanes.
    pub fn reads(&self) -> impl Iterator<Item = (&Visit, Lanes<u64>, u32)> {
        self.reads.iter().map(|Read { visit, mask, first, shape }| {
            (visit, self.shapes[*shape as usize].map(|step| step.wrapping_add(*first)), *mask)
        })
    }
}
