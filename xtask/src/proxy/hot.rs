//! Finds the hot path through a kernel's machine code, by the rule in `docs/contributing/benchmark.md`.

use std::cmp::Reverse;

use anyhow::{Context, Result};

use super::flow::{Flow, Loop, is_end};

/// Where a kernel's work repeats.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Nowhere: an iteration goes from the entry to an exit.
    Whole,
    /// In a loop that holds no other.
    Inner,
    /// In a loop that no other holds.
    Outer,
}

/// The instruction that marks work, in one pass of a kernel over its data.
#[derive(Default)]
pub struct Marker {
    pub opcode: String,
    /// How many make one unit. A memory access counts once for each 32 bits.
    pub per_unit: u32,
    /// Opcodes that a loop must lack, to tell this pass from the kernel's others.
    pub without: Vec<String>,
}

/// One iteration of the hot loop.
pub struct Iteration {
    /// The indices of its instructions.
    pub path: Vec<usize>,
    pub units: f64,
    /// Whether it goes once through another loop, whose further iterations are not counted.
    pub undercounts: bool,
}

/// Of two paths, the one with the greater rank is taken to be the one that runs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    markers: u32,
    bits: u32,
    calls: Reverse<u32>,
    arithmetic: u32,
    instructions: Reverse<u32>,
}

impl Flow<'_> {
    /// The iteration with the most work.
    pub fn hottest(&self, scope: Scope, marker: &Marker) -> Result<Iteration> {
        let holds = |outer: &Loop, inner: &Loop| {
            outer.head != inner.head && outer.body.contains(&inner.head)
        };
        let has = |of: &Loop, opcode: &str| of.body.iter().any(|&at| self.code[at].is(opcode));
        let suits = |candidate: &&Loop| {
            let nested = |other| match scope {
                Scope::Inner => holds(candidate, other),
                _ => holds(other, candidate),
            };
            !self.loops.iter().any(nested)
                && !marker.without.iter().any(|opcode| has(candidate, opcode))
        };
        let best = match scope {
            Scope::Whole => self.whole(marker),
            _ => {
                let iteration = |candidate: &Loop| {
                    self.best(candidate.head, |at| candidate.latches.contains(&at), marker)
                };
                let iterations = self.loops.iter().filter(suits).filter_map(iteration);
                iterations.max_by_key(|(rank, _)| (rank.markers, rank.instructions))
            }
        };
        let best = best.filter(|(rank, _)| rank.markers > 0);
        let (rank, mut path) =
            best.with_context(|| format!("no hot path has `{}`", marker.opcode))?;
        let mut undercounts = self.loops.iter().any(|other| path[1..].contains(&other.head));
        for &callee in path.clone().iter().filter_map(|at| self.callees.get(at)) {
            let callee = Flow::new(self.code, callee)?;
            let (rank, inside) = callee.whole(marker).context("a function never returns")?;
            undercounts |=
                rank.calls.0 > 0 || callee.loops.iter().any(|other| inside.contains(&other.head));
            path.extend(inside);
        }
        let units = f64::from(rank.markers) / f64::from(marker.per_unit);
        Ok(Iteration { path, units, undercounts })
    }

    /// The instructions on the usual path through the function, by the same ranking.
    pub fn usual_path(&self) -> Vec<usize> {
        self.whole(&Marker::default()).unwrap_or_default().1
    }

    fn whole(&self, marker: &Marker) -> Option<(Rank, Vec<usize>)> {
        self.best(self.start, |at| is_end(&self.code[at]), marker)
    }

    /// The forward path of the highest rank from `start` to an instruction that `ends` one.
    fn best(
        &self,
        start: usize,
        ends: impl Fn(usize) -> bool,
        marker: &Marker,
    ) -> Option<(Rank, Vec<usize>)> {
        let mut best: Vec<Option<(Rank, Option<usize>)>> = vec![None; self.code.len()];
        for &at in &self.order {
            let onward = self.forward[at].iter().filter_map(|&to| Some((best[to]?.0, Some(to))));
            best[at] = onward.chain(ends(at).then(Default::default)).max();
            let Some((rank, _)) = &mut best[at] else { continue };
            let instruction = &self.code[at];
            let bits = self.code[at].bits().unwrap_or(0);
            rank.markers += u32::from(instruction.is(&marker.opcode)) * (bits / 32).max(1);
            rank.bits += bits;
            rank.calls.0 += u32::from(self.callees.contains_key(&at));
            rank.arithmetic += u32::from(instruction.is_arithmetic());
            rank.instructions.0 += 1;
        }
        Some((best[start]?.0, std::iter::successors(Some(start), |&at| best[at]?.1).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The length and units of the hot iteration, and whether it undercounts.
    fn iteration(scope: Scope, opcode: &str, code: &str) -> (usize, f64, bool) {
        let code = crate::proxy::sass::sample(code);
        let marker = Marker { opcode: opcode.into(), per_unit: 1, without: vec!["MUFU".into()] };
        let iteration = Flow::new(&code, 0).unwrap().hottest(scope, &marker).unwrap();
        (iteration.path.len(), iteration.units, iteration.undercounts)
    }

    #[test]
    fn picks_the_path_that_does_the_work() {
        use Scope::*;
        #[rustfmt::skip]
        let cases = [
            // The unrolled copy, not the remainder, nor another pass's loop.
            (Inner, "FFMA", "FFMA; FFMA; @P0 BRA 0x0; FFMA; @P0 BRA 0x3; FFMA; FFMA; FFMA; MUFU; @P0 BRA 0x5; EXIT", (3, 2.0, false)),
            // Of two versions with the same work, the shorter. A wide load counts by its words.
            (Outer, "LDG", "@P0 BRA 0x5; LDG.E.64; ISETP; @P0 BRA 0x1; EXIT; LDG.E.64; @P0 BRA 0x5; EXIT", (2, 2.0, false)),
            // A guarded load is taken, and a slow path's call and an early exit are not.
            (Whole, "STG", "@P0 EXIT; @P0 BRA 0x3; LDG.E; @P1 BRA 0x5; CALL.REL.NOINC 0x7; STG.E; EXIT; FADD; RET.REL.NODEC R2 0x0", (6, 1.0, false)),
            // A call that can't be avoided costs its function.
            (Whole, "STG", "CALL.REL.NOINC 0x3; STG.E; EXIT; FADD; RET.REL.NODEC R2 0x0", (5, 1.0, false)),
            // A panic's stores are no work, and its check is counted.
            (Whole, "STG", "@P0 BRA 0x3; STG.E; EXIT; CALL.REL.NOINC 0x4; STG.E.128; BPT.TRAP 0x1", (3, 1.0, false)),
            // A loop whose iterations are unknown is reported.
            (Outer, "STG", "MOV; IADD3; @P0 BRA 0x1; STG.E; @P1 BRA 0x0; EXIT", (5, 1.0, true)),
        ];
        for (scope, opcode, code, expected) in cases {
            assert_eq!(iteration(scope, opcode, code), expected, "{code}");
        }
    }
}
