//! A warp's state, and the choice of which of its lanes run next.
//!
//! Lanes at the same op of the same frame form a [`WarpSplit`]. The deepest frame runs first, and
//! within it the lowest op. `decode::layout` orders ops so that this reconverges lanes promptly.

use std::hash::{Hash, Hasher};

use super::Lanes;
use super::barrier::WarpBarriers;
use super::cluster::ClusterArrivals;
use super::rendezvous::Rendezvous;
use super::stack::Stack;
use super::wgmma::WgmmaQueue;

#[derive(Clone, Copy, Hash)]
pub(crate) struct WarpSplit {
    pub lanes: u32,
    pub frame: u32,
    pub pc: u32,
}

#[derive(Default)]
pub(crate) struct Warp {
    /// Its place in the block.
    pub index: u32,
    /// `%tid`, by axis.
    pub thread: [Lanes<u32>; 3],
    /// The lanes that the block's size gives it.
    pub present: u32,
    /// The lanes that have not exited.
    pub live: u32,
    /// The lanes that wait at a barrier or a warp operation.
    pub blocked: u32,
    /// Every live lane that is not running now.
    pub splits: Vec<WarpSplit>,
    pub stack: Stack,
    pub barriers: WarpBarriers,
    pub cluster: ClusterArrivals,
    pub rendezvous: Rendezvous,
    pub wgmma: WgmmaQueue,
    /// Whether it is of a dependent launch, and has yet to wait for the kernel before it.
    pub is_early: bool,
    /// How many time slices it has used up.
    pub long_slices: u32,
}

impl Warp {
    pub fn new(index: u32, block: [u32; 3]) -> Self {
        let first = index * 32;
        let mut next = [first % block[0], first / block[0] % block[1], first / block[0] / block[1]];
        let (mut thread, mut present) = ([[0; 32]; 3], 0);
        for lane in 0..32 {
            present |= u32::from(next[2] < block[2]) << lane;
            for (axis, next) in thread.iter_mut().zip(next) {
                axis[lane] = next;
            }
            next = match next {
                [x, y, z] if x + 1 < block[0] => [x + 1, y, z],
                [_, y, z] if y + 1 < block[1] => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
        Self { index, thread, present, ..Self::default() }
    }

    pub fn thread_of(&self, lane: usize) -> [u32; 3] {
        self.thread.each_ref().map(|axis| axis[lane])
    }

    pub fn park(&mut self, split: WarpSplit) {
        let same = |other: &&mut WarpSplit| (other.frame, other.pc) == (split.frame, split.pc);
        match self.splits.iter_mut().find(same) {
            Some(other) => other.lanes |= split.lanes,
            None if split.lanes != 0 => self.splits.push(split),
            None => {}
        }
    }

    /// Takes the lanes to run next, leaving out `yielded`. Also gives the op at which they would
    /// reconverge with others.
    pub fn pick(&mut self, yielded: u32) -> Option<(WarpSplit, u32)> {
        let ready = !(self.blocked | yielded);
        let candidates = || self.splits.iter().enumerate().filter(|(_, s)| s.lanes & ready != 0);
        let order = |s: &WarpSplit| (!self.stack.frames[s.frame as usize].depth, s.pc);
        let (index, &split) = candidates().min_by_key(|(_, s)| order(s))?;
        let ahead = candidates().filter(|(_, s)| s.frame == split.frame && s.pc > split.pc);
        let stop = ahead.map(|(_, s)| s.pc).min().unwrap_or(u32::MAX);
        match split.lanes & !ready {
            0 => drop(self.splits.swap_remove(index)),
            left => self.splits[index].lanes = left,
        }
        Some((WarpSplit { lanes: split.lanes & ready, ..split }, stop))
    }

    /// Feeds `hasher` all that decides what the warp does next.
    pub fn fingerprint(&self, hasher: &mut impl Hasher) {
        (self.blocked, &self.splits, &self.barriers, &self.cluster, &self.rendezvous).hash(hasher);
        self.stack.fingerprint(self.live, hasher);
    }
}
