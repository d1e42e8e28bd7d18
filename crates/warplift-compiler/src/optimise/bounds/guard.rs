//! The condition under which a region's checks can't fail.

use std::collections::{BTreeSet, HashMap};

use super::region::{Region, SMALL};
use crate::analysis::conditions::Outcome;
use crate::analysis::polynomial::{Atom, Polynomial};

/// With more clauses than this, they are compared only with those of the same shape.
const MOST_COMPARED: usize = 64;

#[derive(Clone, PartialEq)]
pub enum Clause {
    /// This polynomial of fixed atoms is not negative.
    Holds(Polynomial),
    Outcome(Outcome),
    /// All of the first, or all of the second.
    Either([Vec<Clause>; 2]),
}

/// It holds if all its clauses do, and all its `small` atoms are below [`SMALL`].
#[derive(Clone, Default)]
pub struct Guard {
    pub clauses: Vec<Clause>,
    pub small: BTreeSet<Atom>,
    /// How many times it divides by something other than a constant.
    pub divisions: usize,
}

/// What a polynomial adds, and what it subtracts.
pub fn sides(polynomial: &Polynomial) -> Option<[Polynomial; 2]> {
    let subtracted = polynomial.filter(|_, coefficient| coefficient < 0).scaled(-1)?;
    Some([polynomial.filter(|_, coefficient| coefficient > 0), subtracted])
}

impl Guard {
    pub fn of(clause: Clause) -> Self {
        Self { clauses: vec![clause], ..Self::default() }
    }

    pub fn small(region: &Region, atoms: impl Iterator<Item = Atom>) -> Self {
        Self { small: atoms.filter(|&it| region.may_be_large(it)).collect(), ..Self::default() }
    }

    /// That a polynomial of fixed atoms is not negative, unless no real launch would make it so.
    pub fn holds(region: &Region, polynomial: &Polynomial) -> Option<Self> {
        // At best the sizes that are subtracted are modest, and the lengths that are added are vast.
        let [added, subtracted] = sides(polynomial)?;
        let at = |side: &Polynomial, size: i128| {
            let own = |atom: Atom| size.min(region.atoms[atom].range.1);
            side.range(|atom| (own(atom), own(atom))).map(|(value, _)| value)
        };
        (at(&added, SMALL / 2)? >= at(&subtracted, 2)?).then_some(())?;
        region.range_if(&added.plus(&subtracted)?, |_| true)?;
        // A length, which appears once and is only added, can be of any size.
        let lengths =
            added.terms().filter(|&(product, coefficient)| product.len() == 1 && coefficient == 1);
        let is_once = |atom: &Atom| polynomial.atoms().filter(|it| it == atom).count() == 1;
        let length = lengths
            .map(|(product, _)| product[0])
            .filter(is_once)
            .max_by_key(|&it| region.atoms[it].range);
        let atoms = polynomial.atoms().filter(|&atom| Some(atom) != length);
        Some(Self {
            clauses: vec![Clause::Holds(polynomial.clone())],
            ..Self::small(region, atoms)
        })
    }

    pub fn and(&mut self, other: Self) {
        self.small.extend(other.small);
        self.divisions += other.divisions;
        self.clauses.extend(other.clauses);
    }

    /// One that holds if the clauses of either do. It wants the small atoms of both.
    pub fn or(mut self, mut other: Self) -> Self {
        if self.clauses.is_empty() || self.clauses == other.clauses {
            return self;
        }
        if let [Clause::Either([first, _])] = &other.clauses[..]
            && *first == self.clauses
        {
            return other;
        }
        let sides = [&mut self, &mut other].map(|it| std::mem::take(&mut it.clauses));
        self.and(other);
        Self { clauses: vec![Clause::Either(sides)], ..self }
    }

    /// About how many machine instructions it takes.
    pub fn cost(&self) -> usize {
        self.cost_of(2)
    }

    /// The same, if only this many sides of each choice are counted.
    pub fn cost_of(&self, sides: usize) -> usize {
        fn cost(clause: &Clause, most: usize) -> usize {
            match clause {
                Clause::Holds(polynomial) => polynomial.atoms().count() + 1,
                Clause::Outcome(_) => 2,
                Clause::Either(sides) => {
                    sides[..most].iter().flatten().map(|it| cost(it, most)).sum()
                }
            }
        }
        let clauses: usize = self.clauses.iter().map(|it| cost(it, sides)).sum();
        clauses + self.small.len() + 20 * self.divisions.min(2)
    }

    /// Whether only a vast launch could fail it.
    pub fn is_only_of_size(&self) -> bool {
        fn is_of_size(clause: &Clause) -> bool {
            match clause {
                Clause::Holds(polynomial) => polynomial.constant() >= SMALL / 2,
                Clause::Outcome(_) => false,
                Clause::Either(sides) => sides.iter().any(|side| side.iter().all(is_of_size)),
            }
        }
        self.clauses.iter().all(is_of_size)
    }

    /// The least that each atom can be, where one clause says so.
    pub fn floors(&self) -> HashMap<Atom, i128> {
        let floor = |it: &Polynomial| Some((it.varying().as_atom()?, it.constant().checked_neg()?));
        self.clauses.iter().filter_map(Clause::polynomial).filter_map(floor).collect()
    }

    /// Drops the clauses that others imply.
    pub fn simplify(&mut self, region: &Region) {
        let mut kept = Vec::<Clause>::new();
        let mut shapes = HashMap::new();
        for clause in std::mem::take(&mut self.clauses) {
            let Clause::Holds(new) = &clause else {
                if !kept.iter().rev().take(MOST_COMPARED).any(|it| *it == clause) {
                    kept.push(clause);
                }
                continue;
            };
            let place = *shapes.entry(new.varying()).or_insert(kept.len());
            match kept.get_mut(place) {
                Some(Clause::Holds(old)) if new.constant() < old.constant() => *old = new.clone(),
                Some(_) => {}
                None => kept.push(clause),
            }
        }
        self.clauses = kept.clone();
        // These may help to imply a longer clause.
        let floors = self.floors();
        let is_implied = |by: Option<&Polynomial>, clause: &Polynomial| {
            let range = |atom| {
                let (low, high) = region.range_of(atom, self.small.contains(&atom));
                let least = floors.get(&atom).filter(|_| clause.varying().as_atom().is_none());
                (least.map_or(low, |&least| least.clamp(low, high)), high)
            };
            let gap = clause.minus(by.unwrap_or(&Polynomial::default()));
            gap.and_then(|gap| gap.range(range)).is_some_and(|(low, _)| low >= 0)
        };
        for index in (0..kept.len().min(MOST_COMPARED)).rev() {
            let clause = kept.remove(index);
            let others = kept.iter().take(MOST_COMPARED).filter_map(Clause::polynomial);
            let others = others.map(Some).chain([None]);
            if !clause.polynomial().is_some_and(|it| { others }.any(|by| is_implied(by, it))) {
                kept.insert(index, clause);
            }
        }
        self.clauses = kept;
    }
}

impl Clause {
    fn polynomial(&self) -> Option<&Polynomial> {
        if let Self::Holds(polynomial) = self { Some(polynomial) } else { None }
    }
}
