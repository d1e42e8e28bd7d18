//! Decides what a region's unchecked version leaves out, and whether it is worth having.

use std::collections::HashMap;

use super::gather;
use super::guard::Guard;
use super::model::{Claim, Model, unextended};
use super::prove::Prover;
use super::region::{Region, SMALL, Source};
use crate::analysis::conditions::{Comparison, Conditions, Outcome, parts};
use crate::analysis::flow::Loop;
use crate::analysis::polynomial::{Atom, Polynomial};
use crate::llvm::{Block, Kind, Opcode, Relation, Value};

/// About how many machine instructions a check costs, with the wide arithmetic that it keeps alive.
const CHECK: usize = 4;
/// How many turns a loop is taken to have, if that is not known.
const LIKELY_TURNS: usize = 32;
/// A region of more instructions than this is not copied.
const LARGEST: usize = 4000;

#[derive(Default)]
pub struct Plan {
    /// Checks that never fail, and so go from both versions.
    pub needless: Vec<(Block, Outcome)>,
    pub guard: Guard,
    /// Those that don't fail under the guard.
    pub checks: Vec<(Block, Outcome)>,
    /// The values that some of them test, as exact polynomials.
    pub indices: Vec<(Block, Value, Polynomial)>,
    /// Phis that count a loop and stay within 32 bits under the guard, each with its increment.
    pub counters: Vec<[Value; 2]>,
    /// The checks that remain, if they can wait for the end of their loop.
    pub waiting: Option<Vec<(Block, Outcome)>>,
}

impl Plan {
    pub fn new(region: &mut Region, conditions: &Conditions) -> Self {
        let (mut plan, mut gain) = (Self::default(), 0usize);
        let flow = region.flow;
        let loops = region.loops();
        let turns: HashMap<_, _> = loops
            .iter()
            .map(|it| (it.header, Turns::of(region, conditions, it).constant()))
            .collect();
        let weight = |block| {
            let around = flow.loops_around(block).filter_map(|it| turns.get(&it.header));
            around.fold(1usize, |all, turns| all.saturating_mul(turns.unwrap_or(LIKELY_TURNS)))
        };

        for block in region.blocks().to_vec() {
            let Some(outcome) = conditions.check(block).filter(|it| it.0.kind() != Kind::Integer)
            else {
                continue;
            };
            // A loop of unknown length has more to gain from a guard of its own.
            if region.within.is_none()
                && flow.loops_around(block).any(|it| turns[&it.header].is_none())
            {
                return Self::default();
            }
            let mut prover = Prover::new(region, conditions, block);
            let Some(guard) = prover.outcome(outcome) else {
                if prover.model.region.within.is_some()
                    && let Some(guard) = narrow_length(&mut prover.model, outcome)
                {
                    gain = gain.saturating_add(weight(block));
                    plan.guard.and(guard);
                }
                continue;
            };
            if guard.cost() == 0 {
                plan.needless.push((block, outcome));
                continue;
            }
            gain = gain.saturating_add(weight(block).saturating_mul(CHECK));
            plan.guard.and(guard);
            plan.checks.push((block, outcome));
            for (index, polynomial) in indices(&mut prover.model, outcome) {
                let is_turn = |&atom: &Atom| {
                    matches!(prover.model.region.atoms[atom].source, Source::Turn(_))
                };
                let room = |turn| Polynomial::from(SMALL - 1).minus(&Polynomial::atom(turn));
                let rooms: Vec<_> = polynomial.atoms().filter(is_turn).filter_map(room).collect();
                if let Some(guard) = prover.all(&rooms).filter(Guard::is_only_of_size) {
                    plan.guard.and(guard);
                    plan.indices.push((block, index, polynomial));
                }
            }
        }
        for &of in loops.iter().filter(|it| turns[&it.header].is_none()) {
            for phi in
                of.header.phis().into_iter().filter(|_| region.within.is_some()).collect::<Vec<_>>()
            {
                let Some((next, guard)) = narrow_counter(region, conditions, of, phi) else {
                    continue;
                };
                // Unrolling makes a counter with a constant step cheap at any width.
                if next.operand(1).as_int().is_none() {
                    gain = gain.saturating_add(weight(of.header).saturating_mul(2));
                }
                plan.guard.and(guard);
                plan.counters.push([phi, next]);
            }
        }

        if region.within.is_some_and(|of| Turns::of(region, conditions, of) != Turns::Unknown) {
            plan.waiting = gather::waiting(region, conditions, &plan);
        }

        plan.guard.simplify(region);
        let sizes = region.blocks().iter().map(|&it| (it.instructions().count(), weight(it)));
        let (size, work) = sizes.fold((0, 0usize), |(size, work), (own, weight)| {
            (size + own, work.saturating_add(own.saturating_mul(weight)))
        });
        let is_unique = |it: Value| {
            let assembly = it.callee().filter(|it| it.kind() == Kind::Assembly);
            assembly.is_some_and(|it| (region.program.target.declares_names)(&it.assembly_text()))
        };
        let may_copy = size <= LARGEST
            && !region.blocks().iter().flat_map(|it| it.instructions()).any(is_unique);
        // The copy must pay for its guard, and save a hundredth of the work besides.
        if !may_copy || gain <= (plan.guard.cost() + 1).saturating_add(work / 100) {
            return Self { needless: plan.needless, ..Self::default() };
        }
        plan
    }

