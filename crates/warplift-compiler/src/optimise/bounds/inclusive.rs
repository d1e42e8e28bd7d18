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
    end: End,
    slack: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    /// Wholly in the slack.
    Constant,
    Value(Value),
}

/// Says whether there was such a loop.
pub fn run(flow: &Flow) -> bool {
    let phis =
        flow.loops.iter().flat_map(|of| of.header.phis().into_iter().map(move |phi| (of, phi)));
    phis.filter_map(|(of, phi)| straighten(flow, of, phi)).count() > 0
}

fn limit(of: &Loop, counter: Value, outcome: Outcome) -> Option<Limit> {
    let [outcome] = parts(outcome)[..] else { return None };
    let comparison = Comparison::of(outcome)?;
    let Comparison { predicate, sides: [_, end] } =
        [comparison, comparison.swapped()].into_iter().find(|it| it.sides[0] == counter)?;
    (!predicate.relation.is_symmetric() && !of.defines(end)).then_some(())?;
    let rises = matches!(predicate.relation, Relation::Less | Relation::AtMost);
    let slack = -i64::from(matches!(predicate.relation, Relation::Less | Relation::Greater));
    let (end, slack) = match end.as_int() {
        // Near the ends of a type, a constant would be another number with the other signedness.
        Some(number) if number.unsigned_abs() < 1 << 30 && (predicate.signed || number >= 0) => {
            (End::Constant, slack + if rises { number } else { -number })
        }
        _ => (End::Value(end), slack),
    };
    Some(Limit { rises, signed: predicate.signed, end, slack })
}

/// When a counter moves, and by how much. It stays, or becomes `end`, at other times.
fn movement(counter: Value, next: Value, end: Value) -> Option<(Outcome, i64)> {
    (next.kind() == Kind::Instruction).then_some(())?;
    match next.opcode() {
        Opcode::Add if next.operand(0) == counter => {
            let by = next.operand(1);
            let step = [(Opcode::ZExt, 1), (Opcode::SExt, -1)]
                .into_iter()
                .find(|it| it.0 == by.opcode())?
                .1;
            (by.operand(0).bits() == Some(1)).then_some(((by.operand(0), true), step))
        }
        Opcode::Select => {
            let side =
                [1, 2].into_iter().find(|&it| [counter, end].contains(&next.operand(3 - it)))?;
            let sum = Some(next.operand(side)).filter(|it| it.opcode() == Opcode::Add)?;
            let step =
                sum.operand(1).as_int().filter(|it| it.abs() == 1 && sum.operand(0) == counter)?;
            Some(((next.operand(0), side == 1), step))
        }
        _ => None,
    }
}

fn straighten(flow: &Flow, of: &Loop, counter: Value) -> Option<()> {
    let bits = counter.bits().filter(|bits| (8..=64).contains(bits))?;
    let ((start, next), ty) = (of.recurrence(counter)?, counter.ty());
    let (condition, targets) =
        of.header.choice().filter(|it| of.contains(it.1[0]) != of.contains(it.1[1]))?;
    let (stays, entry) = (of.contains(targets[0]), flow.preheader(of)?);
    let (flag, within) = match parts((condition, stays))[..] {
        [flag] => (flag, None),
        [flag, test] | [test, flag] if flag.0.opcode() == Opcode::Phi => {
            (flag, Some(limit(of, counter, test)?))
        }
        _ => return None,
    };
    let (lowered, raised) = of.recurrence(flag.0)?;
    let differs_from = |outcome| {
        let comparison =
            Comparison::of(outcome).filter(|it| it.predicate.relation == Relation::Unequal)?;
        (comparison.sides[0] == counter).then_some(comparison.sides[1])
    };
    let end = match within {
        Some(Limit { end: End::Constant, rises, slack, .. }) => {
            ty.constant(if rises { slack } else { -slack })
        }
        Some(Limit { end: End::Value(end), slack, .. }) => Some(end).filter(|_| slack == 0)?,
        // Between two constants, LLVM has dropped the test.
        None => differs_from((raised, flag.1))
            .filter(|end| end.as_int().and(start.as_int()).is_some())?,
    };
    // The counter moves on each turn that is short of the end, and the one that is not raises the flag.
    let short = within.map(|within| Limit { slack: within.slack - 1, ..within });
    let is_short =
        |it| differs_from(it) == Some(end) || short.is_some() && limit(of, counter, it) == short;
    let (moves, step) = movement(counter, next, end)?;
    let starts_lowered = lowered.as_int() == Some(-i64::from(flag.1));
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
            let past = Some(before.binary(Opcode::Add, end, ty.constant(step)))
                .filter(|&it| it != start)?;
            (Predicate { relation: Relation::Unequal, signed: false }, past, flag.0.ty().zero())
        }
    };
    let plain = Builder::before(counter).phi(ty);
    for user in counter.users() {
        if user.block() != of.header && of.defines(user) {
            user.replace_operands(|operand| (operand == counter).then_some(plain));
        }
    }
    let onward =
        Builder::before(of.latches[0].terminator()).binary(Opcode::Add, plain, ty.constant(step));
    plain.add_incoming(start, entry);
    plain.add_incoming(onward, of.latches[0]);

    let builder = Builder::before(of.header.terminator());
    let truth = |answer: bool| flag.0.ty().constant(-i64::from(answer));
    let is_done = builder.binary(Opcode::And, builder.equal(flag.0, truth(!flag.1)), wraps);
    let goes_on = builder.select(is_done, truth(false), builder.compare(plain, predicate, bound));
    of.header.terminator().set_operand(0, builder.binary(Opcode::Xor, goes_on, truth(!stays)));
    Some(())
}
