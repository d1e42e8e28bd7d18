//! Gives addresses as polynomials, modulo 2⁶⁴, and computes offsets from such polynomials.

use crate::analysis::flow::Loop;
use crate::analysis::polynomial::reader::{Claim, Reader, State, Term};
use crate::analysis::polynomial::{Atom, Polynomial};
use crate::llvm::{Builder, Kind, Layout, Opcode, Value};
use crate::optimise::bounds::MARK;
use crate::optimise::widths::wide_product;
use crate::target::Target;

pub struct Addresses<'a> {
    pub state: State,
    pub target: &'a Target,
    /// If set, what is made outside this loop is left whole.
    only_in: Option<&'a Loop>,
    atoms: Vec<Term>,
}

impl Reader for Addresses<'_> {
    fn state(&mut self) -> &mut State {
        &mut self.state
    }

    fn choose(&mut self, term: Term) -> Claim {
        // Both extensions of a small number are the same, so they must be one atom.
        if term.extension == Some(false) && term.value.calls_any(&[MARK]) {
            return self.read(Term { extension: Some(true), ..term });
        }
        self.parts(term).unwrap_or_else(|| {
            self.atoms.push(term);
            Polynomial::atom(self.atoms.len() - 1).into()
        })
    }

    fn take_apart(&mut self, term @ Term { value, extension }: Term) -> Option<Claim> {
        match value.opcode() {
            _ if self.only_in.is_some_and(|lp| !lp.defines(value)) => None,
            // Either extension will do. One under which its sums can be taken apart is better.
            Opcode::ZExt if value.extends_non_negative() => {
                let inner = value.operand(0);
                let steps = (inner.opcode() == Opcode::Phi).then(|| inner.operands());
                let is_sum = |step: &Value| {
                    step.kind() == Kind::Instruction
                        && (step.never_wraps(true) || step.never_wraps(false))
                };
                let sum = steps.into_iter().flatten().chain([inner]).filter(is_sum).last();
                self.extended(inner, sum.is_none_or(|sum| sum.never_wraps(true)))
            }
            // A narrow product is one register, and the product of its extensions would be two.
            Opcode::Mul if extension.is_some() && value.operand(1).as_int().is_none() => None,
            // A result that is checked for overflow must be computed anyway.
            Opcode::ExtractValue => None,
            _ => self.arithmetic(term),
        }
    }

    fn extended(&mut self, value: Value, signed: bool) -> Option<Claim> {
        Some(self.read(Term { value, extension: Some(signed) }))
    }
}

impl<'a> Addresses<'a> {
    pub fn new(layout: Layout, target: &'a Target, only_in: Option<&'a Loop>) -> Self {
        Self { state: State::new(layout), target, only_in, atoms: Vec::new() }
    }

    pub fn value(&self, atom: Atom) -> Value {
        self.atoms[atom].value
    }

    /// An address on a loop's first iteration, and what each adds to it, if that is always the same.
    pub fn progression(&mut self, lp: &Loop, pointer: Value) -> Option<[Polynomial; 2]> {
        let mut start = self.read(pointer).polynomial;
        let mut stride = Polynomial::default();
        let varying =
            |this: &Self, sum: &Polynomial| sum.atoms().find(|&atom| lp.defines(this.value(atom)));
        while let Some(atom) = varying(self, &start) {
            let phi = self.atoms[atom];
            let (first, next) = lp.recurrence(phi.value)?;
            let next = self.read(Term { value: next, ..phi }).polynomial;
            let step = next.minus(&Polynomial::atom(atom))?;
            let (factor, rest) = start.split(atom)?;
            varying(self, &step).or(varying(self, &factor)).is_none().then_some(())?;
            stride = stride.plus(&factor.times(&step)?)?;
            start =
                rest.plus(&factor.times(&self.read(Term { value: first, ..phi }).polynomial)?)?;
        }
        Some([start, stride])
    }

    /// The pointer that an address is an offset from.
    pub fn base(&self, address: &Polynomial) -> Option<Atom> {
        address.atoms().find(|&atom| self.value(atom).ty().is_pointer())
    }

    /// An offset as a 32-bit register times a constant, which one instruction can add to a pointer,
    /// and whether they are signed.
    pub fn one_step(&self, offset: &Polynomial) -> Option<([Value; 2], bool)> {
        let [(product, scale)] = offset.terms().collect::<Vec<_>>()[..] else { return None };
        let [atom] = product[..] else { return None };
        let Term { value, extension } = self.atoms[atom];
        let signed =
            extension.filter(|&signed| value.bits() == Some(32) && (signed || scale > 0))?;
        Some(([value, value.ty().constant(i32::try_from(scale).ok()?.into())], signed))
    }

    /// Computes an offset.
    pub fn build(&self, builder: &Builder, offset: &Polynomial) -> Value {
        if let Some((factors, signed)) = self.one_step(offset) {
            return wide_product(self.target, builder, factors, signed);
        }
        // The scale comes out of the sum, where the back end can join it to the pointer's addition.
        let shift = offset.terms().map(|(_, scale)| scale.trailing_zeros()).min().unwrap_or(0);
        let scale = if offset.terms().count() > 1 { 1 << shift.min(4) } else { 1 };
        let sum = offset.divided(&scale.into()).expect("each term has that factor");
        let value_of = |atom| (self.value(atom), self.atoms[atom].extension == Some(true));
        let sum = sum.build(builder, 64, |_| (), value_of);
        if scale == 1 {
            sum
        } else {
            builder.binary(Opcode::Mul, sum, sum.ty().wide_constant(scale))
        }
    }
}
