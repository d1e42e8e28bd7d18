//! An access packed into a 64-bit stamp, and the fast checks that one happens before another.

use super::happens_before::{BLOCK_BITS, WARP_BITS};
use super::op_info::Scope;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AccessKind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl AccessKind {
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::AtomicRead, Self::AtomicWrite];

    pub fn new(writes: bool, is_atomic: bool) -> Self {
        Self::ALL[usize::from(writes) + 2 * usize::from(is_atomic)]
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }
}

/// How a launch packs a stamp. From the top: time, PTX line, a speculative bit, scope and thread.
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

    pub fn stamp(
        self,
        time: u64,
        line: u32,
        is_speculative: bool,
        scope: Scope,
        thread: u64,
    ) -> u64 {
        let middle = u64::from(line) << 3 | u64::from(is_speculative) << 2 | scope as u64;
        time << self.time_shift | middle << self.thread_bits | thread
    }

    pub fn time(self, stamp: u64) -> u64 {
        stamp >> self.time_shift
    }

    pub fn is_in_flight(self, stamp: u64) -> bool {
        self.time(stamp) == self.in_flight()
    }

    pub fn at_time(self, stamp: u64, time: u64) -> u64 {
        stamp & !(u64::MAX << self.time_shift) | time << self.time_shift
    }

    pub fn line(self, stamp: u64) -> u32 {
        (self.at_time(stamp, 0) >> (self.thread_bits + 3)) as u32
    }

    pub fn is_speculative(self, stamp: u64) -> bool {
        stamp >> self.thread_bits & 4 != 0
    }

    pub fn scope(self, stamp: u64) -> Scope {
        [Scope::None, Scope::Block, Scope::Cluster, Scope::Device]
            [(stamp >> self.thread_bits & 3) as usize]
    }

    pub fn thread(self, stamp: u64) -> u64 {
        stamp & !(u64::MAX << self.thread_bits)
    }

    /// Whether two accesses are morally strong, in PTX's terms: atomic, and in each other's scope.
    pub fn are_strong(self, a: u64, b: u64) -> bool {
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
pub(super) struct WarpAccess {
    pub packing: Packing,
    pub kind: AccessKind,
    /// The stamp of lane 0.
    pub stamp: u64,
    pub size: u64,
    /// The times of the latest barriers of the whole warp and of the whole block.
    pub warp_floor: u64,
    pub block_floor: u64,
    /// An atomic whose result is used has seen the writes before it, and supersedes them.
    pub observes: bool,
}

impl WarpAccess {
    /// Whether `old` happens before `new` by program order or by a barrier of the whole warp or
    /// block. An empty stamp always does.
    #[inline(always)]
    pub fn is_after(&self, old: u64, new: u64) -> bool {
        use std::hint::select_unpredictable as pick;
        let apart = self.packing.thread(old ^ new);
        let far = pick(apart >> BLOCK_BITS == 0, self.block_floor, 1);
        let near = pick(apart == 0, self.packing.in_flight(), self.warp_floor);
        self.packing.time(old) < pick(apart >> WARP_BITS == 0, near, far)
    }
}
