//! LLVM knows nothing of `#[unroll]`, or of what a GPU gains by unrolling. This tells it, in each
//! loop's own metadata.

use std::collections::{HashMap, HashSet};

use super::bounds::{self, Turns};
use crate::analysis::flow::{Flow, Loop};
use crate::llvm::{Block, Opcode, Ordering, Value};
use crate::lower::operations::UNROLL;
use crate::program::Program;
use crate::source::{Author, Sources};
use crate::{Diagnostic, Place};

const FULL: &str = "llvm.loop.unroll.full";
const COUNT: &str = "llvm.loop.unroll.count";
const NEVER: &str = "llvm.loop.unroll.disable";
/// Without this, LLVM forbids ptxas to unroll the loop any further.
const THEN_FREE: &str = "llvm.loop.unroll.followup_unrolled";

/// The largest array that is worth keeping in registers, in bytes.
const LARGEST_ARRAY: u64 = 512;
/// The most instructions that a loop is unrolled to for that.
const LARGEST_UNROLLED: usize = 4000;
/// A longer body has enough to do while it waits for memory.
const SHORT_BODY: usize = 48;

/// The line and column of each `#[unroll]`.
pub type Requests = HashSet<(u32, u32)>;

/// Replaces the call that `#[unroll]` leaves in a loop's body.
pub fn run(program: &Program) -> Requests {
    let mut requests = Requests::new();
    let Some(marker) = program.module.global(UNROLL) else { return requests };
    let mut flows = HashMap::new();
    for call in marker.calls() {
        let flow = flows.entry(call.function()).or_insert_with(|| Flow::new(call.function()));
        // A body that always leaves its loop is in none, or in an outer one that is not meant.
        let first_in = |it: &&Loop| it.latches.iter().all(|&it| flow.dominates(call.block(), it));
        if let Some(innermost) = flow.innermost(call.block()).filter(first_in) {
            let (name, factor) = match call.args()[0].as_int() {
                Some(0) | None => (FULL, None),
                factor => (COUNT, factor),
            };
            let place =
                call.frames().find(|it| program.sources.author(it.scope) != Author::Warplift);
            requests.extend(place.map(|it| (it.line, it.column)));
            Block::add_loop_property(&innermost.latches, name, factor, place);
        }
        call.erase();
    }
    requests
}

/// Picks the other loops that LLVM would leave rolled, at the cost of local memory or of latency.
pub fn choose(program: &Program) {
    for function in program.module.definitions() {
        let flow = Flow::new(function);
        if flow.loops.is_empty() {
            continue;
        }
        let turns = bounds::turns(program, &flow);
        // The instructions that each loop would have if it were unrolled whole.
        let mut sizes = HashMap::new();
        for of in flow.loops.iter().rev() {
            let own = of
                .blocks
                .iter()
                .filter(|&&it| flow.innermost(it).is_some_and(|it| it.header == of.header));
            let own: usize = own.map(|block| block.instructions().count()).sum();
            let inner = sizes.remove(&of.header);
            let size = match turns[&of.header] {
                Turns::Constant(turns) => {
                    own.saturating_add(inner.unwrap_or(0)).saturating_mul(turns)
                }
                _ => usize::MAX,
            };
            if let Some(parent) = of.parent {
                let total: &mut usize = sizes.entry(parent).or_default();
                *total = total.saturating_add(size);
            }
            let properties = of.latches[0].loop_properties();
            let has = |name| properties.iter().any(|it| it == name);
            if has(FULL) || has(COUNT) {
                continue;
            }
            let is_small =
                |it: Value| program.module.layout().size(it.allocated_type()) <= LARGEST_ARRAY;
            if size <= LARGEST_UNROLLED
                && of.instructions().filter_map(|it| local_array(of, it)).any(is_small)
            {
                Block::add_loop_property(&of.latches, FULL, None, None);
            } else if has(bounds::CHECKED) {
                // A kernel is given the registers of its greediest part.
                let needs_constants =
                    |it| program.operation(it).is_some_and(|it| !it.known.is_empty());
                if !of.instructions().any(|it| local_array(of, it).is_some() || needs_constants(it))
                {
                    Block::add_loop_property(&of.latches, NEVER, None, None);
                }
            } else if turns[&of.header] == Turns::Counted
                && inner.is_none()
                && own <= SHORT_BODY
                && only_computes(of)
            {
                // ptxas goes on to unroll a loop only if it has one way out.
                let is_check =
                    |it: &&Block| it.choice().is_some_and(|(on, _)| on.as_int().is_none());
                let leaves = |it: &&Block| it.successors().any(|it| !of.contains(it));
                let exits = of.blocks.iter().filter(is_check).filter(leaves).count();
                Block::add_loop_property(
                    &of.latches,
                    COUNT,
                    Some(if exits > 1 { 8 } else { 4 }),
                    None,
                );
                Block::add_loop_property(&of.latches, THEN_FREE, None, None);
            }
        }
    }
}

/// The local array that an instruction picks an element of, by what a loop computes.
fn local_array(of: &Loop, instruction: Value) -> Option<Value> {
    let is_address = |it: &Value| it.opcode() == Opcode::GetElementPtr;
    (is_address(&instruction)
        && instruction.operands().any(|it| of.defines(it) && !is_address(&it)))
    .then_some(())?;
    // A slice's iterator is a phi of pointers.
    let source =
        |it: &Value| if is_address(it) { Some(it.operand(0)) } else { Some(of.recurrence(*it)?.0) };
    std::iter::successors(Some(instruction), source)
        .last()
        .filter(|it| it.opcode() == Opcode::Alloca)
}

/// Whether a loop loads, and has no operation that the next turn's loads would have to wait for.
fn only_computes(of: &Loop) -> bool {
    let waits = |it: Value| match it.opcode() {
        Opcode::Load | Opcode::Store => it.is_volatile() || it.ordering() != Ordering::NotAtomic,
        Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::Fence => true,
        _ => it.defined_callee().is_some() || it.is_convergent(),
    };
    of.instructions().any(|it| it.opcode() == Opcode::Load) && !of.instructions().any(waits)
}

/// The warning for a message of LLVM's, if it says that a loop could not be unrolled as asked.
pub fn failure(sources: Sources, requests: &Requests, message: &str) -> Option<Diagnostic> {
    let (place, _) = message.split_once(": loop not unrolled")?;
    let (file_and_line, column) = place.rsplit_once(':')?;
    let (file, line) = file_and_line.rsplit_once(':')?;
    requests.get(&(line.parse().ok()?, column.parse().ok()?))?;
    let path = sources.0.first()?.directory.join(file);
    let place = Place { shown: file.to_owned(), line: line.parse().ok()?, column: 0, path };
    let warning = Diagnostic::warning("this loop is not unrolled".into());
    Some(
        warning
            .at(Some(place), "")
            .note("`#[unroll]` needs a number of turns that is known when compiling"),
    )
}
