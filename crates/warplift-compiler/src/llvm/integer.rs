//! Integer arithmetic and comparisons.

use super::api::*;
use super::builder::UNNAMED;
use super::{Builder, Opcode, Type, TypeKind, Value};

/// How the left side of a comparison stands to the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    Unequal,
    Greater,
    AtLeast,
    Less,
    AtMost,
}

/// What an integer comparison asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicate {
    pub relation: Relation,
    pub signed: bool,
}

/// The C API numbers these from 32, and then the signed forms of the last four.
const RELATIONS: [Relation; 6] = {
    use Relation::*;
    [Equal, Unequal, Greater, AtLeast, Less, AtMost]
};
const FIRST: usize = 32;
const SIGNED_FORMS: usize = 4;

impl Relation {
    /// Whether neither the order of the sides nor their signedness matters to it.
    pub fn is_symmetric(self) -> bool {
        matches!(self, Self::Equal | Self::Unequal)
    }
}

impl Predicate {
    /// The one that holds exactly when this does not.
    pub fn negated(self) -> Self {
        use Relation::*;
        let relation = [Unequal, Equal, AtMost, Less, AtLeast, Greater][self.relation as usize];
        Self { relation, ..self }
    }

    /// The same question, with the sides swapped.
    pub fn swapped(self) -> Self {
        use Relation::*;
        let relation = [Equal, Unequal, Less, AtMost, Greater, AtLeast][self.relation as usize];
        Self { relation, ..self }
    }
}

impl Value {
    /// Its width, if it is an integer.
    pub fn bits(self) -> Option<u32> {
        if let TypeKind::Int(bits) = self.ty().kind() { Some(bits) } else { None }
    }

    /// What an `icmp` asks.
    pub fn predicate(self) -> Predicate {
        let number = LLVMGetICmpPredicate(self.0) as usize - FIRST;
        let signed = number >= RELATIONS.len();
        Predicate { relation: RELATIONS[number - usize::from(signed) * SIGNED_FORMS], signed }
    }

    /// Whether an instruction is a sum, a difference, a product or a shift with `nsw`, or else `nuw`.
    pub fn never_wraps(self, signed: bool) -> bool {
        match self.opcode() {
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl => {
                (if signed { LLVMGetNSW(self.0) } else { LLVMGetNUW(self.0) }) != 0
            }
            _ => self.is_disjoint_or(),
        }
    }

    /// Promises that it does not wrap: `nsw` if signed, or else `nuw`.
    pub fn forbid_wrapping(self, signed: bool) {
        if signed { LLVMSetNSW(self.0, 1) } else { LLVMSetNUW(self.0, 1) }
    }

    /// Takes back the promise not to wrap as a signed number.
    pub fn allow_signed_wrapping(self) {
        LLVMSetNSW(self.0, 0);
    }

    /// Whether an instruction is an `or` of values with no bit in common, and so a sum.
    pub fn is_disjoint_or(self) -> bool {
        self.opcode() == Opcode::Or && LLVMGetIsDisjoint(self.0) != 0
    }

    /// Whether an instruction is a `zext` that promises to be a `sext` too.
    pub fn extends_non_negative(self) -> bool {
        self.opcode() == Opcode::ZExt && LLVMGetNNeg(self.0) != 0
    }
}

impl Type {
    /// The width of an integer, or of each in a vector of them. Other types have 0.
    pub fn lane_bits(self) -> u32 {
        match self.kind() {
            TypeKind::Int(bits) => bits,
            TypeKind::Vector(lane, _) => lane.lane_bits(),
            _ => 0,
        }
    }

    /// An integer constant, or a vector with it in every lane.
    pub fn splat(self, value: i64) -> Value {
        let TypeKind::Vector(lane, lanes) = self.kind() else { return self.constant(value) };
        Value(LLVMConstVector(vec![lane.constant(value).0; lanes as usize].as_ptr(), lanes as _))
    }

    /// An integer constant of up to 128 bits.
    pub fn wide_constant(self, value: i128) -> Value {
        let words = [value as u64, (value >> 64) as u64];
        Value(LLVMConstIntOfArbitraryPrecision(self.0, 2, words.as_ptr()))
    }
}

impl Builder {
    /// A comparison of integers.
    pub fn compare(&self, left: Value, predicate: Predicate, right: Value) -> Value {
        let signed = predicate.signed && !predicate.relation.is_symmetric();
        let number = FIRST + predicate.relation as usize + usize::from(signed) * SIGNED_FORMS;
        Value(LLVMBuildICmp(self.0, number as _, left.0, right.0, UNNAMED))
    }

    /// An instruction's value, which is not negative, in 64 bits.
    pub fn widen_non_negative(&self, value: Value) -> Value {
        let wide = self.cast(Opcode::ZExt, value, Type::int(64));
        LLVMSetNNeg(wide.0, 1);
        wide
    }

    /// An integer, cut or extended to a width.
    pub fn resize(&self, value: Value, bits: u32, signed: bool) -> Value {
        let opcode = match value.bits() {
            Some(own) if own > bits => Opcode::Trunc,
            _ if signed => Opcode::SExt,
            _ => Opcode::ZExt,
        };
        self.cast(opcode, value, Type::int(bits))
    }

    /// The bits of an integer constant of any width, from the lowest word up.
    pub fn words_of(&self, constant: Value) -> Vec<u64> {
        let word = |shift: u32| {
            let lowered = self.binary(Opcode::LShr, constant, constant.ty().constant(shift.into()));
            self.resize(lowered, 64, false).as_int().expect("constants fold") as u64
        };
        (0..constant.bits().unwrap_or(0)).step_by(64).map(word).collect()
    }
}
