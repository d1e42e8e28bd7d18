//! Reads integers as polynomials, as they are at one place in a region.
//!
//! Wrapping arithmetic keeps a value congruent to its polynomial. So nothing need be known of the
//! steps on the way: the two are equal if the polynomial lies in the range of the value's type.

use std::collections::HashMap;

use super::region::{Region, Source};
use crate::analysis::conditions::Comparison;
use crate::analysis::flow::Loop;
use crate::analysis::polynomial::{Polynomial, Range};
use crate::llvm::{Block, Kind, Opcode, Value};

/// How many operations deep a value is taken apart.
const DEEPEST: u32 = 24;

/// A polynomial that means something only if none of `needs` is negative.
#[derive(Clone, Default)]
pub struct Claim {
    pub polynomial: Polynomial,
    pub needs: Vec<Polynomial>,
}

impl From<Polynomial> for Claim {
    fn from(polynomial: Polynomial) -> Self {
        Self { polynomial, needs: Vec::new() }
    }
}

impl Claim {
    pub fn with(
        &self,
        other: &Self,
        operation: fn(&Polynomial, &Polynomial) -> Option<Polynomial>,
    ) -> Option<Self> {
        let mut needs = [&self.needs[..], &other.needs].concat();
        needs.sort();
        needs.dedup();
        Some(Self { polynomial: operation(&self.polynomial, &other.polynomial)?, needs })
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.with(other, Polynomial::minus)
    }

    pub fn shifted(self, by: i128) -> Option<Self> {
        Some(Self { polynomial: self.polynomial.shifted(by)?, ..self })
    }
}

pub struct Model<'r, 'a> {
    pub region: &'r mut Region<'a>,
    pub place: Block,
    /// The values that stand as [`Source::Compared`] atoms, with each one's offset and signedness.
    pub compared: HashMap<Value, (i64, bool)>,
    known: HashMap<Value, Claim>,
    depth: u32,
}

/// The range of an integer type. A pointer counts as 64 bits.
pub fn limits(value: Value, signed: bool) -> Range {
    let size = 1i128 << value.bits().unwrap_or(64).min(64);
    if signed { (-size / 2, size / 2 - 1) } else { (0, size - 1) }
}

/// A value as an operation on two others, whether or not it is checked for overflow.
pub fn arithmetic(value: Value) -> Option<(Opcode, [Value; 2])> {
    let (opcode, from) = match value.opcode() {
        _ if value.kind() != Kind::Instruction => return None,
        Opcode::ExtractValue if value.bits() > Some(1) => {
            (checked(value.operand(0))?.0, value.operand(0))
        }
        _ if value.is_disjoint_or() => (Opcode::Add, value),
        opcode @ (Opcode::Add | Opcode::Sub | Opcode::Mul) => (opcode, value),
        _ => return None,
    };
    Some((opcode, [from.operand(0), from.operand(1)]))
}

/// The operation of an intrinsic that reports overflow, and whether it is signed.
pub fn checked(call: Value) -> Option<(Opcode, bool)> {
    let name = call.callee_name()?;
    let (sign, operation) = name.strip_prefix("llvm.")?.split_once(".with.overflow")?.0.split_at(1);
    let all = [("add", Opcode::Add), ("sub", Opcode::Sub), ("mul", Opcode::Mul)];
    all.into_iter().find(|it| it.0 == operation).map(|(_, opcode)| (opcode, sign == "s"))
}

/// A value without the extension that keeps its meaning as a number of this signedness.
pub fn unextended(value: Value, signed: bool) -> (Value, bool) {
    match value.opcode() {
        Opcode::ZExt => (value.operand(0), false),
        Opcode::SExt if signed => (value.operand(0), true),
        _ => (value, signed),
    }
}

impl<'r, 'a> Model<'r, 'a> {
    pub fn new(region: &'r mut Region<'a>, place: Block, comparisons: &[Comparison]) -> Self {
        let mut model =
            Self { region, place, compared: HashMap::new(), known: HashMap::new(), depth: 0 };
        for Comparison { predicate, sides } in comparisons {
            for side in sides {
                let (mut value, signed) = unextended(*side, predicate.signed);
                // Of values that differ by a constant the least stands for all, since the others can
                // then wrap only at the top of their type.
                let mut offset = 0;
                if let Some((Opcode::Add, [base, by])) = arithmetic(value)
                    && let Some(by) = by.as_int()
                {
                    (value, offset) = (base, by.min(0));
                }
                let is_plain = value.kind() == Kind::Instruction && value.bits().is_some();
                // Equality says nothing of a counter's sign.
                let is_counted = predicate.relation.is_symmetric() && value.opcode() == Opcode::Phi;
                if is_plain
                    && !model.region.is_fixed(value)
                    && !is_counted
                    && !model.skips_values(value)
                {
                    let entry = model.compared.entry(value).or_default();
                    *entry = (entry.0.min(offset), entry.1 | signed);
                }
            }
        }
        model
    }

