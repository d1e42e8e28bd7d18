//! Reductions and scans over a warp, to call in a kernel.
//!
//! Every lane of the warp must make the same call. The block may have any shape, so its last warp
//! may be short. `op` must be associative, and need not be commutative: its left operand always
//! comes from the lower lanes.

use warplift::{device, thread, warp};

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

/// The values of the lanes below this one combined. Lane 0 gets `identity`.
#[device]
pub fn exclusive_scan<T: Element>(value: T, identity: T, op: impl Fn(T, T) -> T) -> T {
    let warp = Warp::current();
    warp.shift_up(warp.scan(value, &op), identity)
}

/// A thread's place among the warps of its block.
#[derive(Clone, Copy)]
pub(crate) struct Warp {
    pub lane: u32,
    /// How many lanes there are.
    pub lanes: u32,
    /// Which warp of the block this is, and how many there are.
    pub index: u32,
    pub count: u32,
}

impl Warp {
    /// In a one-dimensional block of `count` whole warps.
    #[inline(always)]
    pub fn among(count: u32) -> Self {
        let thread = thread::threadIdx_x();
        Self { lane: thread % 32, lanes: 32, index: thread / 32, count }
    }

    /// In a block of any shape.
    #[inline(always)]
    pub fn current() -> Self {
        let (width, height) = (thread::blockDim_x(), thread::blockDim_y());
        let row = thread::threadIdx_z() * height + thread::threadIdx_y();
        let (rank, size) =
            (row * width + thread::threadIdx_x(), width * height * thread::blockDim_z());
        // The first arm is for the optimiser, which may know the block from a launch contract.
        let lanes = if size % 32 == 0 { 32 } else { (size - rank / 32 * 32).min(32) };
        Self { lane: rank % 32, lanes, index: rank / 32, count: size.div_ceil(32) }
    }

    #[inline(always)]
    pub fn is_last_lane(self) -> bool {
        self.lane == self.lanes - 1
    }

    #[inline(always)]
    fn shuffle<T: Element>(self, value: T, how: impl Fn(u32, u32, u32) -> u32, by: u32) -> T {
        let words = to_words(value);
        from_words(|at| how(u32::MAX >> (32 - self.lanes), words[at], by))
    }

    /// The last lane's value.
    #[inline(always)]
    pub fn last<T: Element>(self, value: T) -> T {
        self.shuffle(value, warp::shuffle_sync, self.lanes - 1)
    }

    /// The value of the lane below, or `first` in lane 0.
    #[inline(always)]
    pub fn shift_up<T: Element>(self, value: T, first: T) -> T {
        let below = self.shuffle(value, warp::shuffle_up_sync, 1);
        if self.lane == 0 { first } else { below }
    }

    /// An inclusive scan.
    #[device]
    pub fn scan<T: Element>(self, mut value: T, op: &impl Fn(T, T) -> T) -> T {
        #[unroll]
        for step in 0..5 {
            let below = self.shuffle(value, warp::shuffle_up_sync, 1 << step);
            if self.lane >= 1 << step {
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
