//! A warp's state, and the choice of which of its lanes run next.
//!
//! Lanes at the same op of the same frame form a strand. The deepest frame runs first, and within it
//! the lowest op. `decode::layout` orders ops so that this brings lanes together again promptly.

use std::hash::{Hash, Hasher};

use super::Lanes;
use super::barrier::WarpBarriers;
use super::cluster::ClusterArrivals;
use super::multiplies::Multiplies;
use super::rendezvous::Rendezvous;
use super::stack::Stack;

#[derive(Clone, Copy, Hash)]
pub(crate) struct Strand {
    pub lanes: u32,
    pub frame: u32,
    pub pc: u32,
}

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
    pub strands: Vec<Strand>,
    pub stack: Stack,
    pub barriers: WarpBarriers,
    pub cluster: ClusterArrivals,
    pub rendezvous: Rendezvous,
    pub multiplies: Multiplies,
    /// How many slices it has run to their end.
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
        Self {
            index,
            thread,
            present,
            live: 0,
            blocked: 0,
            strands: Vec::new(),
            stack: Stack::default(),
            barriers: WarpBarriers::default(),
            cluster: ClusterArrivals::default(),
            rendezvous: Rendezvous::default(),
            multiplies: Multiplies::default(),
            long_slices: 0,
        }
    }

    pub fn thread_of(&self, lane: usize) -> [u32; 3] {
        self.thread.each_ref().map(|axis| axis[lane])
    }

    pub fn park(&mut self, strand: Strand) {
        let same = |other: &&mut Strand| (other.frame, other.pc) == (strand.frame, strand.pc);
        match self.strands.iter_mut().find(same) {
            Some(other) => other.lanes |= strand.lanes,
            None if strand.lanes != 0 => self.strands.push(strand),
            None => {}
        }
    }

    /// Takes the lanes to run next, leaving out `resting`. Also gives the op at which they would
    /// catch up with others.
    pub fn pick(&mut self, resting: u32) -> Option<(Strand, u32)> {
        let ready = !(self.blocked | resting);
        let candidates = || self.strands.iter().enumerate().filter(|(_, s)| s.lanes & ready != 0);
        let order = |s: &Strand| (!self.stack.frames[s.frame as usize].depth, s.pc);
        let (index, &strand) = candidates().min_by_key(|(_, s)| order(s))?;
        let ahead = candidates().filter(|(_, s)| s.frame == strand.frame && s.pc > strand.pc);
        let stop = ahead.map(|(_, s)| s.pc).min().unwrap_or(u32::MAX);
        match strand.lanes & !ready {
            0 => drop(self.strands.swap_remove(index)),
            left => self.strands[index].lanes = left,
        }
        Some((Strand { lanes: strand.lanes & ready, ..strand }, stop))
    }

    /// Feeds `hasher` all that decides what the warp does next.
    pub fn fingerprint(&self, hasher: &mut impl Hasher) {
        (self.blocked, &self.strands, &self.barriers, &self.cluster, &self.rendezvous).hash(hasher);
        self.stack.fingerprint(self.live, hasher);
    }
}