    /// A model of the same place in which all that a loop computes is taken apart.
    pub fn within(&mut self, of: &Loop) -> Model<'_, 'a> {
        let mut compared = self.compared.clone();
        compared.retain(|&value, _| !of.defines(value));
        Model { region: self.region, place: self.place, compared, known: HashMap::new(), depth: 0 }
    }

    /// Whether a counter moves by a constant other than one, and so may stop short of its bound.
    fn skips_values(&self, value: Value) -> bool {
        let next = self.region.flow.innermost(value.block()).and_then(|it| it.recurrence(value));
        let step = next.and_then(|(_, next)| arithmetic(next)).filter(|it| it.0 == Opcode::Add);
        step.and_then(|(_, [_, by])| by.as_int()).is_some_and(|by| by.unsigned_abs() > 1)
    }

    /// A polynomial that is congruent to a value.
    pub fn congruent(&mut self, value: Value) -> Claim {
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        let claim = match self.compared.get(&value) {
            Some(&(offset, signed)) => {
                let source = Source::Compared { value, offset, signed };
                let atom =
                    self.region.atom(source, limits(value, signed), Some(self.rank(value) + 1));
                Claim::from(atom).shifted(-i128::from(offset)).expect("two terms are few")
            }
            None => self.parts(value),
        };
        self.known.insert(value, claim.clone());
        claim
    }

    /// The same, from its operands even if it is compared.
    pub fn parts(&mut self, value: Value) -> Claim {
        self.depth += 1;
        let claim = if self.depth <= DEEPEST { self.take_apart(value) } else { None };
        self.depth -= 1;
        // What is fixed is one unknown to a guard, unless a subtraction may have wrapped it.
        let is_whole = |Claim { polynomial, .. }: &Claim| {
            polynomial.atoms().count() > 1
                && polynomial.terms().all(|(_, coefficient)| coefficient > 0)
                && value.bits().is_some()
                && self.region.is_fixed(value)
        };
        match claim {
            Some(claim) if !is_whole(&claim) => claim,
            _ => self.whole(value).into(),
        }
    }

    fn take_apart(&mut self, value: Value) -> Option<Claim> {
        if value.bits().is_some_and(|bits| bits > 64) || value.ty().is_vector() {
            return None;
        }
        if value.kind() != Kind::Instruction {
            return value.as_int().map(|number| Polynomial::from(i128::from(number)).into());
        }
        if let Some((opcode, [left, right])) = arithmetic(value) {
            return self.congruent(left).with(&self.congruent(right), operation(opcode));
        }
        match value.opcode() {
            Opcode::Shl => {
                let factor =
                    1i128 << value.operand(1).as_int().filter(|it| (0..64).contains(it))?;
                let factor = Polynomial::from(factor).into();
                self.congruent(value.operand(0)).with(&factor, Polynomial::times)
            }
            Opcode::Xor if value.operand(1).as_int() == Some(-1) => {
                Claim::from(Polynomial::from(-1)).minus(&self.congruent(value.operand(0)))
            }
            Opcode::Trunc
                if !self.region.is_fixed(value) && value.operand(0).bits() <= Some(64) =>
            {
                Some(self.congruent(value.operand(0)))
            }
            Opcode::ZExt => self.exact(value.operand(0), false),
            Opcode::SExt => self.exact(value.operand(0), true),
            Opcode::GetElementPtr => {
                let base = self.congruent(value.operand(0));
                base.with(&self.offset(value)?, Polynomial::plus)
            }
            Opcode::Call => self.region.launch_atom(&value.callee_name()?).map(Claim::from),
            Opcode::Phi if !self.region.is_fixed(value) => {
                let of = self.region.flow.innermost(value.block())?;
                let (start, next) = of.recurrence(value)?;
                let moved =
                    self.step(of, value, next)?.with(&self.turn(of).into(), Polynomial::times)?;
                self.congruent(start).with(&moved, Polynomial::plus)
            }
            _ => None,
        }
    }

    fn offset(&mut self, address: Value) -> Option<Claim> {
        let (constant, scaled) = address.offset_terms(self.region.program.module.layout())?;
        scaled.into_iter().try_fold(
            Polynomial::from(i128::from(constant)).into(),
            |sum: Claim, it| {
                let scale = Polynomial::from(i128::from(it.1)).into();
                let index = (it.0.bits() == Some(64)).then(|| self.congruent(it.0))?;
                sum.with(&index.with(&scale, Polynomial::times)?, Polynomial::plus)
            },
        )
    }

