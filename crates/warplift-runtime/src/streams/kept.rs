//! Stops a graph from changing memory that a kernel has kept, as it can a `&'static [T]`.
//!
//! Once a buffer is borrowed for good, the borrow checker refuses any new use that conflicts. But a
//! graph that was captured earlier holds the memory with no borrow, so it is marked as outdated here.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// What kernels have kept of one allocation, and the graphs that use it.
#[derive(Default)]
pub(crate) struct Kept {
    /// Each range's address and size. A view's size is not known, and is 0 here.
    ranges: BTreeSet<(u64, usize)>,
    /// Whether one is an output, which a replay of its own launch would give to a kernel again.
    has_output: bool,
    /// Each graph's mark, and whether the graph writes to the allocation.
    graphs: Vec<(Weak<AtomicBool>, bool)>,
}

impl Kept {
    pub fn add_graph(&mut self, is_outdated: &Arc<AtomicBool>, writes: bool) {
        is_outdated.fetch_or(self.has_output, Relaxed);
        self.graphs.retain(|(mark, _)| mark.strong_count() != 0);
        match self.graphs.iter_mut().find(|(mark, _)| mark.as_ptr() == Arc::as_ptr(is_outdated)) {
            Some((_, wrote)) => *wrote |= writes,
            None => self.graphs.push((Arc::downgrade(is_outdated), writes)),
        }
    }

    /// Notes a range that a kernel may keep. It can write to an output, or to one that has atomics.
    pub fn add(&mut self, range: (u64, usize), is_output: bool, has_atomics: bool) {
        self.has_output |= is_output;
        // A graph that was captured since the range was first kept has passed the borrow checker. That
        // proves nothing of one that writes plain values, as the compiler may only have suspected the keep.
        if self.ranges.insert(range) || !(is_output || has_atomics) {
            let conflicting =
                self.graphs.iter().filter(|(_, writes)| *writes || is_output || has_atomics);
            conflicting
                .filter_map(|(mark, _)| mark.upgrade())
                .for_each(|mark| mark.store(true, Relaxed));
        }
    }
}
