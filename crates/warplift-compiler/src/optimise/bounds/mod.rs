//! A bounds check costs more than the access that it guards, and keeps a loop from being unrolled.
//! This gives a loop, or a whole kernel, a second version without the checks that it can foresee.
//!
//! A guard chooses between the two. It holds only if no thread that takes the unchecked version would
//! have failed one of those checks, so a program does exactly what it did, and a panic comes from the
//! original at its own turn. Where threads meet, at a barrier or a warp operation, the guard depends
//! only on what the whole block shares.

mod emit;
mod facts;
mod gather;
mod guard;
mod inclusive;
mod model;
mod plan;
mod prove;
mod region;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use crate::analysis::conditions::{Conditions, Outcome};
use emit::Emitter;
use plan::Plan;
pub use plan::Turns;
pub use region::SMALL;
use region::{Region, Repeatable, Source};

use crate::analysis::flow::{Flow, Loop};
use crate::diagnostic::Result;
use crate::llvm::{Block, Module, Opcode, Type, Value};
use crate::program::Program;

/// Passes on a 32-bit number that a guard has found to be small. LLVM would see through a cast.
pub const MARK: &str = "warplift.small";
/// The same, for one that is not 0.
pub const POSITIVE_MARK: &str = "warplift.small.positive";

/// Marks the checked copy of a loop, which is not worth unrolling for speed.
pub const CHECKED: &str = "llvm.loop.unroll.runtime.disable";

/// Leaves each loop with one way in, and with its test where the source has it.
const PREPARE: &str = "lower-expect,simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(licm),early-cse<memssa>,\
    loop-simplify,lcssa";

pub fn run(program: &Program) -> Result {
    let entries: HashSet<_> = program.entries().into_iter().collect();
    for function in program.module.definitions() {
        let is_entry = entries.contains(&function);
        let has_loops = || !Flow::new(function).loops.is_empty();
        if !is_entry && (program.sources.is_library(function) || !has_loops()) {
            continue;
        }
        let prepare = || program.run_on(function, PREPARE);
        prepare()?;
        let mut flow = Flow::new(function);
        if inclusive::run(&flow) {
            prepare()?;
            flow = Flow::new(function);
        }
        if version_function(program, function, flow, is_entry) {
            let tidy = "simplifycfg,loop-simplify";
            program.run_on(function, tidy)?;
        }
    }
    Ok(())
}

/// How long each loop of a function is, by its header.
pub fn turns(program: &Program, flow: &Flow) -> HashMap<Block, Turns> {
    let (conditions, order, nothing) = (Conditions::new(flow), region::order(flow), HashMap::new());
    let region = &mut Region::new(program, flow, &order, &nothing);
    flow.loops.iter().map(|it| (it.header, Turns::of(region, &conditions, it))).collect()
}

/// Removes the marks, once LLVM has no more use for them.
pub fn unmark(module: &Module) {
    for call in [MARK, POSITIVE_MARK]
        .into_iter()
        .filter_map(|mark| module.global(mark))
        .flat_map(Value::calls)
    {
        call.replace_with(call.operand(0));
    }
}

/// Whether to try one guard for a whole kernel. With no loop there is too little to gain to be worth
/// two of each barrier. One that neither checks nor meets, as where a debug build fills an array,
/// does not count.
fn gains_as_a_whole(kernel: Value, flow: &Flow) -> bool {
    let goes_on = |it: &Value| it.block().terminator().opcode() != Opcode::Unreachable;
    if !kernel.instructions().filter(goes_on).any(Value::is_convergent) {
        return true;
    }
    let conditions = Conditions::new(flow);
    let counts =
        |it: &Block| conditions.check(*it).is_some() || it.instructions().any(Value::is_convergent);
    flow.loops.iter().flat_map(|it| &it.blocks).any(counts)
}

/// Tries the whole of a kernel, then its outer loops, then the loops in their unchecked versions.
/// Says whether it copied anything.
fn version_function(program: &Program, function: Value, mut flow: Flow, is_entry: bool) -> bool {
    let originals: HashSet<_> = flow.blocks.iter().copied().collect();
    let whole = Part { within: None, own: None };
    let mut copied =
        is_entry && gains_as_a_whole(function, &flow) && version_parts(program, &flow, &[whole]);
    let (mut is_stale, mut parents) = (copied, HashSet::from([None]));
    while !parents.is_empty() {
        if is_stale {
            flow = Flow::new(function);
        }
        let is_next = |it: &&Loop| parents.contains(&it.parent) && originals.contains(&it.header);
        let loops: Vec<_> = flow.loops.iter().filter(is_next).collect();
        parents = loops.iter().map(|it| Some(it.header)).collect();
        let part = |of| {
            flow.preheader(of)?;
            let meets = of.instructions().any(Value::is_convergent);
            let own = (!meets).then(|| region::repeatable(program, &flow, Some(of)));
            // Only a kernel knows what its whole block shares.
            (is_entry || !meets).then_some(Part { within: Some(of), own })
        };
        let parts: Vec<Part> = loops.into_iter().filter_map(part).collect();
        is_stale = !parts.is_empty() && version_parts(program, &flow, &parts);
        copied |= is_stale;
    }
    copied
}

