//! Bounds a loop's iterations by the tests of its counters.

use std::collections::HashMap;

use super::{Function, Model, Region, type_range, unextended};
use crate::analysis::conditions::{Comparison, parts};
use crate::analysis::flow::Loop;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::polynomial::reader::{Claim, Reader};
use crate::llvm::{Block, Relation};

/// What is known of a loop's number of iterations.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TripCount {
    /// At most this many.
    Constant(usize),
    /// A counter ends it.
    Counted,
    Unknown,
}

/// That of each loop of a function, by its header.
pub fn trip_counts(function: &Function) -> HashMap<Block, TripCount> {
    Region::new(function, None, true, &HashMap::new()).trip_counts()
}

impl Region<'_> {
    /// That of each of its loops, by its header.
    pub fn trip_counts(&mut self) -> HashMap<Block, TripCount> {
        self.loops().into_iter().map(|lp| (lp.header, self.trip_count(lp))).collect()
    }

    fn trip_count(&mut self, lp: &Loop) -> TripCount {
        let mut model = Model::new(self, lp.latches[0], &[]);
        let iteration = model.iteration(lp).as_atom().expect("an iteration is an atom");
        let constant = |bound: Claim| {
            let (stride, room) = bound.polynomial.split(iteration)?;
            let count = room.as_constant()?.checked_div(-stride.as_constant()?)? + 1;
            usize::try_from(count).ok().filter(|_| bound.needs.is_empty())
        };
        let bounds = model.iteration_bounds(lp).into_iter().flatten();
        let counts =
            bounds.map(|bound| constant(bound).map_or(TripCount::Counted, TripCount::Constant));
        counts.min().unwrap_or(TripCount::Unknown)
    }
}

impl Model<'_, '_> {
    /// A bound on a loop's iteration from each test that every iteration must pass.
    pub(super) fn iteration_bounds(&mut self, lp: &Loop) -> Vec<Option<Claim>> {
        let Function { flow, conditions, .. } = self.region.function;
        let [latch] = lp.latches[..] else { return Vec::new() };
        let tests = conditions.before(latch).take_while(|&(_, from)| lp.contains(from));
        let mut tests: Vec<_> = tests.map(|(outcome, from)| (outcome, Some(from))).collect();
        let last = latch.outcome_towards(lp.header).into_iter().flat_map(parts);
        tests.extend(last.map(|outcome| (outcome, None)));
        let mut bounds = Vec::new();
        for (outcome, from) in tests {
            let Some(test) = Comparison::of(outcome) else { continue };
            let leads_here = |next| {
                flow.dominator(next) == from
                    && flow.predecessors(next).len() == 1
                    && [latch, self.place].iter().all(|&later| flow.dominates(next, later))
            };
            let passed = from.is_some_and(|from| from.successors().any(leads_here));
            bounds.extend([test, test.swapped()].map(|test| self.bound(lp, test, passed)));
        }
        bounds
    }

    /// The bound from one test, whose left side is a counter. `passed` says whether the present
    /// iteration has passed it too.
    fn bound(&mut self, lp: &Loop, test: Comparison, passed: bool) -> Option<Claim> {
        let iteration = self.iteration(lp);
        let Comparison { predicate, sides: [counter, end] } = test;
        let is_unequal = predicate.relation == Relation::Unequal;
        let (counter, signed) =
            if is_unequal { (counter, false) } else { unextended(counter, predicate.signed) };
        counter.bits().is_none_or(|bits| bits <= 64).then_some(())?;
        let end = if is_unequal { self.read(end) } else { self.exact(end, predicate.signed)? };
        let Claim { polynomial, needs } = self.read(counter);
        let (step, start) = polynomial.split(iteration.as_atom()?)?;
        let mut needs = [needs, end.needs].concat();
        let end = end.polynomial;
        let rank = |sum| self.region.leading(sum).map(|atom| self.region.atoms[atom].rank);
        let is_invariant = |sum| rank(sum) < rank(&iteration);
        ([&step, &start, &end].into_iter().chain(&needs).all(is_invariant)).then_some(())?;

        // Each test that was passed says `stride * iteration <= room`, if the counter can't wrap.
        let (low, high) = type_range(counter, signed);
        let (stride, room) = match predicate.relation {
            _ if step == 0.into() => return None,
            Relation::Equal => return None,
            Relation::Unequal => {
                let count = end.minus(&start)?.divided(&step)?;
                needs.push(count.clone());
                (1.into(), count.shifted(-1)?)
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
        // The first iteration has passed no test.
        let room = if passed { room } else { room.plus(&stride)? };
        needs.extend((!passed).then(|| room.clone()));
        let bound = Claim::from(room.minus(&stride.times(&iteration)?)?);
        Some(needs.into_iter().fold(bound, |bound, need| self.needing(bound, need)))
    }
}
