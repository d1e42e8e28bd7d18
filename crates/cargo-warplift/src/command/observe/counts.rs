//! What `profile` knows of a kernel: its counts, in all and by source line.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::grids::{Grid, Work};
use super::source::{Location, Ptx};
use super::variants::Choices;

/// Bytes in a sector.
pub const SECTOR: u64 = 32;

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The journal has these as an array, in this order.
        #[derive(Clone, Copy, Default, Deserialize, Serialize)]
        pub struct Counts {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Counts {
            /// Adds `other`, each count as `scale` makes it.
            pub fn add(&mut self, other: &Self, scale: impl Fn(u64) -> u64) {
                $(self.$name = self.$name.saturating_add(scale(other.$name));)*
            }
        }
    };
}

counts! {
    /// One for each warp that executes one.
    instructions,
    /// The active lanes of those.
    lanes,
    sectors,
    needed_sectors,
    shared_accesses,
    bank_conflicts,
    local_bytes,
    atomics,
    checks,
    flops,
}

/// The headings of [`Counts::cells`].
pub const HEADINGS: [&str; 8] =
    ["instructions", "lanes", "sectors", "needed", "conflicts", "local B", "atomics", "checks"];

impl Counts {
    pub fn mean_lanes(&self) -> f64 {
        self.lanes as f64 / self.instructions.max(1) as f64
    }

    /// A row of a table, in which `zero` stands for none.
    pub fn cells(&self, zero: &str) -> [String; 8] {
        let show = |count: u64| if count == 0 { zero.into() } else { grouped(count) };
        [
            show(self.instructions),
            format!("{:.1}", self.mean_lanes()),
            show(self.sectors),
            show(self.needed_sectors),
            show(self.bank_conflicts),
            show(self.local_bytes),
            show(self.atomics),
            show(self.checks),
        ]
    }
}

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// All the launches of one kernel.
#[derive(Default)]
pub struct Kernel {
    pub path: String,
    pub entry: String,
    pub ptx: Rc<Ptx>,
    pub architecture: u32,
    pub launches: u64,
    pub blocks: u64,
    pub blocks_run: u64,
    /// Those that its launches touched, each launch counting a sector once.
    pub distinct_sectors: u64,
    pub total: Counts,
    /// By line of the PTX, and once all launches are in, by line of the source.
    pub ptx_lines: BTreeMap<u32, Counts>,
    pub lines: BTreeMap<Location, Counts>,
    pub grids: BTreeMap<Grid, Work>,
    pub registers: Option<u32>,
    pub choices: Choices,
}

impl Kernel {
    /// The shape of its largest launches.
    pub fn largest(&self) -> Option<&Grid> {
        Some(self.grids.iter().max_by_key(|(_, work)| work.instructions / work.launches)?.0)
    }

    /// The share of a multiprocessor's warps that it can fill, if its registers are known.
    pub fn occupancy(&self) -> Option<f64> {
        let grid = self.largest().filter(|_| self.registers.is_some())?;
        Some(f64::from(grid.fitting_warps(self.registers)) / f64::from(grid.resident_warps[1]))
    }

    /// Some of its operations for each byte of global memory: if every sector moves each time, and if only once.
    pub fn intensity(&self, operations: f64) -> Option<[f64; 2]> {
        let per_byte = |sectors: u64| operations / (sectors as f64 * SECTOR as f64);
        (operations > 0.0 && self.distinct_sectors > 0)
            .then(|| [per_byte(self.total.sectors), per_byte(self.distinct_sectors)])
    }
}
