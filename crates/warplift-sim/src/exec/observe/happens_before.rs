//! What happens before a thread's next access: for each other thread, a time on its block's clock.
//!
//! The clock is stored as a persistent binary trie over thread numbers. A node's time covers all
//! threads below it, so a warp or a block takes one entry, and a join costs only as much as the two
//! sides differ.

use std::rc::Rc;

/// The heights of the nodes that stand for a warp and for a block.
pub(super) const WARP_BITS: u32 = 5;
pub(super) const BLOCK_BITS: u32 = 10;

#[derive(Clone, Default)]
pub(super) struct VectorClock(Option<Rc<Node>>);

struct Node {
    /// Everything that the threads below did before this time is covered.
    floor: u64,
    /// The greatest floor here or below.
    latest: u64,
    halves: [VectorClock; 2],
}

impl PartialEq for VectorClock {
    /// Compares by identity, so equal contents may still differ.
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }
}

impl VectorClock {
    fn node(floor: u64, halves: [Self; 2]) -> Self {
        let below = halves.iter().filter_map(|half| Some(half.0.as_ref()?.latest));
        Self(Some(Rc::new(Node { floor, latest: below.fold(floor, u64::max), halves })))
    }

    /// Covers the lanes of `mask` in the warp that starts at `thread`, that warp, and its block,
    /// each up to its own time. `height` is the number of bits in a thread's number.
    pub fn of(height: u32, thread: u64, mask: u32, [lanes, warp, block]: [u64; 3]) -> Self {
        let mut known = Self::lanes(mask, 32, lanes);
        if warp != 0 {
            known.join(&Self::node(warp, Default::default()));
        }
        for level in WARP_BITS..height {
            let mut halves = <[Self; 2]>::default();
            halves[(thread >> level & 1) as usize] = known;
            known = Self::node(if level + 1 == BLOCK_BITS { block } else { 0 }, halves);
        }
        known
    }

    fn lanes(mask: u32, width: u32, time: u64) -> Self {
        let (all, half) = (u32::MAX >> (32 - width), width / 2);
        match mask & all {
            0 => Self(None),
            mask if mask == all => Self::node(time, Default::default()),
            mask => Self::node(0, [mask, mask >> half].map(|mask| Self::lanes(mask, half, time))),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether it covers what `thread` did at `time`.
    pub fn covers(&self, height: u32, thread: u64, time: u64) -> bool {
        let (mut at, mut level) = (self, height);
        while let Some(node) = at.0.as_ref().filter(|node| time < node.latest) {
            if time < node.floor {
                return true;
            }
            level -= 1;
            at = &node.halves[(thread >> level & 1) as usize];
        }
        false
    }

    pub fn join(&mut self, other: &Self) {
        if !other.is_empty() && self != other {
            *self = self.union(other);
        }
    }

    fn union(&self, other: &Self) -> Self {
        let (Some(ours), Some(theirs)) = (&self.0, &other.0) else {
            return if self.is_empty() { other } else { self }.clone();
        };
        if self == other || ours.floor >= theirs.latest {
            return self.clone();
        } else if theirs.floor >= ours.latest {
            return other.clone();
        }
        let floor = ours.floor.max(theirs.floor);
        let halves = [0, 1].map(|side| ours.halves[side].union(&theirs.halves[side]));
        let is_same = |node: &Node| node.floor == floor && node.halves == halves;
        match (is_same(theirs), is_same(ours)) {
            (true, _) => other.clone(),
            (_, true) => self.clone(),
            _ => Self::node(floor, halves),
        }
    }
}
