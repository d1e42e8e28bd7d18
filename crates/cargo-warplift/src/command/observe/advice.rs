//! Picks the few lines of a profile that are most worth changing.

use std::collections::BTreeMap;

use serde::Serialize;

use super::counts::{Counts, Kernel, grouped};
use super::divergence;
use super::grids::Idleness;
use super::source::Location;

const SHOWN: usize = 3;
/// Waste below this share of its kernel's instructions is not worth a mention.
const LEAST: f64 = 0.01;

#[derive(Serialize)]
pub struct Advice {
    pub kind: &'static str,
    pub kernel: String,
    pub location: Location,
    pub message: String,
    pub help: &'static str,
    #[serde(skip)]
    waste: f64,
}

/// A kind of waste. Its size is in instructions of a warp, roughly, and serves only to rank.
struct Rule {
    kind: &'static str,
    waste: fn(&Counts) -> f64,
    message: fn(&Counts) -> String,
    help: &'static str,
}

const RULES: [Rule; 5] = [
    Rule {
        kind: "uncoalesced",
        waste: |counts| match counts.sectors as f64 / counts.needed_sectors.max(1) as f64 {
            ..1.5 => 0.0,
            _ => (counts.sectors - counts.needed_sectors) as f64,
        },
        message: |counts| {
            format!(
                "global accesses move {} sectors, where {} would do",
                grouped(counts.sectors),
                grouped(counts.needed_sectors)
            )
        },
        help: "let neighbouring lanes reach neighbouring elements, or go through shared memory",
    },
    Rule {
        kind: "bank-conflicts",
        waste: |counts| counts.bank_conflicts as f64,
        message: |counts| {
            format!(
                "{} shared accesses take {} extra passes for bank conflicts",
                grouped(counts.shared_accesses),
                grouped(counts.bank_conflicts)
            )
        },
        help: "pad each row by one element, or swizzle the columns",
    },
    Rule {
        kind: "local-memory",
        waste: |counts| counts.local_bytes as f64 / 32.0,
        message: |counts| format!("{} bytes go through local memory", grouped(counts.local_bytes)),
        help: "an array stays in registers only if every index is a constant, so unroll its loops",
    },
    Rule {
        kind: "atomics",
        waste: |counts| counts.atomics.saturating_sub(counts.instructions) as f64 / 4.0,
        message: |counts| format!("lanes make {} atomic operations", grouped(counts.atomics)),
        help: "where lanes update the same place, combine their values in the warp or block first",
    },
    Rule {
        kind: "checks",
        waste: |counts| 2.0 * counts.checks as f64,
        message: |counts| {
            format!(
                "warps execute {} bounds checks or other tests for a panic",
                grouped(counts.checks)
            )
        },
        help: "take a slice of the right length before the loop, or use an iterator or a view",
    },
];

const DIVERGENCE: Rule = Rule {
    kind: "divergence",
    waste: |counts| match counts.mean_lanes() {
        ..24.0 => counts.instructions as f64 - counts.lanes as f64 / 32.0,
        _ => 0.0,
    },
    message: |counts| {
        format!("only {:.1} of a warp's 32 lanes are active here", counts.mean_lanes())
    },
    help: "let the lanes of a warp take the same branches, and make blocks a multiple of 32",
};

/// The worst line of each kind in each kernel, and of those the worst few. Then the idlest grid.
pub fn choose(kernels: &[Kernel]) -> Vec<Advice> {
    let worst = |kernel: &Kernel, lines: &BTreeMap<Location, Counts>, rule: &Rule| {
        let lines = lines.iter().map(|(at, counts)| ((rule.waste)(counts), at, counts));
        let (waste, location, counts) = lines.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (waste > LEAST * kernel.total.instructions as f64).then(|| Advice {
            kind: rule.kind,
            kernel: kernel.path.clone(),
            location: location.clone(),
            message: (rule.message)(counts),
            help: rule.help,
            waste,
        })
    };
    let pairs = kernels.iter().flat_map(|kernel| RULES.iter().map(move |rule| (kernel, rule)));
    let mut all: Vec<_> =
        pairs.filter_map(|(kernel, rule)| worst(kernel, &kernel.lines, rule)).collect();
    let divergent = |kernel| worst(kernel, &divergence::lines(kernel), &DIVERGENCE);
    all.extend(kernels.iter().filter_map(divergent));
    all.extend(kernels.iter().filter_map(unfused));
    all.sort_by(|a, b| b.waste.total_cmp(&a.waste));
    // Instances of a generic kernel share their lines.
    let mut seen = std::collections::HashSet::new();
    all.retain(|advice| seen.insert((advice.kind, advice.location.clone())));
    all.truncate(SHOWN);
    // A program that is run on little data has many small grids, which must not hide its other faults.
    all.extend(kernels.iter().flat_map(idle_grids).max_by(|a, b| a.waste.total_cmp(&b.waste)));
    all
}

/// A grid is the whole kernel's, so each is shown at the first of the user's lines.
fn idle_grids(kernel: &Kernel) -> impl Iterator<Item = Advice> {
    kernel.grids.iter().filter_map(|(grid, work)| {
        let (waste, Idleness { kind, message, help }) = grid.idleness(work, kernel.registers)?;
        let lines = kernel.ptx_lines.keys().map(|&line| kernel.ptx.source_line(line));
        let location = lines.min_by_key(|at| (at.file == "<PTX>", !at.is_own()))?;
        Some(Advice { kind, kernel: kernel.path.clone(), location, message, help, waste })
    })
}

/// The option is the whole kernel's, so all its lines count, and the busiest is shown.
fn unfused(kernel: &Kernel) -> Option<Advice> {
    let mut lines = BTreeMap::<Location, u64>::new();
    for line in &kernel.ptx.fusible {
        let Some(counts) = kernel.ptx_lines.get(line) else { continue };
        *lines.entry(kernel.ptx.source_line(*line)).or_default() += counts.instructions;
    }
    let saved: u64 = lines.values().sum();
    let (location, _) = lines.into_iter().max_by_key(|&(_, count)| count)?;
    (saved as f64 > LEAST * kernel.total.instructions as f64).then(|| Advice {
        kind: "unfused",
        kernel: kernel.path.clone(),
        location,
        message: format!(
            "fusing multiply-adds in dependencies would save {} of {} instructions",
            grouped(saved),
            grouped(kernel.total.instructions)
        ),
        help: "write `#[kernel(fmad_in_dependencies)]`, if none of them relies on exact rounding",
        waste: saved as f64,
    })
}
