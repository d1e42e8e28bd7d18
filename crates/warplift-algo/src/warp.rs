//! Reductions and scans over a warp, to call in a kernel.
//!
//! Every lane of the warp must make the same call, unless it has returned from the kernel. The
//! block may have any shape, so its last warp may be short. `op` must be associative, and need not
//! be commutative: its left operand always comes from the lower lanes.

use warplift::warp::{self, unchecked};
use warplift::{device, thread};

use crate::element::{Element, from_words, to_words};

/// The values of all lanes combined, in every lane.
#[device]
pub fn reduce<T: Element>(value: T, op: impl Fn(T, T) -> T) -> T {
    Warp::current().reduce(value, &op)
}

/// The values of the lanes up to this one combined.
#[device]
pub fn inclusive_scan<T: Element>(value: T, op: impl Fn(T, T) -> T) -> T {
    Warp::current().scan(value, &op)
}

/// The values of the lanes below this one combined. The first lane gets `identity`.
#[device]
pub fn exclusive_scan<T: Element>(value: T, identity: T, op: impl Fn(T, T) -> T) -> T {
    let warp = Warp::current();
    warp.shift_up(warp.scan(value, &op), identity)
}

/// A thread's place among the warps of its block.
#[derive(Clone, Copy)]
pub(crate) struct Warp {
    pub lane: u32,
    /// One more than the last lane.
    pub lanes: u32,
    /// The lanes that are still running, if some thread of the block may have returned.
    pub running: Option<u32>,
    /// Which warp of the block this is, and how many there are.
    pub index: u32,
    pub count: u32,
}

impl Warp {
    /// In a one-dimensional block of `count` full warps, in which no lane returns before its warp.
    #[inline(always)]
    pub fn of_full_warps(count: u32) -> Self {
        let thread = thread::threadIdx_x();
        Self { lane: thread % 32, lanes: 32, running: None, index: thread / 32, count }
    }

    /// In a block of any shape.
    #[inline(always)]
    pub fn current() -> Self {
        let (width, height) = (thread::blockDim_x(), thread::blockDim_y());
        let row = thread::threadIdx_z() * height + thread::threadIdx_y();
        let rank = row * width + thread::threadIdx_x();
        let size = width * height * thread::blockDim_z();
        // The first arm is for the optimiser, which may know the block from a launch contract.
        let lanes = if size.is_multiple_of(32) { 32 } else { (size - rank / 32 * 32).min(32) };
        let running = thread::may_have_exited().then(|| warp::ballot(true));
        let lanes = running.map_or(lanes, |running| 32 - running.leading_zeros());
        Self { lane: rank % 32, lanes, running, index: rank / 32, count: size.div_ceil(32) }
    }

    #[inline(always)]
    pub fn is_last_lane(self) -> bool {
        self.lane == self.lanes - 1
    }

    #[inline(always)]
    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.lanes)
    }

    /// The value of a lane that is running.
    #[inline(always)]
    fn read<T: Element>(self, value: T, lane: u32) -> T {
        let words = to_words(value);
        // SAFETY: that lane makes the call too.
        from_words(|at| unsafe { unchecked::shuffle(self.mask(), words[at], lane) })
    }

    /// The value of the lane `distance` below, in a warp with no gaps, and whether there is one.
    #[inline(always)]
    fn below<T: Element>(self, value: T, distance: u32) -> (T, bool) {
        let words = to_words(value);
        // SAFETY: every lane below this one makes the call too.
        let value =
            from_words(|at| unsafe { unchecked::shuffle_up(self.mask(), words[at], distance) });
        (value, self.lane >= distance)
    }

    /// The last lane's value.
    #[inline(always)]
    pub fn last<T: Element>(self, value: T) -> T {
        self.read(value, self.lanes - 1)
    }

    /// The value of the lane below, or `first` in the first lane.
    #[inline(always)]
    pub fn shift_up<T: Element>(self, value: T, first: T) -> T {
        let (below, exists) = match self.running {
            None => self.below(value, 1),
            Some(running) => {
                let lower = running & warp::lanemask_lt();
                (self.read(value, lower.checked_ilog2().unwrap_or(self.lane)), lower != 0)
            }
        };
        if exists { below } else { first }
    }

    /// An inclusive scan.
    #[device]
    pub fn scan<T: Element>(self, mut value: T, op: &impl Fn(T, T) -> T) -> T {
        if let Some(running) = self.running {
            let read = |value, lane| self.read(value, lane);
            return warp::scan_among(running.into(), self.lane, value, read, op);
        }
        #[unroll]
        for step in 0..5 {
            let (below, exists) = self.below(value, 1 << step);
            if exists {
                value = op(below, value);
            }
        }
        value
    }

    #[inline(always)]
    pub fn reduce<T: Element>(self, value: T, op: &impl Fn(T, T) -> T) -> T {
        self.last(self.scan(value, op))
    }
}
