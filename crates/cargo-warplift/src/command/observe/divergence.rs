//! Tells lanes that diverge from one lane that acts for its warp on purpose.
//!
//! A warp's sum is stored by one lane, and a bulk copy is issued by one thread. Neither could use more.

use std::collections::BTreeMap;

use super::counts::{Counts, Kernel};
use super::source::Location;

/// If lone lanes run more of a kernel than this, they are doing its work.
const MOSTLY: f64 = 0.75;

/// The counts of each line of source, without what one lane does for its warp.
pub fn lines(kernel: &Kernel) -> BTreeMap<Location, Counts> {
    let is_lone = |counts: &Counts| counts.lanes == counts.instructions;
    let all = kernel.ptx_lines.values();
    let lone: f64 =
        all.clone().filter(|counts| is_lone(counts)).map(|counts| counts.instructions as f64).sum();
    // A lane that runs an instruction more often than its warp runs any has a loop of its own.
    let most_by_warps =
        all.filter(|counts| !is_lone(counts)).map(|counts| counts.instructions).max();
    let is_mostly_lone = lone > MOSTLY * kernel.total.instructions as f64;
    let has_producer = issues_bulk_copies(kernel);
    let mut lines = BTreeMap::<_, Counts>::new();
    for (&line, counts) in &kernel.ptx_lines {
        let is_brief = !is_mostly_lone && Some(counts.instructions) <= most_by_warps;
        if !(is_lone(counts) && (has_producer || is_brief)) {
            lines.entry(kernel.ptx.source_line(line)).or_default().add(counts, |count| count);
        }
    }
    lines
}

fn issues_bulk_copies(kernel: &Kernel) -> bool {
    let mut lines = (1..).zip(kernel.ptx.text.lines());
    lines.any(|(number, text)| {
        text.contains(".async.bulk") && kernel.ptx_lines.contains_key(&number)
    })
}

#[cfg(test)]
mod tests {
    use super::super::source::Ptx;
    use super::*;

    /// The lines that are left, of a kernel whose lines have these instructions and lanes for each.
    fn left(text: &str, counts: &[(u64, u64)]) -> Vec<u32> {
        let mut kernel = Kernel { ptx: Ptx::new(text.into()).into(), ..Kernel::default() };
        for (line, &(instructions, lanes)) in (1..).zip(counts) {
            let counts = Counts { instructions, lanes: instructions * lanes, ..Counts::default() };
            kernel.total.add(&counts, |count| count);
            kernel.ptx_lines.insert(line, counts);
        }
        lines(&kernel).into_keys().map(|at| at.line).collect()
    }

    #[test]
    fn only_a_brief_lane_or_a_producer_is_left_out() {
        assert_eq!(left("", &[(10, 32), (10, 1), (10, 8)]), [1, 3]);
        assert_eq!(left("bra;\ncp.async.bulk.tensor;", &[(10, 32), (900, 1), (10, 8)]), [1, 3]);
        // A loop in one lane, a way for each lane, and blocks of one thread.
        assert_eq!(left("", &[(10, 32), (20, 1)]), [1, 2]);
        assert_eq!(left("", &[(10, 32), (10, 1), (10, 1), (10, 1), (10, 1)]).len(), 5);
        assert_eq!(left("", &[(10, 1)]), [1]);
    }
}
