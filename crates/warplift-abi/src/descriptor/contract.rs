//! What a kernel asks of its launches. [`rules`](crate::rules) turns this into predicates.

use super::{List, Text};
use crate::predicate::Term;

/// A kernel's `#[launch_contract]`, `#[launch_bounds]`, `#[cluster_launch]` and `#[cooperative_launch]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Contract {
    /// How many axes a launch may use, or 0 if there is no `#[launch_contract]`.
    pub domain: u32,
    /// The bounds on its blocks and clusters.
    pub bounds: Bounds,
    /// The fewest and the most bytes of dynamic shared memory.
    pub dynamic_shared: [u32; 2],
    /// Whether those were written as a range, and not as one size.
    pub is_shared_range: bool,
    /// The oldest compute capability, or zeros.
    pub capability: [u32; 2],
    /// Whether each thread's position fits in 32 bits.
    pub u32_coordinates: bool,
    /// Whether all blocks must be resident at once.
    pub cooperative: bool,
}

impl Contract {
    /// That of a kernel with none of the attributes.
    pub const NONE: Self = Self {
        domain: 0,
        bounds: Bounds::NONE,
        dynamic_shared: [0; 2],
        is_shared_range: false,
        capability: [0; 2],
        u32_coordinates: false,
        cooperative: false,
    };

    /// The exact shape of a block, if there is one.
    pub const fn block(&self) -> Option<[u32; 3]> {
        if let [0, 0, 0] = self.bounds.block { None } else { Some(self.bounds.block) }
    }

    /// The shape of a cluster, if there are clusters.
    pub const fn cluster(&self) -> Option<[u32; 3]> {
        if let [0, 0, 0] = self.bounds.cluster { None } else { Some(self.bounds.cluster) }
    }
}

/// The part of a contract that the compiled code states too. Zero means no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Bounds {
    /// The most threads in a block.
    pub max_threads: u32,
    /// The fewest blocks that should fit on one multiprocessor.
    pub min_blocks: u32,
    /// The exact shape of a block, which supersedes `max_threads`.
    pub block: [u32; 3],
    /// The exact shape of a cluster.
    pub cluster: [u32; 3],
    /// The least alignment of dynamic shared memory.
    pub dynamic_shared_alignment: u32,
}

impl Bounds {
    /// No bounds.
    pub const NONE: Self = Self {
        max_threads: 0,
        min_blocks: 0,
        block: [0; 3],
        cluster: [0; 3],
        dynamic_shared_alignment: 0,
    };
}

/// One comparison of a contract's `requires`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Requirement {
    /// As messages show it.
    pub text: Text,
    /// As a [predicate](crate::predicate).
    pub terms: List<Term>,
}

/// How an index space gives each thread of a line or a plane a tile of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Partition {
    /// How many axes a launch may use, or 0 if any launch will do.
    pub rank: u32,
    /// The rows of a thread's tile.
    pub rows: usize,
    /// The fewest elements that a row of the output must have for a tile to fit.
    pub columns: usize,
    /// The length of the output's rows, if it is a constant.
    pub width: usize,
    /// Whether a launch passes the width instead, after the output's length.
    pub passes_width: bool,
}

impl Partition {
    /// Asks nothing.
    pub const NONE: Self = Self { rank: 0, ..Self::LINE };
    /// That of a one-dimensional launch.
    pub const LINE: Self = Self { rank: 1, rows: 1, columns: 1, width: 1, passes_width: false };

    /// That of a two-dimensional launch.
    pub const fn plane(rows: usize, columns: usize, width: usize) -> Self {
        Self { rank: 2, rows, columns, width, passes_width: false }
    }
}
