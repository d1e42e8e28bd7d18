//! Reads integers and addresses as polynomials: `gep float, x, row * n + i` is `x + 4·row·n + 4·i`.
//!
//! Wrapping arithmetic keeps a value congruent to its polynomial, so these rules hold whatever
//! overflows. Each user adds what it knows of casts and phis, and names the values that are left.

use std::collections::HashMap;

use super::Polynomial;
use crate::llvm::{Kind, Layout, Opcode, Value};

/// How many operations deep a value is taken apart.
pub const MAX_DEPTH: u32 = 32;

/// A polynomial that means something only if none of `needs` is negative.
#[derive(Clone, Default)]
pub struct Claim {
    pub polynomial: Polynomial,
    pub needs: Vec<Polynomial>,
}

impl<T: Into<Polynomial>> From<T> for Claim {
    fn from(polynomial: T) -> Self {
        Self { polynomial: polynomial.into(), needs: Vec::new() }
    }
}

impl Claim {
    /// The sum, the difference or the product of two, which needs all that they do.
    pub fn apply(&self, opcode: Opcode, other: &Self) -> Option<Self> {
        let polynomial = match opcode {
            Opcode::Add => self.polynomial.plus(&other.polynomial),
            Opcode::Sub => self.polynomial.minus(&other.polynomial),
            _ => self.polynomial.times(&other.polynomial),
        };
        let mut needs = [&self.needs[..], &other.needs].concat();
        needs.sort();
        needs.dedup();
        Some(Self { polynomial: polynomial?, needs })
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.apply(Opcode::Add, other)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.apply(Opcode::Sub, other)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        self.apply(Opcode::Mul, other)
    }

    pub fn shifted(self, by: i128) -> Option<Self> {
        Some(Self { polynomial: self.polynomial.shifted(by)?, ..self })
    }
}

/// What is read: a value modulo its own width, or else its extension to 64 bits, modulo 2⁶⁴.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Term {
    pub value: Value,
    /// If it is extended, whether that is by its sign.
    pub extension: Option<bool>,
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        Self { value, extension: None }
    }
}

/// What a [`Reader`] keeps.
pub struct State {
    pub layout: Layout,
    known: HashMap<Term, Claim>,
    depth: u32,
}

impl State {
    pub fn new(layout: Layout) -> Self {
        Self { layout, known: HashMap::new(), depth: 0 }
    }
}

pub trait Reader {
    fn state(&mut self) -> &mut State;

    /// The polynomial of a term that is met for the first time: its [`Self::parts`], or an atom.
    fn choose(&mut self, term: Term) -> Claim;

    /// Takes an instruction apart, by the user's own rules and then by [`Self::arithmetic`].
    fn take_apart(&mut self, term: Term) -> Option<Claim>;

    /// A polynomial that is congruent to a narrow integer's extension.
    fn extended(&mut self, value: Value, signed: bool) -> Option<Claim>;

    /// A polynomial that is congruent to a term.
    fn read(&mut self, term: impl Into<Term>) -> Claim {
        let term = term.into();
        if let Some(known) = self.state().known.get(&term) {
            return known.clone();
        }
        let claim = self.choose(term);
        self.state().known.insert(term, claim.clone());
        claim
    }

    /// A term as a constant, or from its operands.
    fn parts(&mut self, term @ Term { value, extension }: Term) -> Option<Claim> {
        let bits = value.bits().unwrap_or(64);
        (bits <= 64 && !value.ty().is_vector() && self.state().depth < MAX_DEPTH).then_some(())?;
        if value.kind() != Kind::Instruction {
            let number = i128::from(value.as_int()?);
            let is_unsigned = extension == Some(false);
            return Some(if is_unsigned { number.rem_euclid(1 << bits) } else { number }.into());
        }
        self.state().depth += 1;
        let claim = self.take_apart(term);
        self.state().depth -= 1;
        claim
    }

    /// The rules that need no knowledge of the program.
    fn arithmetic(&mut self, Term { value, extension }: Term) -> Option<Claim> {
        match (value.opcode(), extension) {
            (Opcode::ZExt, _) => return self.extended(value.operand(0), false),
            (Opcode::SExt, None | Some(true)) => return self.extended(value.operand(0), true),
            (Opcode::GetElementPtr, _) => {
                return self.read(value.operand(0)).plus(&self.offset(value)?);
            }
            // The extension of a sum is the sum of the extensions only if it does not wrap.
            (_, Some(signed)) if !value.never_wraps(signed) => return None,
            _ => {}
        }
        let mut read = |value| self.read(Term { value, extension });
        match value.opcode() {
            Opcode::Shl => {
                let widths = 0..value.bits()?.into();
                let shift = value.operand(1).as_int().filter(|shift| widths.contains(shift))?;
                read(value.operand(0)).times(&(1 << shift).into())
            }
            Opcode::Xor if value.operand(1).as_int() == Some(-1) => {
                Claim::from(-1).minus(&read(value.operand(0)))
            }
            _ => {
                let (opcode, [left, right]) = as_binary(value)?;
                read(left).apply(opcode, &read(right))
            }
        }
    }

    /// The bytes that a `getelementptr` adds.
    fn offset(&mut self, address: Value) -> Option<Claim> {
        let (constant, scaled) = address.offset_terms(self.state().layout)?;
        scaled.into_iter().try_fold(Claim::from(i128::from(constant)), |sum, (index, scale)| {
            let index = match index.bits()? {
                64 => self.read(index),
                ..64 => self.extended(index, true)?,
                _ => return None,
            };
            sum.plus(&index.times(&i128::from(scale).into())?)
        })
    }
}

/// A value as a sum, a difference or a product, whether or not it is checked for overflow.
pub fn as_binary(value: Value) -> Option<(Opcode, [Value; 2])> {
    let (opcode, from) = match value.opcode() {
        _ if value.kind() != Kind::Instruction => return None,
        Opcode::ExtractValue if value.bits() > Some(1) => {
            (as_checked(value.operand(0))?.0, value.operand(0))
        }
        _ if value.is_disjoint_or() => (Opcode::Add, value),
        opcode @ (Opcode::Add | Opcode::Sub | Opcode::Mul) => (opcode, value),
        _ => return None,
    };
    Some((opcode, [from.operand(0), from.operand(1)]))
}

/// The operation of an intrinsic such as `llvm.uadd.with.overflow`, and whether it is signed.
pub fn as_checked(call: Value) -> Option<(Opcode, bool)> {
    let name = call.callee_name()?;
    let (sign, operation) = name.strip_prefix("llvm.")?.split_once(".with.overflow")?.0.split_at(1);
    Some((Opcode::named(operation)?, sign == "s"))
}
