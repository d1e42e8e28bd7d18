//! Turns guards and polynomials back into instructions.

use std::collections::HashMap;

use super::guard::{Clause, Guard, sides};
use super::region::{Region, SMALL, Source};
use super::{MARK, POSITIVE_MARK};
use crate::analysis::polynomial::{Atom, Polynomial};
use crate::llvm::{Block, Builder, Opcode, Predicate, Relation, Slot, Type, Value};
use crate::program::Program;

fn launch_value(region: &Region, builder: &Builder, intrinsic: &str) -> Value {
    builder.call(region.program.module.declare(intrinsic, Type::int(32).function(&[])), &[])
}

/// Computes an index again, in 64 bits. `turns` keeps the counters that this adds to loops.
pub fn index(
    region: &Region,
    at: Block,
    index: &Polynomial,
    turns: &mut HashMap<Block, Value>,
) -> Value {
    let (builder, wide) = (Builder::before(at.terminator()), Type::int(64));
    index.build(
        &builder,
        wide,
        |atom| region.atoms[atom].rank,
        |atom| {
            let (value, signed) = match region.atoms[atom].source {
                Source::Value(value) => (value, region.atoms[atom].range.0 < 0),
                Source::Compared { value, offset: 0, signed } => (value, signed),
                Source::Compared { value, offset, signed } => {
                    (builder.binary(Opcode::Add, value, value.ty().constant(offset)), signed)
                }
                Source::Launch(intrinsic) => (launch_value(region, &builder, intrinsic), false),
                Source::Turn(header) => {
                    (*turns.entry(header).or_insert_with(|| counter(region, header)), false)
                }
                Source::Quotient(..) => unreachable!("only a proof makes one"),
            };
            builder.resize(value, 64, signed)
        },
    )
}

/// Counts a loop's turns, which are small wherever they are used.
fn counter(region: &Region, header: Block) -> Value {
    let ty = Type::int(32);
    let phi = Builder::at_start(header).phi(ty);
    let mut known = HashMap::new();
    for from in region.flow.predecessors(header) {
        let next = || {
            let next = Builder::before(from.terminator()).binary(Opcode::Add, phi, ty.constant(1));
            [false, true].into_iter().for_each(|signed| next.forbid_wrapping(signed));
            next
        };
        let is_latch = region.flow.dominates(header, from);
        phi.add_incoming(
            if is_latch { *known.entry(from).or_insert_with(next) } else { ty.zero() },
            from,
        );
    }
    Builder::after_phis(header).widen_non_negative(phi)
}

/// Replaces a phi and its increment, both of which are small, with 32-bit ones.
pub fn narrow_counter(program: &Program, phi: Value, next: Value) {
    let incoming = phi.incoming();
    let [(start, entry), (_, latch)] =
        if incoming[0].0 == next { [incoming[1], incoming[0]] } else { [incoming[0], incoming[1]] };
    let before = Builder::before(entry.terminator());
    let mut step = before.resize(next.operand(usize::from(next.operand(0) == phi)), 32, false);
    if step.as_int().is_none() {
        // The guard has seen that it is positive. LLVM must know so too, to count the turns.
        step = mark(program, &before, step, true);
    }
    let (narrow, builder) = (Builder::before(phi).phi(step.ty()), Builder::before(next));
    let sum = builder.binary(Opcode::Add, narrow, step);
    sum.forbid_wrapping(true);
    if step.as_int().is_none_or(|step| step > 0) {
        sum.forbid_wrapping(false);
    }
    narrow.add_incoming(before.resize(start, 32, false), entry);
    narrow.add_incoming(sum, latch);
    next.replace_uses(builder.widen_non_negative(sum));
    phi.replace_uses(Builder::after_phis(phi.block()).widen_non_negative(narrow));
}

/// A small number, in 32 bits.
pub fn mark(program: &Program, builder: &Builder, value: Value, is_positive: bool) -> Value {
    let (narrow, name) = (Type::int(32), if is_positive { POSITIVE_MARK } else { MARK });
    let mark = program.module.declare(name, narrow.function(&[narrow]));
    mark.mark_pure();
    mark.add_attribute(Slot::Function, "speculatable");
    mark.add_range(Slot::Result, 32, is_positive.into()..SMALL as u64);
    builder.call(mark, &[builder.resize(value, 32, false)])
}

/// Builds a guard at the end of the block before its region.
pub struct Emitter<'r, 'a> {
    region: &'r Region<'a>,
    guard: &'r Guard,
    pub builder: Builder,
    repeated: HashMap<Value, Value>,
    atoms: HashMap<Atom, Value>,
}

