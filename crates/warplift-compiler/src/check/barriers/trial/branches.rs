//! Moves a trial's threads from block to block.
//!
//! Where a condition is not known, the code that it controls is skipped if it has no collective
//! operation, and its results are unknown. Otherwise the threads all go one way, as they would if the
//! data were alike. Where even that might be wrong, the trial gives up on them.

use super::numbers::{Numbers, SHAPE, Threads};
use super::{Frame, Split, Stop, Trial, fields};
use crate::analysis::conditions::Comparison;
use crate::analysis::flow::Loop;
use crate::analysis::uniformity::Subject;
use crate::llvm::{Block, Opcode, Relation, Value};
use crate::program::Scope;
use crate::source::Author;
use crate::traverse::closure;

/// How often a loop repeats before the rest of it is skipped: if its collective operations are all
/// proven uniform, if it has none, and otherwise.
const PROVEN_ITERATIONS: usize = 6;
const PLAIN_ITERATIONS: usize = 10;
const MOST_ITERATIONS: usize = 20;

/// The blocks that threads may run from one block until they come to another.
struct Region {
    blocks: Vec<Block>,
    end: Block,
}

impl Trial<'_> {
    pub(super) fn branch(
        &mut self,
        frame: &mut Frame,
        block: Block,
        threads: Threads,
    ) -> Result<(), Stop> {
        let branch = block.terminator();
        let targets: Vec<_> = block.successors().collect();
        if let [only] = targets[..] {
            return self.go(frame, block, only, threads);
        }
        let cases: Vec<_> = match branch.opcode() {
            Opcode::Switch => branch.cases(),
            _ => vec![(branch.operand(0).ty().zero(), targets[1])],
        };
        let case = |(value, target)| (self.numbers(frame, value, 0).get(0), target);
        let cases: Vec<_> = cases.into_iter().map(case).collect();
        let target = |number: Option<u64>| {
            let found = cases.iter().find(|(case, _)| *case == number);
            number.map(|_| found.map_or(targets[0], |&(_, target)| target))
        };
        let condition = self.numbers(frame, branch.operand(0), 0);
        self.may_vary |= condition.has_arguments();
        let groups = condition.group(threads, target);
        if groups.len() > 1 {
            frame.is_divided = true;
            frame.divided_by |= condition.inputs;
            let around = frame.body.flow.innermost(block);
            let leaves = |around: &Loop| targets.iter().any(|&target| !around.contains(target));
            self.meetings.split(Split {
                site: self.site(branch),
                sides: groups.iter().map(|(_, side)| side.clone()).collect(),
                has_arguments: condition.has_arguments(),
                skips_iterations: self.is_users(branch) && around.is_some_and(is_one_loop),
                leaves_loop: around.is_some_and(leaves),
            });
        }
        for (target, threads) in groups {
            match target {
                Some(target) => self.go(frame, block, target, threads)?,
                None => self.go_blindly(frame, block, threads)?,
            }
        }
        Ok(())
    }

    /// Whether an instruction is not the library's, as the test in `Iterator::filter` is.
    fn is_users(&self, instruction: Value) -> bool {
        let author =
            instruction.frames().next().map(|at| self.code.program.sources.author(at.scope));
        matches!(author, Some(Author::User | Author::Dependency))
    }

    fn go(
        &mut self,
        frame: &mut Frame,
        from: Block,
        to: Block,
        threads: Threads,
    ) -> Result<(), Stop> {
        if frame.body.kept.contains(&to) {
            self.enter(frame, &[from], to, threads);
        } else if frame.body.panics(to) {
            return Err(self.panic(frame, from, to));
        } else {
            self.meetings.exit(&threads);
        }
        Ok(())
    }

    /// Says what would keep threads from going to a panic.
    fn panic(&mut self, frame: &Frame, from: Block, to: Block) -> Stop {
        let Some((condition, targets)) = from.choice() else { return Stop::Panic(Vec::new()) };
        if self.numbers(frame, condition, 0).inputs == SHAPE {
            return Stop::WrongShape;
        }
        let passing = Comparison::of((condition, targets[0] != to));
        let too_small = match passing.map(|passing| (passing.predicate.relation, passing.sides)) {
            Some((Relation::Equal, _)) => return Stop::Panic(Vec::new()),
            Some((Relation::Less | Relation::AtMost, [_, side]) | (_, [side, _])) => side,
            None => condition,
        };
        let inputs = self.numbers(frame, too_small, 0).inputs;
        Stop::Panic(self.memory.keys(inputs))
    }

    /// Queues threads at a block. They come from the first of `from`, by way of any of the others.
    fn enter(&mut self, frame: &mut Frame, from: &[Block], to: Block, threads: Threads) {
        let mut values = Vec::new();
        for phi in to.phis() {
            let mut given = phi.incoming();
            given.retain(|(_, edge)| from.contains(edge));
            given.dedup_by_key(|(value, _)| *value);
            values.extend(fields(phi).map(|field| match given[..] {
                [(value, _)] => {
                    ((phi, field), self.numbers(frame, value, field).with(frame.divided_by))
                }
                _ => ((phi, field), Numbers::unknown()),
            }));
        }
        values.into_iter().for_each(|(register, new)| self.set(frame, register, new, &threads));

        // A loop's blocks run before anything that follows it, and its next iteration after them.
        let flow = &frame.body.flow;
        let position = |block| flow.position(block).expect("a branch leads to it");
        let mut order: Vec<_> = flow.loops_around(to).map(|found| position(found.header)).collect();
        order.reverse();
        if flow.dominates(to, from[0]) {
            order.push(usize::MAX);
        } else if from.len() > 1 || position(to) > position(from[0]) {
            order.push(position(to));
            frame.iterations.remove(&to);
        } else {
            // A cycle with two ways in has no iterations in which threads could join.
            return self.meetings.lose(&threads);
        }
        frame.waiting.entry(order).or_insert((to, Threads::new())).1.extend(threads);
    }

    fn go_blindly(
        &mut self,
        frame: &mut Frame,
        block: Block,
        threads: Threads,
    ) -> Result<(), Stop> {
        let body = frame.body.clone();
        let mut ways = body.successors(block);
        if ways.len() == 1
            && block.successors().all(|target| target == ways[0] || body.panics(target))
        {
            return self.go(frame, block, ways[0], threads);
        }
        let region = Region::new(frame, block, body.post_dominators.path(block).nth(1));
        let region = region.filter(|_| ways.len() > 1);
        if let Some(region) = region.as_ref().filter(|region| !self.meets_in(&region.blocks)) {
            return self.skip(frame, block, region, threads);
        }
        let condition = block.terminator().operand(0);
        let is_uniform = self.uniformity.scope(Subject::Value(condition)) >= Scope::Block;
        if !is_uniform && !self.meetings.are_in_step(&threads) {
            // An `if` with no `else` is there to be entered, as in `thread < 16 && x[thread] > 0`.
            let around = region.filter(|region| !region.blocks.contains(&block));
            let end =
                around.map(|region| region.end).filter(|end| ways.len() == 2 && ways.contains(end));
            let may_enter = !self.meetings.have_missed(&threads);
            ways.retain(|&way| may_enter && end.is_some_and(|end| way != end));
        }
        if ways.is_empty() {
            self.meetings.lose(&threads);
            return Ok(());
        }
        self.meetings.has_guessed |= !is_uniform;
        self.may_vary |= ways.len() > 1;
        // The next guess at this branch is another way, so that a loop ends.
        let earlier = self.guesses.len();
        let [place, times] = self.guesses.entry(block.terminator()).or_insert([earlier, 0]);
        let way = ways[((self.launch.seed >> (*place % 3)) + *times) % ways.len()];
        *times += 1;
        if let Some((_, [then, _])) = block.choice() {
            self.set(frame, (condition, 0), Numbers::same(Some((way == then).into()), 0), &threads);
        }
        self.go(frame, block, way, threads)
    }

    /// Counts a loop's iterations, and once there have been enough, moves its threads past it.
    pub(super) fn cuts_loop_short(
        &mut self,
        frame: &mut Frame,
        header: Block,
        threads: &[usize],
    ) -> Result<bool, Stop> {
        let body = frame.body.clone();
        let Some(repeated) = body.flow.innermost(header).filter(|found| found.header == header)
        else {
            return Ok(false);
        };
        let count = frame.iterations.entry(header).or_default();
        *count += 1;
        let is_enough = match *count - 1 {
            PROVEN_ITERATIONS => {
                let mut calls = repeated
                    .instructions()
                    .filter(|&call| self.code.is_convergent(call))
                    .peekable();
                calls.peek().is_some() && calls.all(|call| self.uniformity.proves(self.code, call))
            }
            PLAIN_ITERATIONS => !self.meets_in(&repeated.blocks),
            done => done >= MOST_ITERATIONS,
        };
        if !is_enough {
            return Ok(false);
        }
        let end = body.post_dominators.path(header).find(|&block| !repeated.contains(block));
        let may_skip =
            |region: &Region| self.meetings.are_in_step(threads) || !self.meets_in(&region.blocks);
        match Region::new(frame, header, end).filter(may_skip) {
            Some(region) => self.skip(frame, header, &region, threads.to_vec())?,
            None => self.meetings.lose(threads),
        }
        Ok(true)
    }

    fn meets_in(&self, blocks: &[Block]) -> bool {
        let mut instructions = blocks.iter().flat_map(|block| block.instructions());
        instructions.any(|instruction| self.code.is_convergent(instruction))
    }

    fn skip(
        &mut self,
        frame: &mut Frame,
        from: Block,
        region: &Region,
        threads: Threads,
    ) -> Result<(), Stop> {
        for instruction in region.blocks.iter().flat_map(|block| block.instructions()) {
            self.spend()?;
            self.set_unknown(frame, instruction, &threads);
            self.forget_writes(frame, instruction);
        }
        self.enter(frame, &[&[from], &region.blocks[..]].concat(), region.end, threads);
        Ok(())
    }
}

impl Region {
    fn new(frame: &Frame, from: Block, end: Option<Block>) -> Option<Self> {
        let end = end?;
        let onward = |block| frame.body.successors(block).into_iter().filter(|&next| next != end);
        Some(Self { blocks: Vec::from_iter(closure(onward(from), onward)), end })
    }
}

/// Whether a loop is sure to be one loop of the source. rustc gives `loop { while a { .. } .. }` one
/// header, and then the ways back to it share no counter.
fn is_one_loop(found: &Loop) -> bool {
    let is_counter = |phi: &Value| {
        let mut next = phi.incoming();
        next.retain(|&(_, from)| found.contains(from));
        next.iter().all(|&(value, _)| value == next[0].0 && value != *phi)
    };
    found.latches.len() == 1 || found.header.phis().iter().any(is_counter)
}
