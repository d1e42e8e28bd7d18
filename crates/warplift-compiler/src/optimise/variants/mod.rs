//! A short kernel spends half its instructions on what the host already knows: the launch's shape,
//! that its slices are long enough, and that its indices fit in 32 bits. This gives it a variant that
//! leaves those out, and a predicate under which that variant does exactly what the kernel does.
//!
//! The host evaluates the predicate at each launch. Any launch in which a removed check would fail
//! runs the kernel's general entry, so its panic is the same. Heuristics choose what the predicate
//! asks, and a poor choice costs speed and never soundness.

pub mod alignment;
mod checks;
mod digits;
pub mod division;
mod host;
mod narrow;
mod offsets;
mod shape;
mod steps;
mod tables;

use std::collections::{HashMap, HashSet};

use checks::Draft;
use host::{Clauses, Host};
use warplift_abi::image::Variant;

use super::bounds::{self, plan::LIKELY_ITERATIONS};
use crate::analysis::flow::Flow;
use crate::analysis::symbolic::{Function, Region, TripCount};
use crate::diagnostic::Result;
use crate::llvm::{Block, Kind, Value};
use crate::program::{Kernel, Program, TIDY};

/// A kernel of more instructions than this gets no variant.
const LARGEST: usize = 6000;
/// About how many machine instructions a test of the launch's shape takes, and a division.
const SHAPE_TEST: usize = 6;
const DIVISION: usize = 15;

/// Makes each kernel's variants. [`alignment`] and [`division`] add to them once loops are unrolled.
pub fn run(program: &mut Program) -> Result {
    if program.target.launch_sizes.is_empty() {
        return Ok(());
    }
    for index in 0..program.kernels.len() {
        let kernel = &program.kernels[index];
        // Tiles clip in place of checking, and already count in 32 bits.
        if kernel.tile_bytes.is_some()
            || program.named(&kernel.function).instructions().nth(LARGEST).is_some()
        {
            continue;
        }
        let (plain, full_tables) = specialise(program, kernel, Guesses::default())?;
        let any_block = plain.as_ref().map_or(&kernel.function, |variant| &variant.entry);
        let threads = shape::likely_block(program, kernel, program.named(any_block));
        let guesses = Some(Guesses { threads, full_tables }).filter(Guesses::any);
        let bold = guesses.map(|guesses| specialise(program, kernel, guesses)).transpose()?;
        let variants = bold.and_then(|(variant, _)| variant).into_iter().chain(plain).collect();
        program.kernels[index].variants = variants;
    }
    Ok(())
}

/// What a launch is only likely to meet. A kernel that gains by these has a second variant without them.
#[derive(Clone, Copy, Default)]
struct Guesses {
    /// The size of its blocks.
    threads: Option<u32>,
    /// That a slice which a byte indexes has 256 elements.
    full_tables: bool,
}

impl Guesses {
    fn any(&self) -> bool {
        self.threads.is_some() || self.full_tables
    }
}