    /// What each turn of a loop adds to a phi, if that is always the same.
    fn step(&mut self, of: &Loop, phi: Value, mut next: Value) -> Option<Claim> {
        let mut step = Claim::default();
        for _ in 0..DEEPEST {
            if next == phi {
                return Some(step);
            }
            let (opcode, [from, by]) = match arithmetic(next) {
                Some((Opcode::Add, [by, from])) if !of.defines(by) => (Opcode::Add, [from, by]),
                Some((opcode, sides)) if opcode != Opcode::Mul && !of.defines(sides[1]) => {
                    (opcode, sides)
                }
                None if next.opcode() == Opcode::GetElementPtr => {
                    next.operands().skip(1).all(|it| !of.defines(it)).then_some(())?;
                    step = step.with(&self.offset(next)?, Polynomial::plus)?;
                    next = next.operand(0);
                    continue;
                }
                _ => return None,
            };
            step = step.with(&self.congruent(by), operation(opcode))?;
            next = from;
        }
        None
    }

    pub fn turn(&mut self, of: &Loop) -> Polynomial {
        let first = of.header.instructions().next().expect("a block has a terminator");
        self.region.atom(Source::Turn(of.header), (0, u64::MAX.into()), Some(self.rank(first) - 1))
    }

    /// Leaves room for a loop's turn before, and for the value as compared after.
    fn rank(&self, value: Value) -> usize {
        self.region.order.get(&value).map_or(1, |number| 3 * number + 3)
    }

    fn whole(&mut self, value: Value) -> Polynomial {
        // A guard freezes what it reads, and then only the type says anything of it.
        if self.region.is_fixed(value) && value.bits().is_some_and(|bits| bits <= 64) {
            return self.region.atom(Source::Value(value), limits(value, false), None);
        }
        let range = self.natural_range(value);
        self.region.atom(Source::Value(value), range, Some(self.rank(value)))
    }

    fn natural_range(&mut self, value: Value) -> Range {
        let name = value.callee_name().unwrap_or_default();
        let (low, high) =
            limits(value, name.starts_with("llvm.smin.") || name.starts_with("llvm.smax."));
        let constant = || value.operand(1).as_int().filter(|&it| it > 0).map(i128::from);
        let own = match value.opcode() {
            _ if value.kind() != Kind::Instruction => None,
            Opcode::And => constant(),
            Opcode::URem => constant().map(|it| it - 1),
            Opcode::UDiv => constant().map(|it| high / it),
            Opcode::LShr if value.bits() <= Some(64) => constant().map(|it| high >> it.min(64)),
            _ => None,
        };
        (low, own.unwrap_or(high))
    }

    /// A polynomial that equals a value.
    pub fn exact(&mut self, value: Value, signed: bool) -> Option<Claim> {
        self.at_least(value, signed)?
            .with(&self.at_most(value, signed)?, |same, _| Some(same.clone()))
    }

    /// A polynomial that a value is not below.
    pub fn at_least(&mut self, value: Value, signed: bool) -> Option<Claim> {
        let claim = self.number(value, signed)?;
        let room = Polynomial::from(limits(value, signed).1).minus(&claim.polynomial)?;
        Some(self.needing(claim, room))
    }

    /// A polynomial that a value is not above.
    pub fn at_most(&mut self, value: Value, signed: bool) -> Option<Claim> {
        let claim = self.number(value, signed)?;
        let room = claim.polynomial.shifted(-limits(value, signed).0)?;
        Some(self.needing(claim, room))
    }

    fn number(&mut self, value: Value, signed: bool) -> Option<Claim> {
        value.bits().filter(|&bits| bits <= 64)?;
        let mut claim = self.congruent(value);
        if let Some(constant) = claim.polynomial.as_constant() {
            let (low, high) = limits(value, signed);
            claim.polynomial = (constant.checked_sub(low)?.rem_euclid(high - low + 1) + low).into();
        }
        Some(claim)
    }

    pub fn needing(&self, mut claim: Claim, need: Polynomial) -> Claim {
        if self.region.range(&need).is_none_or(|(low, _)| low < 0) {
            claim.needs.push(need);
        }
        claim
    }
}

pub fn operation(opcode: Opcode) -> fn(&Polynomial, &Polynomial) -> Option<Polynomial> {
    match opcode {
        Opcode::Add => Polynomial::plus,
        Opcode::Sub => Polynomial::minus,
        _ => Polynomial::times,
    }
}
