//! The threads that have read one word since it was written, by warp.

use std::cmp::Reverse;

use super::stamp::Packing;
use crate::exec::lanes;

/// Each entry is a warp's read: the stamp that lane 0 would have, and a mask of lanes.
#[derive(Clone, Default)]
pub(super) struct ReaderSet(Vec<(u64, u32)>);

fn entry(stamp: u64) -> (u64, u32) {
    (stamp & !31, 1 << (stamp % 32))
}

impl ReaderSet {
    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.0.capacity() * size_of::<(u64, u32)>()
    }

    /// Adds a read, and takes any memory that it needs out of `budget`.
    #[inline]
    pub fn add(&mut self, packing: Packing, stamp: u64, budget: &mut usize) {
        let (stamp, lane) = entry(stamp);
        match self.0.last_mut() {
            Some((last, lanes)) if *last == stamp => *lanes |= lane,
            _ => {
                if self.0.len() == self.0.capacity() {
                    let before = self.bytes();
                    self.compact(packing);
                    self.0.reserve_exact(self.0.len().max(4));
                    *budget = budget.saturating_sub(self.bytes() - before);
                }
                self.0.push((stamp, lane));
            }
        }
    }

    /// Drops each read that a later one by the same thread supersedes.
    fn compact(&mut self, packing: Packing) {
        self.0.sort_unstable_by_key(|&(stamp, _)| (packing.thread(stamp), Reverse(stamp)));
        self.0.dedup_by(|(stamp, lanes), (kept, all)| {
            *all |= if stamp == kept { *lanes } else { 0 };
            stamp == kept
        });
        for warp in self.0.chunk_by_mut(|a, b| packing.thread(a.0 ^ b.0) == 0) {
            let mut covered = 0;
            // A read in flight has no time yet, and a speculative one may turn out to be unused.
            for (stamp, lanes) in warp.iter_mut().filter(|read| !packing.is_in_flight(read.0)) {
                *lanes &= !covered;
                covered |= if packing.is_speculative(*stamp) { 0 } else { *lanes };
            }
        }
        self.0.retain(|&(_, lanes)| lanes != 0);
    }

    /// Removes a read, and says whether it was there.
    pub fn remove(&mut self, stamp: u64) -> bool {
        let (stamp, lane) = entry(stamp);
        let mut found = false;
        for (_, lanes) in self.0.iter_mut().filter(|read| read.0 == stamp) {
            found |= *lanes & lane != 0;
            *lanes &= !lane;
        }
        found
    }

    /// Gives every read's stamp, and forgets them.
    pub fn drain(&mut self) -> impl Iterator<Item = u64> {
        self.0.drain(..).flat_map(|(stamp, mask)| lanes(mask).map(move |lane| stamp | lane as u64))
    }
}
