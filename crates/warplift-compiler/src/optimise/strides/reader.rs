//! Reads addresses as polynomials, modulo 2⁶⁴, and builds such polynomials again.

use std::collections::HashMap;

use crate::analysis::flow::Loop;
use crate::analysis::polynomial::{Atom, Polynomial};
use crate::llvm::{Builder, Kind, Layout, Opcode, Type, Value};
use crate::optimise::bounds::MARK;
use crate::optimise::widths::wide_product;
use crate::program::Program;
use crate::target::Target;

/// How many operations deep a value is taken apart.
const DEEPEST: u32 = 32;

/// A pointer or an integer, and whether a narrow one is extended by its sign.
type Term = (Value, bool);

pub struct Reader<'a> {
    pub layout: Layout,
    target: &'static Target,
    /// If set, what is made outside this loop is left whole.
    only_in: Option<&'a Loop>,
    terms: Vec<Term>,
    known: HashMap<Term, Polynomial>,
    depth: u32,
}

impl<'a> Reader<'a> {
    pub fn new(program: &Program, only_in: Option<&'a Loop>) -> Self {
        let (layout, target) = (program.module.layout(), program.target);
        Self { layout, target, only_in, terms: Vec::new(), known: HashMap::new(), depth: 0 }
    }

    pub fn value(&self, atom: Atom) -> Value {
        self.terms[atom].0
    }

    pub fn address(&mut self, pointer: Value) -> Polynomial {
        self.read((pointer, false))
    }

    fn read(&mut self, (value, signed): Term) -> Polynomial {
        // Both extensions of a wide value, or of a small one, are the same.
        let is_small = value.callee_name().is_some_and(|name| name.starts_with(MARK));
        let term = (value, value.bits().is_some_and(|bits| bits < 64) && (signed || is_small));
        if let Some(known) = self.known.get(&term) {
            return known.clone();
        }
        self.depth += 1;
        let parts = if self.depth <= DEEPEST { self.take_apart(term) } else { None };
        self.depth -= 1;
        let polynomial = parts.unwrap_or_else(|| {
            self.terms.push(term);
            Polynomial::atom(self.terms.len() - 1)
        });
        self.known.insert(term, polynomial.clone());
        polynomial
    }

    fn take_apart(&mut self, (value, signed): Term) -> Option<Polynomial> {
        let bits = value.bits().unwrap_or(64);
        if let Some(number) = value.as_int().map(i128::from) {
            return Some(
                if signed || bits == 64 { number } else { number.rem_euclid(1 << bits) }.into(),
            );
        }
        let is_open =
            value.kind() == Kind::Instruction && self.only_in.is_none_or(|it| it.defines(value));
        (is_open && !value.ty().is_vector()).then_some(())?;
        match value.opcode() {
            Opcode::ZExt => {
                let inner = value.operand(0);
                // Either extension will do. One under which its sums can be taken apart is better.
                let is_sum = |it: &Value| it.never_wraps(true) || it.never_wraps(false);
                let steps = (inner.opcode() == Opcode::Phi).then(|| inner.operands());
                let sum = steps
                    .into_iter()
                    .flatten()
                    .chain([inner])
                    .filter(|it| it.kind() == Kind::Instruction)
                    .filter(is_sum)
                    .last();
                let prefers_sign = sum.is_none_or(|sum| sum.never_wraps(true));
                Some(self.read((inner, value.extends_non_negative() && prefers_sign)))
            }
            Opcode::SExt if signed || bits == 64 => Some(self.read((value.operand(0), true))),
            Opcode::GetElementPtr => {
                let (constant, scaled) = value.offset_terms(self.layout)?;
                let start = self.address(value.operand(0)).shifted(constant.into())?;
                scaled.into_iter().try_fold(start, |sum, (index, scale)| {
                    (index.bits() <= Some(64)).then_some(())?;
                    sum.plus(&self.read((index, true)).scaled(scale.into())?)
                })
            }
            _ if bits < 64 && !value.never_wraps(signed) => None,
            Opcode::Shl => {
                let by = value.operand(1).as_int().filter(|by| (0..bits.into()).contains(by))?;
                self.read((value.operand(0), signed)).scaled(1 << by)
            }
            // A narrow product is one register, and the product of its extensions would be two.
            Opcode::Mul if bits < 64 && value.operand(1).as_int().is_none() => None,
            Opcode::Or if !value.is_disjoint_or() => None,
            opcode @ (Opcode::Add | Opcode::Or | Opcode::Sub | Opcode::Mul) => {
                let [left, right] = [0, 1].map(|it| self.read((value.operand(it), signed)));
                match opcode {
                    Opcode::Sub => left.minus(&right),
                    Opcode::Mul => left.times(&right),
                    _ => left.plus(&right),
                }
            }
            _ => None,
        }
    }

    /// An address on a loop's first turn, and what each turn adds to it, if that is always the same.
    pub fn progression(&mut self, of: &Loop, pointer: Value) -> Option<[Polynomial; 2]> {
        let mut start = self.address(pointer);
        let mut stride = Polynomial::default();
        let varying =
            |reader: &Self, it: &Polynomial| it.atoms().find(|&it| of.defines(reader.value(it)));
        while let Some(atom) = varying(self, &start) {
            let (phi, signed) = self.terms[atom];
            let (first, next) = of.recurrence(phi)?;
            let step = self.read((next, signed)).minus(&Polynomial::atom(atom))?;
            let (factor, rest) = start.split(atom)?;
            varying(self, &step).or(varying(self, &factor)).is_none().then_some(())?;
            stride = stride.plus(&factor.times(&step)?)?;
            start = rest.plus(&factor.times(&self.read((first, signed)))?)?;
        }
        Some([start, stride])
    }

    /// The pointer that an address is an offset from.
    pub fn base(&self, address: &Polynomial) -> Option<Atom> {
        address.atoms().find(|&atom| self.value(atom).ty().is_pointer())
    }

    /// An offset as a register times a constant, which one instruction can add to a pointer.
    pub fn one_step(&self, offset: &Polynomial) -> Option<(Term, i32)> {
        let [(product, scale)] = offset.terms().collect::<Vec<_>>()[..] else { return None };
        let [atom] = product[..] else { return None };
        let (value, signed) = self.terms[atom];
        (value.bits() == Some(32) && (signed || scale > 0))
            .then_some(((value, signed), scale.try_into().ok()?))
    }

    /// Computes an offset.
    pub fn build(&self, builder: &Builder, offset: &Polynomial) -> Value {
        if let Some(((value, signed), scale)) = self.one_step(offset) {
            return wide_product(
                self.target,
                builder,
                [value, value.ty().constant(scale.into())],
                signed,
            );
        }
        let wide = Type::int(64);
        // The scale comes out of the sum, where the back end can join it to the pointer's addition.
        let shift = offset.terms().map(|(_, it)| it.trailing_zeros()).min().unwrap_or(0).min(4);
        let scale = if offset.terms().count() > 1 { 1 << shift } else { 1 };
        let sum = offset.divided(&scale.into()).expect("each term has that factor");
        let sum = sum.build(
            builder,
            wide,
            |_| 0,
            |atom| {
                let (value, signed) = self.terms[atom];
                builder.resize(value, 64, signed)
            },
        );
        if scale == 1 { sum } else { builder.binary(Opcode::Mul, sum, wide.wide_constant(scale)) }
    }
}
