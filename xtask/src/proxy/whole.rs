//! Works out how often a launch runs each machine instruction, by the rule in `docs/contributing/benchmark.md`.
//!
//! The simulator counts lines of PTX, and `ptxas` says which line each instruction came from. But
//! `ptxas` also moves instructions, predicates them and unrolls loops. So an instruction's own line
//! does not decide: each basic block gets one count, from the instructions that can't have moved.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;

use super::flow::Flow;
use super::sass::Instruction;

/// How many times a warp ran each line of PTX.
pub type LineCounts = BTreeMap<usize, u64>;

/// How many times a warp runs each instruction of an entry.
pub fn runs(code: &[Instruction], ptx: &str, counts: &LineCounts) -> Result<Vec<u64>> {
    let lines: Vec<&str> = ptx.lines().collect();
    let mut estimate =
        Estimate { code, lines, counts, unspent: counts.clone(), runs: vec![0; code.len()] };
    let (mut seen, mut open) = (BTreeSet::new(), vec![0]);
    while let Some(start) = open.pop() {
        if !seen.insert(start) {
            continue;
        }
        let flow = Flow::new(code, start)?;
        estimate.function(&flow);
        for (&call, &callee) in flow.callees.iter().filter(|(call, _)| flow.order.contains(call)) {
            if calls_routine(&code[call]) {
                for at in Flow::new(code, callee)?.usual_path() {
                    estimate.runs[at] += estimate.runs[call];
                }
            } else {
                open.push(callee);
            }
        }
    }
    Ok(estimate.runs)
}

/// Whether it calls one of `ptxas`'s own functions, such as division, which have no PTX.
fn calls_routine(instruction: &Instruction) -> bool {
    instruction.is("CALL") && instruction.text.contains("$__internal")
}

struct Estimate<'a> {
    code: &'a [Instruction],
    lines: Vec<&'a str>,
    counts: &'a LineCounts,
    /// The runs of each line that no copy of it has been given yet.
    unspent: LineCounts,
    runs: Vec<u64>,
}

impl Estimate<'_> {
    fn function(&mut self, flow: &Flow) {
        let (blocks, dominators) = (blocks(flow), dominators(flow));
        let anchors: Vec<_> = blocks.iter().map(|block| self.anchors(block.clone())).collect();
        let mut instances = BTreeMap::<usize, usize>::new();
        anchors.iter().flatten().for_each(|(&line, _)| *instances.entry(line).or_default() += 1);
        for (index, block) in blocks.iter().enumerate() {
            let start = block.start;
            let is_head = flow.loops.iter().any(|other| other.head == start);
            // The last instruction that must come before the block, and not in a loop that has ended.
            let in_ended_loop = |at: &usize| {
                let mut loops = flow.loops.iter();
                loops.any(|other| other.body.contains(at) && !other.body.contains(&start))
            };
            let mut before = std::iter::successors(dominators[start], |&at| dominators[at]);
            let parent = before.find(|at| !in_ended_loop(at));
            let entries = parent.map(|at| self.runs[at]);
            let most = if is_head && entries != Some(0) { None } else { entries };

            let is_slow_path = |call: &Instruction| {
                let parent = parent.map(|at| &self.code[at]);
                calls_routine(call)
                    && parent.is_some_and(|test| test.is("BRA") && test.line == call.line)
            };
            let runs = if self.code[block.clone()].iter().any(is_slow_path) {
                0
            } else if let Some(runs) = self.only_access(block.clone(), &instances) {
                runs / anchors[index].values().min().unwrap_or(&1)
            } else {
                let mut copied = anchors[index].clone();
                copied.retain(|line, copies| *copies > 1 || instances[line] > 1);
                let share = |(&line, &copies): (&usize, &u64)| {
                    let later = anchors[index + 1..].iter().filter_map(|other| other.get(&line));
                    self.share(line, copies, later.copied().max(), entries.unwrap_or(1))
                };
                let shares = median(copied.iter().map(share).collect());
                let mostly_copied = shares.filter(|_| 2 * copied.len() > anchors[index].len());
                let runs =
                    mostly_copied.or_else(|| self.guess(block.clone())).or(entries).unwrap_or(0);
                runs.min(most.unwrap_or(u64::MAX))
            };
            for (line, copies) in &anchors[index] {
                let unspent = self.unspent.entry(*line).or_default();
                *unspent = unspent.saturating_sub(runs * copies);
            }
            self.runs[block.clone()].fill(runs);
        }
    }

    /// The operation of the PTX that an instruction came from, such as `ld`.
    fn source(&self, instruction: &Instruction) -> &str {
        let line = self.lines.get(instruction.line.wrapping_sub(1)).unwrap_or(&"");
        let word = line.split_whitespace().find(|word| !word.starts_with('@'));
        word.and_then(|word| word.split(['.', ';']).next()).unwrap_or_default()
    }

    fn count(&self, instruction: &Instruction) -> u64 {
        self.counts.get(&instruction.line).copied().unwrap_or(0)
    }

    fn is_access(&self, instruction: &Instruction) -> bool {
        let is_spill = instruction.is("LDL") || instruction.is("STL");
        instruction.bits().is_some()
            && !is_spill
            && ["ld", "st"].contains(&self.source(instruction))
    }

    /// How many copies a block has of each line that becomes one instruction.
    fn anchors(&self, block: Range<usize>) -> BTreeMap<usize, u64> {
        let is_arithmetic = |instruction: &Instruction| {
            instruction.is_arithmetic()
                && ["add", "sub", "mul", "fma"].contains(&self.source(instruction))
        };
        let mut copies = BTreeMap::new();
        for instruction in &self.code[block] {
            if self.is_access(instruction) || is_arithmetic(instruction) {
                *copies.entry(instruction.line).or_default() += 1;
            }
        }
        copies
    }

    /// The count of an access that has no guard and is in no other block, and so runs as its line does.
    fn only_access(&self, block: Range<usize>, instances: &BTreeMap<usize, usize>) -> Option<u64> {
        let is_exact = |instruction: &&Instruction| {
            self.is_access(instruction)
                && !instruction.is_conditional()
                && instances[&instruction.line] == 1
        };
        self.code[block].iter().filter(is_exact).map(|access| self.count(access)).max()
    }

    /// The runs of a block that has some `copies` of a line, of which a `later` block may have more.
    /// On each of a loop's `entries`, its longest unrolled copy runs for as long as it can.
    fn share(&self, line: usize, copies: u64, later: Option<u64>, entries: u64) -> u64 {
        let (unspent, entries) = (self.unspent.get(&line).copied().unwrap_or(0), entries.max(1));
        match later {
            Some(more) if more > copies => unspent % (more * entries) / copies,
            Some(fewer) if fewer < copies => unspent / (copies * entries) * entries,
            _ => unspent / copies,
        }
    }

    /// The median count of a block's instructions, or that of the test which ends it if that is more.
    fn guess(&self, block: Range<usize>) -> Option<u64> {
        let last = &self.code[block.end - 1];
        // The simulator counts neither a function's opening brace nor a plain jump.
        let is_counted =
            |instruction: &&Instruction| !["{", "bra"].contains(&self.source(instruction));
        let counts = self.code[block].iter().filter(is_counted).map(|other| self.count(other));
        let test = (last.is_conditional() && ends_block(last)).then(|| self.count(last));
        median(counts.collect()).max(test)
    }
}