impl<'r, 'a> Emitter<'r, 'a> {
    pub fn new(region: &'r Region<'a>, guard: &'r Guard, before: Block) -> Self {
        let builder = Builder::before(before.terminator());
        Self { region, guard, builder, repeated: HashMap::new(), atoms: HashMap::new() }
    }

    /// Whether the guard holds.
    pub fn guard(&mut self) -> Value {
        let wide = Type::int(64);
        let mut bits = wide.zero();
        for &atom in &self.guard.small {
            let value = self.atom(atom);
            bits = self.builder.binary(Opcode::Or, bits, self.builder.resize(value, 64, false));
        }
        let less = Predicate { relation: Relation::Less, signed: false };
        let small = self.builder.compare(bits, less, wide.wide_constant(SMALL));
        let clauses = self.all(&self.guard.clauses);
        self.builder.binary(Opcode::And, small, clauses)
    }

    fn all(&mut self, clauses: &[Clause]) -> Value {
        clauses.iter().fold(Type::int(1).constant(-1), |all, clause| {
            let holds = self.clause(clause);
            self.builder.binary(Opcode::And, all, holds)
        })
    }

    fn clause(&mut self, clause: &Clause) -> Value {
        match clause {
            Clause::Outcome((condition, answer)) => {
                let condition = self.repeat(*condition);
                self.builder.equal(
                    self.builder.freeze(condition),
                    condition.ty().constant(-i64::from(*answer)),
                )
            }
            Clause::Either(sides) => {
                let [first, second] = sides.each_ref().map(|side| self.all(side));
                self.builder.binary(Opcode::Or, first, second)
            }
            Clause::Holds(polynomial) => {
                let range = |it| self.region.range_if(it, |atom| self.guard.small.contains(&atom));
                let [added, subtracted] = sides(polynomial).expect("the guard was made from them");
                // `a + 1 <= b` is `a < b`, which saves an addition.
                let strict = subtracted.constant() > 0;
                let subtracted = subtracted.shifted(-i128::from(strict)).expect("it has that term");
                // If what is added wraps, the guard only fails.
                let fits = range(&subtracted).is_some_and(|(_, high)| high <= u64::MAX.into());
                let bits = if fits { 64 } else { 128 };
                let [added, subtracted] = [&added, &subtracted].map(|it| self.polynomial(it, bits));
                let relation = if strict { Relation::Greater } else { Relation::AtLeast };
                self.builder.compare(added, Predicate { relation, signed: false }, subtracted)
            }
        }
    }

    fn polynomial(&mut self, polynomial: &Polynomial, bits: u32) -> Value {
        let mut values = HashMap::new();
        for atom in polynomial.atoms() {
            let mut value = self.atom(atom);
            // If it is not small after all, the guard fails whatever this gives.
            if self.guard.small.contains(&atom) {
                value = self.builder.resize(value, 32, false);
            }
            values.insert(atom, self.builder.resize(value, bits, false));
        }
        polynomial.build(&self.builder, Type::int(bits), |_| (), |atom| values[&atom])
    }

    pub fn atom(&mut self, atom: Atom) -> Value {
        if let Some(&value) = self.atoms.get(&atom) {
            return value;
        }
        let value = match &self.region.atoms[atom].source {
            // The region may never have used it, and then it may be poison.
            Source::Value(value) => {
                let value = self.repeat(*value);
                self.builder.freeze(value)
            }
            Source::Launch(intrinsic) => launch_value(self.region, &self.builder, intrinsic),
            Source::Quotient(of, by) => {
                let [of, by] = [(of, 0), (by, 1)].map(|(polynomial, least)| {
                    let value = self.polynomial(polynomial, 64);
                    let least = value.ty().constant(least);
                    let greater = Predicate { relation: Relation::Greater, signed: true };
                    self.builder.select(self.builder.compare(value, greater, least), value, least)
                });
                self.builder.binary(Opcode::UDiv, of, by)
            }
            _ => unreachable!("a guard has only fixed atoms"),
        };
        self.atoms.insert(atom, value);
        value
    }

    /// A fixed value, computed again if the guard comes before it.
    fn repeat(&mut self, value: Value) -> Value {
        if !self.region.repeatable.contains_key(&value) {
            return value;
        }
        if let Some(&known) = self.repeated.get(&value) {
            return known;
        }
        let operands: Vec<_> = value.operands().map(|operand| self.repeat(operand)).collect();
        let copy = self.builder.copy(value, &operands);
        self.repeated.insert(value, copy);
        copy
    }
}