/// Makes one variant, unless it would gain too little. Says too whether full tables would gain more.
fn specialise(
    program: &Program,
    kernel: &Kernel,
    guesses: Guesses,
) -> Result<(Option<Variant>, bool)> {
    let name = format!("{}.variant{}", kernel.function, u8::from(guesses.any()));
    let entry = program.named(&kernel.function).duplicate(&program.module, &name);
    let mut clauses = Clauses::default();
    let host = Host::new(program);
    // This reads a block's size, which the next may make a constant.
    let axes = shape::narrow_positions(program.target, entry);
    let tests_shape = shape::settle(program.target, entry, guesses.threads, &mut clauses);
    shape::settle_expected(host, entry, &mut clauses);
    let (flow, has_steps) = prepare(program, entry, &mut clauses)?;

    digits::drop_signs(program, &flow, &mut clauses);
    let divisions = digits::pair(host, &flow);
    let offsets = offsets::gather(program.module.layout(), &flow);
    let fixed = host.fixed(&flow);
    let function = Function::new(&program.module, program.target, &flow);
    let mut draft = Draft::new(host, Region::of_launch(&function, &fixed));
    draft.region.has_full_tables = guesses.full_tables;
    draft.limit_positions(&axes);
    let indices = narrow::indices(&draft.region, offsets.iter().map(|offset| offset.sum));
    narrow::limit_sizes(&mut draft, &indices);
    let strided = narrow::strided(&flow);
    let mut gains = draft.remove_checks(&divisions, &strided);
    let settled = draft.settle_offsets(program.sources);
    gains.extend(draft.narrow_counters());
    let narrowed = narrow::plan(&mut draft, &indices, &strided);
    gains.extend(narrowed.iter().map(|node| (node.value.block(), 1)));
    gains.extend(settled.iter().map(|(test, _)| (test.block(), 3)));
    let is_by_parameter = |division: &&Value| division.operand(1).kind() != Kind::Integer;
    let quotients = divisions.iter().map(|[quotient, _]| quotient).filter(is_by_parameter);
    gains.extend(quotients.map(|quotient| (quotient.block(), DIVISION)));
    gains.extend(has_steps.then_some((flow.blocks[0], DIVISION)));
    gains.extend(tests_shape.then_some((flow.blocks[0], SHAPE_TEST)));

    let is_worthwhile = guesses.any() || pays(&mut draft.region, &gains);
    let predicate = draft.finish(clauses).filter(|_| is_worthwhile);
    let Some(predicate) = predicate else {
        entry.delete();
        return Ok((None, false));
    };
    let Draft { plan, region, lacks_tables, .. } = draft;
    bounds::version::remove(&plan.needless);
    bounds::version::make_unchecked(&region, &plan, &HashMap::new());
    settled.iter().for_each(|&(test, answer)| test.replace_uses(Value::boolean(answer)));
    let nodes: HashSet<_> = narrowed.iter().map(|node| node.value).collect();
    offsets.iter().filter(|offset| nodes.contains(&offset.sum)).for_each(offsets::Offset::rewrite);
    narrowed.iter().for_each(narrow::Node::rewrite);
    narrow::mark_sizes(&region, &plan.guard, entry);
    program.run_on(entry, "simplifycfg,early-cse,instcombine<no-verify-fixpoint>")?;
    Ok((Some(Variant { entry: entry.name(), predicate, divisors: Vec::new() }), lacks_tables))
}

/// Puts an entry's loops in the form that proofs read. Says whether any had a count of steps.
fn prepare(program: &Program, entry: Value, clauses: &mut Clauses) -> Result<(Flow, bool)> {
    const NESTED_TABLES: usize = 2;
    let mut flow = bounds::prepare(program, entry)?;
    for _ in 0..NESTED_TABLES {
        if !tables::unroll(program, &flow) {
            break;
        }
        program.run_on(entry, &format!("{TIDY},{TIDY}"))?;
        flow = bounds::prepare(program, entry)?;
    }
    Ok(match steps::run(Host::new(program), &flow, clauses) {
        true => (bounds::prepare(program, entry)?, true),
        false => (flow, false),
    })
}

/// Whether the instructions that are saved in some blocks come to a hundredth of a thread's work.
fn pays(region: &mut Region, gains: &[(Block, usize)]) -> bool {
    let trip_counts = region.trip_counts();
    let flow = region.function.flow;
    let weighted = |(block, instructions): (Block, usize)| {
        let counts = flow.loops_around(block).map(|lp| match trip_counts[&lp.header] {
            TripCount::Constant(count) => count,
            TripCount::Counted => LIKELY_ITERATIONS,
            // Many of these only wait or retry.
            TripCount::Unknown => 1,
        });
        counts.fold(instructions, usize::saturating_mul)
    };
    let dead_ends = flow.dead_ends();
    let blocks = flow.blocks.iter().filter(|block| !dead_ends.contains(block));
    let work = blocks.map(|&block| weighted((block, block.instructions().count())));
    let gain = gains.iter().copied().map(weighted).fold(0, usize::saturating_add);
    gain > work.fold(0, usize::saturating_add) / 100
}