    pub fn copies(&self) -> bool {
        self.guard.cost() != 0
    }
}

/// What is known of a loop's length.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turns {
    /// At most this many.
    Constant(usize),
    /// A counter ends it.
    Counted,
    Unknown,
}

impl Turns {
    pub(super) fn of(region: &mut Region, conditions: &Conditions, of: &Loop) -> Self {
        let mut model = Model::new(region, of.latches[0], &[]);
        let turn = model.turn(of).as_atom().expect("a turn is an atom");
        let constant = |bound: Claim| {
            let (stride, room) = bound.polynomial.split(turn)?;
            let turns = room.as_constant()?.checked_div(-stride.as_constant()?)? + 1;
            usize::try_from(turns).ok().filter(|_| bound.needs.is_empty())
        };
        let bounds = model.turn_bounds(of, conditions).into_iter().flatten();
        bounds
            .map(|it| constant(it).map_or(Self::Counted, Self::Constant))
            .min()
            .unwrap_or(Self::Unknown)
    }

    fn constant(self) -> Option<usize> {
        if let Self::Constant(turns) = self { Some(turns) } else { None }
    }
}

/// The index and the length of a bounds check.
fn index_and_length(outcome: Outcome) -> Option<[Value; 2]> {
    let comparison = Comparison::of(outcome).filter(|it| !it.predicate.signed)?;
    let mut both = [comparison, comparison.swapped()].into_iter();
    both.find(|it| it.predicate.relation == Relation::Less).map(|it| it.sides)
}

/// Each index that a proven check tests. The proof shows that it equals its polynomial.
fn indices(model: &mut Model, outcome: Outcome) -> Vec<(Value, Polynomial)> {
    let proven = parts(outcome).into_iter().filter(|it| !model.region.is_fixed(it.0));
    let indices: Vec<_> = proven.filter_map(index_and_length).map(|[index, _]| index).collect();
    let indices = indices.into_iter().filter(|it| it.kind() == Kind::Instruction);
    indices.filter_map(|it| Some((it, model.at_most(it, false)?.polynomial))).collect()
}

/// A check that must stay is one instruction shorter if its length is as narrow as its index.
fn narrow_length(model: &mut Model, outcome: Outcome) -> Option<Guard> {
    let [index, length] = index_and_length(outcome)?;
    let is_narrow = unextended(index, false).0.bits() <= Some(32) && length.bits() == Some(64);
    let atom = model.congruent(length).polynomial.as_atom().filter(|_| is_narrow)?;
    let is_own = model.region.atoms[atom].source == Source::Value(length);
    (is_own && model.region.may_be_large(atom))
        .then(|| Guard::small(model.region, [atom].into_iter()))
}

/// The increment of a 64-bit phi that some test compares, and a guard under which it stays narrow.
fn narrow_counter(
    region: &mut Region,
    conditions: &Conditions,
    of: &Loop,
    phi: Value,
) -> Option<(Value, Guard)> {
    let (start, next) = of.recurrence(phi).filter(|_| phi.bits() == Some(64))?;
    let sides = (next.opcode() == Opcode::Add).then(|| [next.operand(0), next.operand(1)])?;
    let step = sides[usize::from(sides[0] == phi)];
    // One that only indexes will give way to a pointer.
    let sums = phi.users().into_iter().filter(|it| it.opcode() == Opcode::Add);
    let mut users = sums.chain([phi]).flat_map(Value::users);
    let is_compared = users.any(|it| {
        it.opcode() == Opcode::ICmp
            && conditions.check(it.block()).is_none_or(|check| check.0 != it)
    });
    (sides.contains(&phi) && !of.defines(step) && is_compared).then_some(())?;
    let mut guard = Guard::default();
    let narrow = (0, SMALL - 1);
    let step = step.as_int().is_none_or(|it| it >= 0).then_some((step, of.header, (1, SMALL - 1)));
    for (value, place, (least, most)) in
        [(start, of.header, narrow), (next, next.block(), narrow)].into_iter().chain(step)
    {
        let mut prover = Prover::new(region, conditions, place);
        let value = prover.model.congruent(value);
        let room = Claim::from(Polynomial::from(most)).minus(&value)?;
        // The loop must not lose its unchecked version for the sake of its counter.
        guard.and(prover.claim(&room).filter(Guard::is_only_of_size)?);
        guard.and(
            prover.claim(&value.shifted(-least)?).filter(|it| least > 0 || it.is_only_of_size())?,
        );
    }
    Some((next, guard))
}