fn median(mut values: Vec<u64>) -> Option<u64> {
    values.sort();
    values.get(values.len() / 2).copied()
}

fn ends_block(instruction: &Instruction) -> bool {
    ["BRA", "BRX", "EXIT", "RET", "BPT"].contains(&instruction.name())
}

/// A function's basic blocks, each after those that lead to it.
fn blocks(flow: &Flow) -> Vec<Range<usize>> {
    let code = flow.code;
    let mut starts = BTreeSet::from([flow.start, code.len()]);
    for (at, instruction) in code.iter().enumerate() {
        if ends_block(instruction) || instruction.is("CALL") && !flow.callees.contains_key(&at) {
            starts.extend(instruction.targets.iter().chain([&(at + 1)]));
        }
    }
    let block = |&start: &usize| Some(*starts.get(&start)?..*starts.range(start + 1..).next()?);
    flow.order.iter().rev().filter_map(block).collect()
}

/// The immediate dominator of each instruction.
fn dominators(flow: &Flow) -> Vec<Option<usize>> {
    let mut rank = vec![0; flow.code.len()];
    flow.order.iter().enumerate().for_each(|(place, &at)| rank[at] = place);
    let mut dominators = vec![None; flow.code.len()];
    for &at in flow.order.iter().rev() {
        for &to in &flow.forward[at] {
            let (mut a, mut b) = (at, dominators[to].unwrap_or(at));
            while a != b {
                let later = if rank[a] < rank[b] { &mut a } else { &mut b };
                *later = dominators[*later].unwrap_or(flow.start);
            }
            dominators[to] = Some(a);
        }
    }
    dominators
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proxy::sass::sample;

    /// Each of `lines` is an operation of PTX and its count.
    fn estimate(lines: &[(&str, u64)], code: &str) -> Vec<u64> {
        let ptx = String::from_iter(lines.iter().map(|(text, _)| format!("{text}\n")));
        let counts = (1..).zip(lines.iter().map(|&(_, count)| count)).collect();
        runs(&sample(code), &ptx, &counts).unwrap()
    }

    #[test]
    fn predicated_and_hoisted_instructions_run_with_their_block() {
        let lines = [("ld", 4), ("add", 1), ("st", 1), ("mul", 40), ("ret", 4)];
        let code = "LDG #1; IMAD #4; @P0 FADD #2; @P0 STG #3; EXIT #5";
        assert_eq!(estimate(&lines, code), [4; 5]);
    }

    #[test]
    fn an_unrolled_loop_shares_its_iterations_with_its_remainder() {
        let lines = [("mov", 2), ("fma", 14), ("bra", 14), ("ret", 2)];
        let unrolled = "FFMA #2; FFMA #2; FFMA #2";
        let code = format!("MOV #1; {unrolled}; @P0 BRA 0x1 #3; FFMA #2; @P0 BRA 0x5 #3; EXIT #4");
        assert_eq!(estimate(&lines, &code), [2, 4, 4, 4, 4, 2, 2, 2]);
        let code = format!("MOV #1; FFMA #2; @P0 BRA 0x1 #3; {unrolled}; @P0 BRA 0x3 #3; EXIT #4");
        assert_eq!(estimate(&lines, &code), [2, 2, 2, 4, 4, 4, 4, 2]);
    }

    #[test]
    fn a_routine_counts_unless_it_is_a_slow_path() {
        let lines = [("div", 3), ("ret", 3)];
        let code = "@P0 BRA 0x2 #1; CALL $__internal 0x3 #1; EXIT #2; FMUL #2; RET #2";
        assert_eq!(estimate(&lines, code), [3, 0, 3, 0, 0]);
        let code = "MOV #1; CALL $__internal 0x3 #1; EXIT #2; FMUL #2; RET #2";
        assert_eq!(estimate(&lines, code), [3; 5]);
    }
}
