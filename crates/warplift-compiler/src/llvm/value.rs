//! What all values have: a kind, a type, a name, operands and users.

use std::collections::HashSet;

use super::api::*;
use super::{Layout, Opcode, Type, copy_text, list, take_message};

/// A global, a constant, a parameter or an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) Raw);

/// The kinds of [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Parameter,
    Function,
    Alias,
    Variable,
    /// A constant expression, such as an offset from a global.
    Expression,
    /// A constant array, struct or vector whose parts are its operands.
    Aggregate,
    /// `undef` or `poison`.
    Undefined,
    Integer,
    /// Any other constant, none of which refers to a global.
    Data,
    Assembly,
    Instruction,
    Other,
}

impl Value {
    pub(super) fn new(raw: Raw) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    /// What it is.
    pub fn kind(self) -> Kind {
        match LLVMGetValueKind(self.0) {
            0 => Kind::Parameter,
            5 => Kind::Function,
            6 => Kind::Alias,
            8 => Kind::Variable,
            10 => Kind::Expression,
            11..=13 => Kind::Aggregate,
            14 | 25 => Kind::Undefined,
            18 => Kind::Integer,
            15..=17 | 19 | 20 => Kind::Data,
            23 => Kind::Assembly,
            24 => Kind::Instruction,
            _ => Kind::Other,
        }
    }

    /// Whether it is a function, a variable or an alias.
    pub fn is_global(self) -> bool {
        matches!(self.kind(), Kind::Function | Kind::Variable | Kind::Alias)
    }

    /// Its type.
    pub fn ty(self) -> Type {
        Type(LLVMTypeOf(self.0))
    }

    /// Its name. Outside tests, only globals have one.
    pub fn name(self) -> String {
        copy_text(|len| LLVMGetValueName2(self.0, len))
    }

    /// Renames it, to a variation of `name` if that is taken.
    pub fn set_name(self, name: &str) {
        LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len());
    }

    /// The alignment of a variable, an `alloca`, a load or a store, or 0 if it states none.
    pub fn alignment(self) -> u32 {
        LLVMGetAlignment(self.0)
    }

    /// Sets its [alignment](Self::alignment).
    pub fn aligned(self, bytes: u32) -> Self {
        LLVMSetAlignment(self.0, bytes);
        self
    }

    /// One operand of an instruction, an expression or an aggregate.
    pub fn operand(self, index: usize) -> Value {
        Value(LLVMGetOperand(self.0, index as _))
    }

    /// All its operands.
    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..LLVMGetNumOperands(self.0) as usize).map(move |index| self.operand(index))
    }

    /// Changes an operand of an instruction.
    pub fn set_operand(self, index: usize, value: Value) {
        LLVMSetOperand(self.0, index as _, value.0);
    }

    /// Changes each operand for which `new` gives another.
    pub fn replace_operands(self, new: impl Fn(Value) -> Option<Value>) {
        for (index, operand) in self.operands().enumerate() {
            new(operand).into_iter().for_each(|new| self.set_operand(index, new));
        }
    }

    /// Whatever has this as an operand, once each.
    pub fn users(self) -> Vec<Value> {
        let mut seen = HashSet::new();
        let users = list(LLVMGetFirstUse(self.0), LLVMGetNextUse).map(LLVMGetUser).map(Value);
        users.filter(|&user| seen.insert(user)).collect()
    }

    /// Makes all its users use `new`.
    pub fn replace_uses(self, new: Value) {
        LLVMReplaceAllUsesWith(self.0, new.0);
    }

    /// Calls `found` with the value if it is a global, and else with each global within a constant.
    pub fn for_each_global(self, found: &mut impl FnMut(Value)) {
        match self.kind() {
            Kind::Function | Kind::Variable | Kind::Alias => found(self),
            Kind::Expression | Kind::Aggregate => {
                self.operands().for_each(|operand| operand.for_each_global(found));
            }
            _ => {}
        }
    }

    /// The type that a `getelementptr` steps over.
    pub fn stepped_type(self) -> Type {
        Type(LLVMGetGEPSourceElementType(self.0))
    }

    /// The offset that a `getelementptr` adds: a constant, and each other index with its scale.
    pub fn offset_terms(self, layout: Layout) -> Option<(i64, Vec<(Value, i64)>)> {
        let mut ty = self.stepped_type().array(0);
        let (mut constant, mut scaled) = (0i64, Vec::new());
        for index in self.operands().skip(1) {
            let (part, offset) = layout.part(ty, index.as_int().unwrap_or(1))?;
            ty = part;
            match index.as_int() {
                Some(_) => constant = constant.wrapping_add(offset),
                None => scaled.push((index, offset)),
            }
        }
        Some((constant, scaled))
    }

    /// The offset that a `getelementptr` adds, if it is constant.
    pub fn constant_offset(self, layout: Layout) -> Option<i64> {
        let (constant, scaled) = self.offset_terms(layout)?;
        scaled.is_empty().then_some(constant)
    }

    /// A pointer as a constant offset from another, looking through casts.
    pub fn base_and_offset(self, layout: Layout) -> (Value, i64) {
        let step = match self.opcode() {
            Opcode::AddrSpaceCast => Some(0),
            Opcode::GetElementPtr => self.constant_offset(layout),
            _ => None,
        };
        step.map_or((self, 0), |step| {
            let (base, offset) = self.operand(0).base_and_offset(layout);
            (base, offset.wrapping_add(step))
        })
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&take_message(LLVMPrintValueToString(self.0)))
    }
}
