//! What bounds each unknown at a place: the branches before it, the tests that end its loop, and
//! the operation that made it.

use super::model::{Claim, Model, limits, unextended};
use super::region::Source;
use crate::analysis::conditions::{Comparison, Conditions, parts};
use crate::analysis::flow::Loop;
use crate::analysis::polynomial::{Atom, Polynomial};
use crate::llvm::{Kind, Opcode, Relation, Value};

/// Where a fact comes from. The first is likeliest to be what keeps an index in bounds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Branch,
    /// The test that ends a loop.
    Loop,
    /// A division, whose remainder must be rounded away.
    Division,
    Definition,
}

/// At least one of these polynomials is not negative, provided that all their needs are met.
#[derive(Clone)]
pub struct Fact {
    pub cases: Vec<Claim>,
    pub origin: Origin,
    /// A further need, which no guard may meet: it would do so by keeping threads from the place.
    pub premise: Option<Polynomial>,
}

impl Fact {
    pub fn new(cases: Vec<Claim>, origin: Origin) -> Self {
        Self { cases, origin, premise: None }
    }
}

fn each(origin: Origin, claims: impl IntoIterator<Item = Option<Claim>>) -> Vec<Fact> {
    claims.into_iter().flatten().map(|claim| Fact::new(vec![claim], origin)).collect()
}

impl Model<'_, '_> {
    /// What a comparison says.
    pub fn facts_from(&mut self, comparison: Comparison) -> Vec<Fact> {
        let Comparison { predicate, sides: [left, right] } = comparison;
        let signed = predicate.signed || self.is_signed(left) && predicate.relation.is_symmetric();
        let claims = match predicate.relation {
            Relation::Greater | Relation::AtLeast => return self.facts_from(comparison.swapped()),
            Relation::Less => vec![self.gap(left, right, signed).and_then(|it| it.shifted(-1))],
            Relation::AtMost => vec![self.gap(left, right, signed)],
            Relation::Equal => vec![self.gap(left, right, signed), self.gap(right, left, signed)],
            // What is not below the other and is not equal to it is above it.
            Relation::Unequal => {
                let facts = [(left, right), (right, left)].map(|(low, high)| {
                    let gap = self.exact(high, signed)?.minus(&self.exact(low, signed)?)?;
                    let premise = Some(gap.polynomial.clone());
                    Some(Fact { premise, ..Fact::new(vec![gap.shifted(-1)?], Origin::Branch) })
                });
                return facts.into_iter().flatten().collect();
            }
        };
        each(Origin::Branch, claims)
    }

    pub fn is_signed(&self, value: Value) -> bool {
        self.compared.get(&value).is_some_and(|&(_, signed)| signed)
    }

    /// A polynomial that `high - low` is not above.
    fn gap(&mut self, low: Value, high: Value, signed: bool) -> Option<Claim> {
        self.at_most(high, signed)?.minus(&self.at_least(low, signed)?)
    }

    /// That a compared value is not above its parts, or else not below them.
    fn definition(&mut self, atom: Atom, upper: bool) -> Option<Claim> {
        let Source::Compared { value, offset, signed } = self.region.atoms[atom].source else {
            return None;
        };
        let (own, parts) =
            (Claim::from(Polynomial::atom(atom)), self.parts(value).shifted(offset.into())?);
        let (low, high) = limits(value, signed);
        Some(match upper {
            true => self.needing(parts.minus(&own)?, parts.polynomial.shifted(-low)?),
            false => {
                self.needing(own.minus(&parts)?, Polynomial::from(high).minus(&parts.polynomial)?)
            }
        })
    }

