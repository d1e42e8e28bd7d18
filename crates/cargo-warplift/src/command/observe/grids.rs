//! How much of the GPU a kernel's grids keep busy.

use std::collections::BTreeMap;

use super::counted;
use super::counts::grouped;

/// A grid that keeps more of the multiprocessors busy than this is not worth a mention.
const BUSY: f64 = 0.8;
/// A block of fewer instructions than this takes less time than a launch does.
const SHORT_BLOCK: u64 = 2000;

/// A launch's shape, on its device.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grid {
    pub blocks: u64,
    /// In each block.
    pub warps: u32,
    /// The warps that a multiprocessor holds, registers aside, and the most that it could.
    pub resident_warps: [u32; 2],
    pub multiprocessors: u64,
}

/// What the launches of one shape did.
#[derive(Default)]
pub struct Work {
    pub launches: u64,
    pub instructions: u64,
    /// Operations on tensor cores, by the type of their inputs.
    pub tensor: BTreeMap<String, u64>,
}

impl Grid {
    /// The warps that one multiprocessor holds at once.
    pub fn fitting_warps(&self, registers: Option<u32>) -> u32 {
        // Each quarter of a multiprocessor has 16,384 registers, which a thread takes in eights.
        let by_registers = 16384 / (32 * registers.unwrap_or(0).max(1).next_multiple_of(8)) * 4;
        self.resident_warps[0].min(by_registers / self.warps * self.warps)
    }

    /// The blocks that the whole device holds at once.
    pub fn wave(&self, registers: Option<u32>) -> u64 {
        u64::from(self.fitting_warps(registers) / self.warps).max(1) * self.multiprocessors
    }

    /// The mean multiprocessor's blocks, as a share of the busiest one's.
    pub fn balance(&self) -> f64 {
        self.blocks as f64 / self.blocks.next_multiple_of(self.multiprocessors) as f64
    }

    /// If it leaves multiprocessors with no block, its size in words.
    pub fn shortage(&self) -> Option<String> {
        (self.blocks < self.multiprocessors).then(|| {
            format!("{} on {} multiprocessors", counted(self.blocks, "block"), self.multiprocessors)
        })
    }

    /// If it leaves much of the GPU idle for long enough to matter: the instructions that could have
    /// run meanwhile, and a finding's kind, message and help.
    pub fn idleness(&self, work: &Work, registers: Option<u32>) -> Option<(f64, Idleness)> {
        let (balance, wave) = (self.balance(), self.wave(registers));
        if balance >= BUSY || work.instructions / work.launches / self.blocks < SHORT_BLOCK {
            return None;
        }
        let idle = 100.0 * (1.0 - balance);
        let idleness = match self.shortage() {
            Some(size) => Idleness {
                kind: "small-grid",
                message: format!("a grid of {size} leaves {idle:.0}% of the GPU idle"),
                help: "give each block less to do, as with smaller tiles or split-k, or batch several launches",
            },
            // Blocks that are all resident at once hide each other's latency.
            None if self.blocks <= wave => return None,
            None => Idleness {
                kind: "last-wave",
                message: format!(
                    "{} blocks run in waves of {wave}, and the last has only {}, which leaves {idle:.0}% of the GPU idle",
                    grouped(self.blocks),
                    self.blocks % wave
                ),
                help: "choose a size of tile that fills the last wave, or that makes many waves",
            },
        };
        Some((work.instructions as f64 * (1.0 / balance - 1.0), idleness))
    }
}

pub struct Idleness {
    pub kind: &'static str,
    pub message: String,
    pub help: &'static str,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_and_lopsided_grid_is_a_finding() {
        for (blocks, registers, instructions, expected) in [
            (14, None, 2000, Some("a grid of 14 blocks on 132 multiprocessors leaves 89% of")),
            (14, None, 1999, None),
            (128, None, 2000, None),
            (140, None, 2000, None),
            (
                140,
                Some(168),
                2000,
                Some("140 blocks run in waves of 132, and the last has only 8,"),
            ),
            (264, Some(168), 2000, None),
            (1321, Some(168), 2000, None),
        ] {
            let grid = Grid { blocks, warps: 8, resident_warps: [64, 64], multiprocessors: 132 };
            let work =
                Work { launches: 3, instructions: 3 * blocks * instructions, ..Work::default() };
            match (grid.idleness(&work, registers), expected) {
                (None, None) => {}
                (Some((_, found)), Some(start)) if found.message.starts_with(start) => {}
                (found, _) => panic!("{blocks}: {:?}", found.map(|found| found.1.message)),
            }
        }
    }
}
