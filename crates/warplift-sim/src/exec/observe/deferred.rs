//! Reads that race with no earlier write, kept compactly as one entry for each warp's access.
//!
//! Most are never followed by a write, or only after a barrier. So they are entered in the per-word
//! history only if a write comes before the next barrier.

use super::stamp::WarpAccess;
use crate::exec::Lanes;

/// The most that one allocation or array keeps.
const MAX_READS: usize = 1 << 15;

struct Read {
    current: WarpAccess,
    mask: u32,
    /// The offset of its first lane, and the index of the pattern that gives the others' from that.
    first: u64,
    pattern: u32,
}

#[derive(Default)]
pub(super) struct Deferred {
    /// Oldest first.
    reads: Vec<Read>,
    /// Offsets relative to the first lane. A loop's reads nearly all share one pattern.
    patterns: Vec<Lanes<u64>>,
}

impl Deferred {
    pub fn is_empty(&self) -> bool {
        self.reads.is_empty()
    }

    /// Adds the reads of `mask`, and says whether there was room.
    pub fn add(&mut self, current: &WarpAccess, offsets: &Lanes<u64>, mask: u32) -> bool {
        if self.reads.len() == MAX_READS {
            return false;
        }
        let first = offsets[mask.trailing_zeros() as usize];
        let pattern = offsets.map(|offset| offset.wrapping_sub(first));
        if self.patterns.last() != Some(&pattern) {
            self.patterns.push(pattern);
        }
        let pattern = self.patterns.len() as u32 - 1;
        self.reads.push(Read { current: *current, mask, first, pattern });
        true
    }

    /// Drops them all if the barrier that made `floor` came after them.
    pub fn forget_before(&mut self, floor: u64) {
        if self.reads.last().is_some_and(|last| last.current.block_floor < floor) {
            self.reads.clear();
            self.patterns.clear();
        }
    }

    /// Each with its offsets and its lanes.
    pub fn reads(&self) -> impl Iterator<Item = (&WarpAccess, Lanes<u64>, u32)> {
        self.reads.iter().map(|Read { current, mask, first, pattern }| {
            (current, self.patterns[*pattern as usize].map(|step| step.wrapping_add(*first)), *mask)
        })
    }
}
