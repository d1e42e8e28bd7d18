//! A check on an index that was loaded, as in `x[columns[j]]`, can't be foreseen. As a way out of its
//! loop, it makes each iteration's loads wait for the last one's. If the loop writes nothing, this
//! lets it run to its end, skipping whatever follows a failed check. It then hands over to the checked
//! copy, which starts again and panics where it should.

use std::collections::HashSet;

use super::plan::Plan;
use crate::analysis::conditions::Outcome;
use crate::analysis::flow::{Flow, Loop};
use crate::analysis::symbolic::{Function, Region};
use crate::llvm::{Block, Builder, Opcode, Type, Value};
use crate::traverse::closure;

/// The checks of a counted loop that remain, if they can be deferred to its end.
///
/// The iterations after a failure would never have run. So all that comes before the first check may
/// depend on nothing but counters, and may load only where the guard has shown that to be safe. Nor
/// may a check on a counter be deferred, since the guard and LLVM both count on it later.
pub fn deferrable(region: &Region, plan: &Plan) -> Option<Vec<(Block, Outcome)>> {
    let Function { flow, conditions, .. } = region.function;
    let lp = region.within.filter(|_| !region.uniform && region.loops().len() == 1)?;
    let gone: HashSet<_> = plan.checks.iter().chain(&plan.needless).map(|&(at, _)| at).collect();
    let is_fork = |block: &&Block| block.successors().count() > 1 && !gone.contains(block);
    let forks: Vec<_> = lp.blocks[1..].iter().filter(is_fork).copied().collect();
    let first = *forks.first().filter(|&&fork| conditions.check(fork).is_some())?;
    // Only the header's test may end the loop, since a failure skips every other.
    let stays = |&fork: &Block| {
        conditions.check(fork).is_some() || fork.successors().all(|to| lp.contains(to))
    };
    let is_plain = forks.iter().all(stays)
        && matches!(lp.latches[..], [latch] if flow.dominates(first, latch));
    (is_plain && exit(lp).is_some() && conditions.check(lp.header).is_none()).then_some(())?;

    let mut harmless = HashSet::new();
    for instruction in lp.instructions() {
        let is_known = |value: Value| !lp.defines(value) || harmless.contains(&value);
        let is_harmless = instruction.operands().all(is_known);
        let is_harmless = match instruction.opcode() {
            Opcode::Phi => {
                harmless.extend(increment(lp, instruction).map(|_| instruction));
                continue;
            }
            Opcode::Load if !instruction.is_plain_access() => return None,
            Opcode::Load => is_harmless && is_proven(flow, plan, instruction),
            Opcode::Store | Opcode::Alloca => return None,
            Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::Fence => return None,
            // As that a view's pointer is not null. It is as true after a failure as before.
            Opcode::Call if instruction.calls_any(&["llvm.assume"]) => {
                instruction.operands().all(|operand| !lp.defines(operand))
            }
            Opcode::Call => {
                let callee = instruction.callee().filter(|callee| callee.is_intrinsic())?;
                let is_note = callee.name().starts_with("llvm.experimental.noalias");
                (is_note || callee.is_marked("speculatable")).then_some(is_harmless)?
            }
            Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => false,
            _ => is_harmless,
        };
        if is_harmless {
            harmless.insert(instruction);
        } else if flow.dominates(instruction.block(), first) {
            return None;
        }
    }
    // Such a load also keeps the iterations that remain to the length of a slice.
    let is_bounded =
        |load: &Value| load.opcode() == Opcode::Load && flow.dominates(load.block(), first);
    harmless.iter().any(is_bounded).then_some(())?;
    let checks: Vec<_> =
        forks.into_iter().filter_map(|fork| Some((fork, conditions.check(fork)?))).collect();
    checks.iter().all(|&(_, (condition, _))| !tests_counter(lp, condition)).then_some(checks)
}

/// Whether a condition depends on one of a loop's counters, other than through what the loop loads.
fn tests_counter(lp: &Loop, condition: Value) -> bool {
    let inputs = |value: Value| match value.opcode() {
        Opcode::Load => Vec::new(),
        Opcode::Phi if value.block() == lp.header => Vec::new(),
        _ if lp.defines(value) => value.operands().collect(),
        _ => Vec::new(),
    };
    closure([condition], inputs).into_iter().any(|value| increment(lp, value).is_some())
}

/// Whether a load is of an element whose check the guard has removed.
fn is_proven(flow: &Flow, plan: &Plan, load: Value) -> bool {
    let address = load.operand(0);
    address.opcode() == Opcode::GetElementPtr
        && plan.indices.iter().any(|&(check, index, _)| {
            let is_index = |form: Value| {
                form == index || form.opcode() == Opcode::ZExt && form.operand(0) == index
            };
            check != load.block()
                && flow.dominates(check, load.block())
                && address.operands().any(is_index)
        })
}

/// Where a loop's header leaves it for.
fn exit(lp: &Loop) -> Option<Block> {
    lp.header.choice()?.1.into_iter().find(|&to| !lp.contains(to))
}

/// The instruction that moves a counter on by the same amount each iteration.
fn increment(lp: &Loop, phi: Value) -> Option<Value> {
    let (_, next) = lp.recurrence(phi)?;
    let is_sum = lp.defines(next) && matches!(next.opcode(), Opcode::Add | Opcode::GetElementPtr);
    (is_sum && next.operands().filter(|&value| lp.defines(value)).eq([phi])).then_some(next)
}

/// Defers checks to the end of their loop. `checked` is the header of the loop's checked copy.
pub fn defer(lp: &Loop, checks: &[(Block, Outcome)], checked: Block) {
    let truth = Value::boolean;
    let phis = lp.header.phis();
    let entering = |phi: Value| phi.incoming().into_iter().find(|&(_, from)| !lp.contains(from));
    let (_, entry) = entering(phis[0]).expect("a loop is entered");
    let next = |&phi: &Value| match increment(lp, phi) {
        Some(next) => Builder::before(lp.header.terminator()).take(next),
        None => phi.ty().poison(),
    };
    let after_failure: Vec<_> = phis.iter().map(next).collect();
    let passed = Builder::at_start(lp.header).phi(Type::int(1));
    let out = lp.header.detour(exit(lp).expect("only such loops' checks are deferred"));
    out.divert(Builder::before(out.terminator()).equal(passed, truth(false)), checked);
    for phi in checked.phis() {
        phi.add_incoming(phi.value_from(entry).expect("both are entered there"), out);
    }
    for &(block, (_, answer)) in checks {
        let (condition, targets) = block.choice().expect("a check is a choice");
        let builder = Builder::before(block.terminator());
        let goes_on = builder.binary(Opcode::And, builder.equal(condition, truth(answer)), passed);
        block.terminator().set_operand(0, builder.equal(goes_on, truth(answer)));
        let skip = block.detour(targets[usize::from(answer)]);
        skip.divert(truth(true), lp.header);
        phis.iter().zip(&after_failure).for_each(|(phi, &value)| phi.add_incoming(value, skip));
        passed.add_incoming(truth(false), skip);
    }
    [entry, lp.latches[0]].into_iter().for_each(|from| passed.add_incoming(truth(true), from));
}
