//! A check on an index that was loaded, as in `x[columns[j]]`, can't be foreseen. As a way out of its
//! loop, it makes each turn's loads wait for the last turn's. If the loop writes nothing, this lets it
//! run to its end, skipping whatever follows a failed check. It then hands over to the checked copy,
//! which starts again and panics where it should.

use std::collections::HashSet;

use super::plan::Plan;
use super::region::Region;
use crate::analysis::conditions::{Conditions, Outcome};
use crate::analysis::flow::{Flow, Loop};
use crate::llvm::{Block, Builder, Opcode, Ordering, Slot, Type, Value};

/// The checks of a counted loop that remain, if they can wait for its end.
///
/// Turns after a failure would never have run. So all that comes before the first check may depend on
/// nothing but counters, and may load only where the guard has shown that to be safe. Nor may a check
/// on a counter wait, since the guard and LLVM both count on it in the iterations that follow.
pub fn waiting(
    region: &Region,
    conditions: &Conditions,
    plan: &Plan,
) -> Option<Vec<(Block, Outcome)>> {
    let (flow, of) =
        (region.flow, region.within.filter(|_| !region.shared && region.loops().len() == 1)?);
    let gone: HashSet<_> = plan.checks.iter().chain(&plan.needless).map(|it| it.0).collect();
    let is_fork = |it: &&Block| it.successors().count() > 1 && !gone.contains(it);
    let forks: Vec<_> = of.blocks[1..].iter().filter(is_fork).copied().collect();
    let first = *forks.first().filter(|&&it| conditions.check(it).is_some())?;
    // Only the header's test may end the loop, since a failure skips every other.
    let stays =
        |&it: &Block| conditions.check(it).is_some() || it.successors().all(|it| of.contains(it));
    let is_plain = forks.iter().all(stays)
        && matches!(of.latches[..], [latch] if flow.dominates(first, latch));
    (is_plain && exit(of).is_some() && conditions.check(of.header).is_none()).then_some(())?;

    let mut harmless = HashSet::new();
    for instruction in of.instructions() {
        let is_known = |it: Value| !of.defines(it) || harmless.contains(&it);
        let is_harmless = instruction.operands().all(is_known);
        let is_harmless = match instruction.opcode() {
            Opcode::Phi => {
                harmless.extend(increment(of, instruction).map(|_| instruction));
                continue;
            }
            Opcode::Load if instruction.is_volatile() => return None,
            Opcode::Load if instruction.ordering() != Ordering::NotAtomic => return None,
            Opcode::Load => is_harmless && is_proven(flow, plan, instruction),
            Opcode::Store
            | Opcode::AtomicRmw
            | Opcode::CmpXchg
            | Opcode::Fence
            | Opcode::Alloca => return None,
            Opcode::Call => {
                let callee = instruction.callee().filter(|it| it.is_intrinsic())?;
                let is_note = callee.name().starts_with("llvm.experimental.noalias");
                (is_note || callee.has_attribute(Slot::Function, "speculatable"))
                    .then_some(is_harmless)?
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
    // Such a load also keeps the turns that remain to the length of a slice.
    let is_bounded = |it: &Value| it.opcode() == Opcode::Load && flow.dominates(it.block(), first);
    harmless.iter().any(is_bounded).then_some(())?;
    let checks: Vec<_> =
        forks.into_iter().filter_map(|fork| Some((fork, conditions.check(fork)?))).collect();
    checks.iter().all(|&(_, (condition, _))| !tests_counter(of, condition)).then_some(checks)
}

/// Whether a condition depends on one of a loop's counters, other than through what the loop loads.
fn tests_counter(of: &Loop, condition: Value) -> bool {
    let (mut pending, mut seen) = (vec![condition], HashSet::new());
    while let Some(value) = pending.pop() {
        if !of.defines(value) || !seen.insert(value) {
            continue;
        }
        match value.opcode() {
            Opcode::Load => {}
            Opcode::Phi if value.block() == of.header => {
                if increment(of, value).is_some() {
                    return true;
                }
            }
            _ => pending.extend(value.operands()),
        }
    }
    false
}

/// Whether a load is of an element whose check the guard has removed.
fn is_proven(flow: &Flow, plan: &Plan, load: Value) -> bool {
    let address = load.operand(0);
    address.opcode() == Opcode::GetElementPtr
        && plan.indices.iter().any(|&(check, index, _)| {
            let is_index =
                |it: Value| it == index || it.opcode() == Opcode::ZExt && it.operand(0) == index;
            check != load.block()
                && flow.dominates(check, load.block())
                && address.operands().any(is_index)
        })
}

/// Where a loop's header leaves it for.
fn exit(of: &Loop) -> Option<Block> {
    of.header.choice()?.1.into_iter().find(|&it| !of.contains(it))
}

/// The instruction that moves a counter on by the same amount each turn.
fn increment(of: &Loop, phi: Value) -> Option<Value> {
    let (_, next) = of.recurrence(phi)?;
    let is_sum = of.defines(next) && matches!(next.opcode(), Opcode::Add | Opcode::GetElementPtr);
    (is_sum && next.operands().filter(|&it| of.defines(it)).eq([phi])).then_some(next)
}

/// Makes checks wait. `checked` is the header of the loop's checked copy.
pub fn defer(of: &Loop, checks: &[(Block, Outcome)], checked: Block) {
    let truth = |answer: bool| Type::int(1).constant(-i64::from(answer));
    let phis = of.header.phis();
    let (_, entry) =
        phis[0].incoming().into_iter().find(|it| !of.contains(it.1)).expect("a loop is entered");
    let next = |&phi: &Value| match increment(of, phi) {
        Some(next) => Builder::before(of.header.terminator()).take(next),
        None => phi.ty().poison(),
    };
    let after_failure: Vec<_> = phis.iter().map(next).collect();
    let passed = Builder::at_start(of.header).phi(Type::int(1));
    let out = of.header.detour(exit(of).expect("only such loops have checks that wait"));
    out.divert(Builder::before(out.terminator()).equal(passed, truth(false)), checked);
    for phi in checked.phis() {
        let (start, _) =
            phi.incoming().into_iter().find(|it| it.1 == entry).expect("both are entered there");
        phi.add_incoming(start, out);
    }
    for &(block, (_, answer)) in checks {
        let (condition, targets) = block.choice().expect("a check is a choice");
        let builder = Builder::before(block.terminator());
        let goes_on = builder.binary(Opcode::And, builder.equal(condition, truth(answer)), passed);
        block.terminator().set_operand(0, builder.equal(goes_on, truth(answer)));
        let skip = block.detour(targets[usize::from(answer)]);
        skip.divert(truth(true), of.header);
        phis.iter().zip(&after_failure).for_each(|(phi, &value)| phi.add_incoming(value, skip));
        passed.add_incoming(truth(false), skip);
    }
    [entry, of.latches[0]].into_iter().for_each(|from| passed.add_incoming(truth(true), from));
}
