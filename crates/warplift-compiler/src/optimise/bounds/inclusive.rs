//! The counter of `a..=b` stops at `b` and raises a flag, in case `b` is the last value of its type.
//! That hides the loop's length from us and from LLVM. This gives the loop a plain counter, and heeds
//! the flag only if `b` is that value.

use crate::analysis::conditions::{Comparison, Outcome, parts};
use crate::analysis::flow::{Flow, Loop};
use crate::llvm::{Builder, Kind, Opcode, Predicate, Relation, Value};

/// That a counter is at most `end + slack` if it rises, or else at least `end - slack`.
#[derive(Clone, Copy, PartialEq)]
struct Limit {
    rises: bool,
    signed: bool,
    /// `None` if it is a constant, which is then part of the slack.
    end: Option<Value>,
    slack: i64,
}

/// Says whether there was such a loop.
pub fn run(flow: &Flow) -> bool {
    let phis =
        flow.loops.iter().flat_map(|lp| lp.header.phis().into_iter().map(move |phi| (lp, phi)));
    phis.filter_map(|(lp, phi)| straighten(flow, lp, phi)).count() > 0
}

fn limit(lp: &Loop, counter: Value, outcome: Outcome) -> Option<Limit> {
    let [outcome] = parts(outcome)[..] else { return None };
    let comparison = Comparison::of(outcome)?;
    let Comparison { predicate, sides: [_, end] } =
        [comparison, comparison.swapped()].into_iter().find(|test| test.sides[0] == counter)?;
    (!predicate.relation.is_symmetric() && !lp.defines(end)).then_some(())?;
    let rises = matches!(predicate.relation, Relation::Less | Relation::AtMost);
    let slack = -i64::from(matches!(predicate.relation, Relation::Less | Relation::Greater));
    let (end, slack) = match end.as_int() {
        // Near the ends of a type, a constant would be another number with the other signedness.
        Some(number) if number.unsigned_abs() < 1 << 30 && (predicate.signed || number >= 0) => {
            (None, slack + if rises { number } else { -number })
        }
        _ => (Some(end), slack),
    };
    Some(Limit { rises, signed: predicate.signed, end, slack })
}

/// When a counter moves, and by how much. It stays, or becomes `end`, at other times.
fn movement(counter: Value, next: Value, end: Value) -> Option<(Outcome, i64)> {
    (next.kind() == Kind::Instruction).then_some(())?;
    match next.opcode() {
        Opcode::Add if next.operand(0) == counter => {
            let by = next.operand(1);
            let is_flag = matches!(by.opcode(), Opcode::ZExt | Opcode::SExt)
                && by.operand(0).bits() == Some(1);
            let step = if by.opcode() == Opcode::ZExt { 1 } else { -1 };
            is_flag.then(|| ((by.operand(0), true), step))
        }
        Opcode::Select => {
            let side = [1, 2]
                .into_iter()
                .find(|&side| [counter, end].contains(&next.operand(3 - side)))?;
            let sum = Some(next.operand(side)).filter(|sum| sum.opcode() == Opcode::Add)?;
            let step = sum.operand(1).as_int().filter(|step| step.abs() == 1)?;
            (sum.operand(0) == counter).then(|| ((next.operand(0), side == 1), step))
        }
        _ => None,
    }
}

fn straighten(flow: &Flow, lp: &Loop, counter: Value) -> Option<()> {
    let bits = counter.bits().filter(|bits| (8..=64).contains(bits))?;
    let (start, next) = lp.recurrence(counter)?;
    let ty = counter.ty();
    let (condition, [then, otherwise]) = lp.header.choice()?;
    let stays = lp.contains(then);
    let entry = flow.preheader(lp).filter(|_| stays != lp.contains(otherwise))?;
    let (flag, within) = match parts((condition, stays))[..] {
        [flag] => (flag, None),
        [flag, test] | [test, flag] if flag.0.opcode() == Opcode::Phi => {
            (flag, Some(limit(lp, counter, test)?))
        }
        _ => return None,
    };
    let (lowered, raised) = lp.recurrence(flag.0)?;
    let differs_from = |outcome| {
        let Comparison { predicate, sides: [left, right] } = Comparison::of(outcome)?;
        (predicate.relation == Relation::Unequal && left == counter).then_some(right)
    };
    let end = match within {
        Some(Limit { end: None, rises, slack, .. }) => {
            ty.constant(if rises { slack } else { -slack })
        }
        Some(Limit { end: Some(end), slack, .. }) => Some(end).filter(|_| slack == 0)?,
        // Between two constants, LLVM has dropped the test.
        None => differs_from((raised, flag.1))
            .filter(|end| end.as_int().and(start.as_int()).is_some())?,
    };
    // The counter moves in each iteration that is short of the end, and the last raises the flag.
    let short = within.map(|within| Limit { slack: within.slack - 1, ..within });
    let is_short = |test| {
        differs_from(test) == Some(end) || short.is_some() && limit(lp, counter, test) == short
    };
    let (moves, step) = movement(counter, next, end)?;
    let starts_lowered = lowered == Value::boolean(flag.1);
    let agrees = within.is_none_or(|within| within.rises == (step > 0));
    (agrees && is_short(moves) && is_short((raised, flag.1)) && starts_lowered).then_some(())?;

    // The new test, and the case in which it would not do.
    let before = Builder::before(entry.terminator());
    let (predicate, bound, wraps) = match within {
        Some(Limit { rises, signed, .. }) => {
            let highest = (1i128 << (bits - u32::from(signed))) - 1;
            let last = if rises { highest } else { (highest + 1) * -i128::from(signed) };
            let relation = if rises { Relation::AtMost } else { Relation::AtLeast };
            (Predicate { relation, signed }, end, before.equal(end, ty.wide_constant(last)))
        }
        None => {
            let past = before.binary(Opcode::Add, end, ty.constant(step));
            (past != start).then_some(())?;
            (Predicate { relation: Relation::Unequal, signed: false }, past, flag.0.ty().zero())
        }
    };
    let plain = Builder::before(counter).phi(ty);
    for user in counter.users() {
        if user.block() != lp.header && lp.defines(user) {
            user.replace_operands(|operand| (operand == counter).then_some(plain));
        }
    }
    let onward =
        Builder::before(lp.latches[0].terminator()).binary(Opcode::Add, plain, ty.constant(step));
    plain.add_incoming(start, entry);
    plain.add_incoming(onward, lp.latches[0]);

    let builder = Builder::before(lp.header.terminator());
    let truth = Value::boolean;
    let is_done = builder.binary(Opcode::And, builder.equal(flag.0, truth(!flag.1)), wraps);
    let goes_on = builder.select(is_done, truth(false), builder.compare(plain, predicate, bound));
    lp.header.terminator().set_operand(0, builder.binary(Opcode::Xor, goes_on, truth(!stays)));
    Some(())
}