    /// What a branch's fact about a sum says of its parts, which an index may add up differently.
    pub fn of_parts(&mut self, fact: &Fact) -> Option<Fact> {
        let [claim] = &fact.cases[..] else { return None };
        let atom = self.region.leading(&claim.polynomial).filter(|_| fact.premise.is_none())?;
        let sign = claim.polynomial.split(atom)?.0.as_constant().filter(|it| it.abs() == 1)?;
        let sum = claim.with(&self.definition(atom, sign > 0)?, Polynomial::plus)?;
        Some(Fact::new(vec![sum], Origin::Branch))
    }

    /// What is known of an atom from how it is made.
    pub fn facts_of(&mut self, atom: Atom, conditions: &Conditions) -> Vec<Fact> {
        let own = Claim::from(Polynomial::atom(atom));
        match self.region.atoms[atom].source {
            Source::Compared { .. } => {
                each(Origin::Definition, [true, false].map(|it| self.definition(atom, it)))
            }
            Source::Launch(name) => {
                let register = self.region.program.target.launch_register(name);
                let threads = register.and_then(|it| self.region.launch_atom(it.below?));
                each(Origin::Definition, threads.map(|it| Claim::from(it).minus(&own)?.shifted(-1)))
            }
            Source::Turn(header) => {
                let of = self.region.flow.innermost(header).expect("a header is in its loop");
                each(Origin::Loop, self.within(of).turn_bounds(of, conditions))
            }
            Source::Value(value) if value.kind() == Kind::Instruction => {
                self.operation_facts(value, &own).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    fn operation_facts(&mut self, value: Value, own: &Claim) -> Option<Vec<Fact>> {
        value.bits().filter(|&bits| bits <= 64)?;
        let name = value.callee_name().unwrap_or_default();
        let intrinsic = name.strip_prefix("llvm.").and_then(|it| it.rsplit_once('.'));
        let intrinsic = intrinsic.map_or("", |(name, _type)| name);
        let signed = matches!(intrinsic, "smin" | "smax");
        let mut below = |bound| self.at_most(bound, signed)?.minus(own);
        let sides = || [value.operand(0), value.operand(1)];
        Some(match (value.opcode(), intrinsic) {
            (Opcode::And, _) => each(Origin::Branch, sides().map(below)),
            (Opcode::Or, _) => {
                let [left, right] = sides().map(|it| self.at_most(it, false));
                each(Origin::Definition, [left?.with(&right?, Polynomial::plus)?.minus(own)])
            }
            (Opcode::URem, _) => each(Origin::Branch, [below(value.operand(1))?.shifted(-1)]),
            (_, "usub.sat") => each(Origin::Definition, [below(value.operand(0))]),
            (Opcode::UDiv | Opcode::LShr, _) => {
                let divisor = match (value.opcode(), value.operand(1).as_int()) {
                    (Opcode::UDiv, _) => self.at_least(value.operand(1), false)?,
                    (_, Some(bits @ 0..64)) => Polynomial::from(1 << bits).into(),
                    _ => Polynomial::from(1).into(),
                };
                let product = divisor.with(own, Polynomial::times)?;
                each(Origin::Division, [self.at_most(value.operand(0), false)?.minus(&product)])
            }
            (_, "umin" | "smin" | "umax" | "smax") => {
                let below = sides().map(below);
                let above = sides().map(|it| own.minus(&self.at_least(it, signed)?));
                let (both, one) =
                    if intrinsic.ends_with("min") { (below, above) } else { (above, below) };
                let cases: Option<_> = one.into_iter().collect();
                let one = cases.map(|cases| Fact::new(cases, Origin::Branch));
                each(Origin::Branch, both).into_iter().chain(one).collect()
            }
            (Opcode::Phi, _) => {
                let (start, next) = self.region.flow.innermost(value.block())?.recurrence(value)?;
                let shrinks = matches!(next.opcode(), Opcode::LShr | Opcode::UDiv);
                (shrinks && next.operand(0) == value).then_some(())?;
                each(Origin::Branch, [self.at_most(start, false)?.minus(own)])
            }
            _ => return None,
        })
    }

    /// A bound on a loop's turns from each test that every turn must pass.
    pub fn turn_bounds(&mut self, of: &Loop, conditions: &Conditions) -> Vec<Option<Claim>> {
        let flow = self.region.flow;
        let [latch] = of.latches[..] else { return Vec::new() };
        let tests = conditions.before(latch).take_while(|&(_, from)| of.contains(from));
        let mut tests: Vec<_> = tests.map(|(outcome, from)| (outcome, Some(from))).collect();
        if let Some((condition, targets)) = latch.choice().filter(|it| it.1[0] != it.1[1]) {
            tests.extend(
                parts((condition, targets[0] == of.header)).into_iter().map(|it| (it, None)),
            );
        }
        let mut bounds = Vec::new();
        for (outcome, from) in tests {
            let Some(comparison) = Comparison::of(outcome) else { continue };
            let is_onward = |it| flow.dominates(it, latch) && flow.dominates(it, self.place);
            let is_next = |it| flow.dominator(it) == from && flow.predecessors(it).len() == 1;
            let passed =
                from.is_some_and(|it| it.successors().any(|it| is_next(it) && is_onward(it)));
            bounds.extend(
                [comparison, comparison.swapped()].map(|it| self.turn_bound(of, it, passed)),
            );
        }
        bounds
    }

    /// That from one test of a counter, on the left, which the present turn may have `passed` too.
    fn turn_bound(&mut self, of: &Loop, test: Comparison, passed: bool) -> Option<Claim> {
        let turn = self.turn(of);
        let Comparison { predicate, sides: [counter, end] } = test;
        let is_unequal = predicate.relation == Relation::Unequal;
        let (counter, signed) =
            if is_unequal { (counter, false) } else { unextended(counter, predicate.signed) };
        counter.bits().is_none_or(|bits| bits <= 64).then_some(())?;
        let end = if is_unequal { self.congruent(end) } else { self.exact(end, predicate.signed)? };
        let Claim { polynomial, needs } = self.congruent(counter);
        let (step, start) = polynomial.split(turn.as_atom()?)?;
        let mut needs = [needs, end.needs].concat();
        let end = end.polynomial;
        let rank = |it: &Polynomial| self.region.leading(it).map(|it| self.region.atoms[it].rank);
        let is_earlier = |it: &Polynomial| rank(it) < rank(&turn);
        ([&step, &start, &end].into_iter().chain(&needs).all(is_earlier)).then_some(())?;

        // Each test that was passed says `stride * turn <= room`, as long as the counter can't wrap.
        let (low, high) = limits(counter, signed);
        let (stride, room) = match predicate.relation {
            _ if step == 0.into() => return None,
            Relation::Equal => return None,
            Relation::Unequal => {
                let turns = end.minus(&start)?.divided(&step)?;
                needs.push(turns.clone());
                (1.into(), turns.shifted(-1)?)
            }
            Relation::Less | Relation::AtMost => {
                let last = end.shifted(-i128::from(predicate.relation == Relation::Less))?;
                needs.push(Polynomial::from(high).minus(&last.plus(&step)?)?);
                (step, last.minus(&start)?)
            }
            Relation::Greater | Relation::AtLeast => {
                let last = end.shifted((predicate.relation == Relation::Greater).into())?;
                needs.push(last.plus(&step)?.shifted(-low)?);
                (step.scaled(-1)?, start.minus(&last)?)
            }
        };
        if !is_unequal {
            let within = [start.shifted(-low)?, Polynomial::from(high).minus(&start)?];
            needs.extend(within.into_iter().chain([stride.clone()]));
        }
        // The first turn has passed no test.
        let room = if passed { room } else { room.plus(&stride)? };
        needs.extend((!passed).then(|| room.clone()));
        let bound = Claim::from(room.minus(&stride.times(&turn)?)?);
        Some(needs.into_iter().fold(bound, |bound, need| self.needing(bound, need)))
    }
}