/// What one guard stands before.
struct Part<'a> {
    /// A loop, or else the whole kernel.
    within: Option<&'a Loop>,
    /// What its guard may repeat, unless that must be the same for the whole block.
    own: Option<Repeatable>,
}

/// Plans some parts that do not overlap, and versions those that gain. Says whether any did.
fn version_parts(program: &Program, flow: &Flow, parts: &[Part]) -> bool {
    let (conditions, order) = (Conditions::new(flow), &region::order(flow));
    let in_block = LazyCell::new(|| region::repeatable(program, flow, None));
    // All plans are made before any copy, which changes the flow.
    let plans = parts.iter().map(|Part { within, own }| {
        let (shared, repeatable) = (own.is_none(), own.as_ref().unwrap_or_else(|| &in_block));
        let mut region =
            Region { within: *within, shared, ..Region::new(program, flow, order, repeatable) };
        (Plan::new(&mut region, &conditions), region)
    });
    let plans: Vec<_> = plans.collect();
    plans.iter().for_each(|(plan, _)| remove(&plan.needless));
    let plans: Vec<_> = plans.into_iter().filter(|(plan, _)| plan.copies()).collect();
    let made: Vec<_> = plans.iter().map(|(plan, region)| version(region, plan)).collect();
    plans
        .iter()
        .zip(&made)
        .for_each(|((plan, region), (_, marks))| streamline(region, plan, marks));
    for ((plan, region), &(checked, _)) in plans.iter().zip(&made) {
        if let Some((of, checks)) = region.within.zip(plan.waiting.as_ref()) {
            gather::defer(of, checks, checked);
        }
    }
    !plans.is_empty()
}

fn remove(checks: &[(Block, Outcome)]) {
    for &(block, (_, answer)) in checks {
        block.terminator().set_operand(0, Type::int(1).constant(-i64::from(answer)));
    }
}

/// Makes the checked copy and the guard. Gives the copy's first block, and the marked form of each
/// value that the guard finds small.
fn version(region: &Region, plan: &Plan) -> (Block, HashMap<Value, Value>) {
    let (flow, blocks) = (region.flow, region.blocks());
    let before = match region.within {
        Some(of) => flow.preheader(of).expect("only such loops are tried"),
        None => blocks[0].prepend_entry(),
    };
    let copies: HashMap<_, _> = blocks.iter().copied().zip(Block::copy_all(blocks)).collect();
    for of in region.loops() {
        let latches: Vec<_> = of.latches.iter().map(|it| copies[it]).collect();
        Block::add_loop_property(&latches, CHECKED, None, None);
    }
    let mut emitter = Emitter::new(region, &plan.guard, before);
    let holds = emitter.guard();
    let (mut marks, floors) = (HashMap::new(), plan.guard.floors());
    for &atom in &plan.guard.small {
        let Source::Value(value) = region.atoms[atom].source else { continue };
        let (own, builder) = (emitter.atom(atom), &emitter.builder);
        let is_positive = floors.get(&atom).is_some_and(|&least| least > 0);
        marks.insert(
            value,
            builder.resize(
                emit::mark(region.program, builder, own, is_positive),
                value.bits().unwrap_or(64),
                false,
            ),
        );
    }
    let checked = copies[&blocks[0]];
    before.divert(emitter.builder.equal(holds, holds.ty().zero()), checked);
    (checked, marks)
}

/// Makes the original the unchecked version.
fn streamline(region: &Region, plan: &Plan, marks: &HashMap<Value, Value>) {
    remove(&plan.checks);
    // An index that may wrap hides its stride from LLVM, and this one is now known not to.
    let mut turns = HashMap::new();
    for (block, index, polynomial) in &plan.indices {
        let extended = index.users().into_iter().filter(|it| it.opcode() == Opcode::ZExt);
        let forms: Vec<_> = extended.chain([*index]).filter(|it| it.bits() == Some(64)).collect();
        let exact = emit::index(region, *block, polynomial, &mut turns);
        for user in forms.iter().flat_map(|it| it.users()) {
            let is_later = user.block() != *block && region.flow.dominates(*block, user.block());
            if user.opcode() == Opcode::GetElementPtr && is_later && region.contains(user.block()) {
                user.replace_operands(|operand| forms.contains(&operand).then_some(exact));
            }
        }
    }
    plan.counters.iter().for_each(|&[phi, next]| emit::narrow_counter(region.program, phi, next));
    for instruction in region.blocks().iter().flat_map(|block| block.instructions()) {
        instruction.replace_operands(|operand| marks.get(&operand).copied());
    }
}
