//! SPIR-V's pointers have a pointee's type, which `llc` guesses, and a kind of memory. This passes and
//! merges only integers, and makes a pointer just where one is followed.
//!
//! A pointer is kept as an offset from its root for as long as it has only one. That keeps its kind of
//! memory, and lets a driver see strides. Any other is a generic address.

use std::collections::HashMap;

use super::Body;
use crate::analysis::flow::Flow;
use crate::analysis::origin::{Origin, origin};
use crate::emit::spirv::code::{Space, word};
use crate::emit::spirv::plan::{Given, TRUSTED_ALIGNMENT};
use crate::llvm::{Builder, Kind, Opcode, Type, Value};

/// What a pointer was derived from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Segment,
    Shared,
    /// A local, or a pointer that the function was given or has loaded or merged.
    Own(Value),
}

/// Where a pointer points.
#[derive(Clone, Copy)]
pub struct Place {
    /// A pointer, or an address in `space`.
    base: Value,
    space: Space,
    pub offset: Value,
}

impl Place {
    pub fn new(base: Value, space: Space) -> Self {
        Self { base, space, offset: word(0) }
    }
}

/// Whether an instruction or a constant only offsets or casts its first operand.
fn is_step(value: Value) -> bool {
    matches!(value.opcode(), Opcode::GetElementPtr | Opcode::AddrSpaceCast | Opcode::Freeze)
        && value.ty().is_pointer()
}

/// The one root of each phi and `select` of pointers that has one.
pub fn roots(function: Value, shared_space: u32) -> HashMap<Value, Root> {
    let is_merge = |value: &Value| {
        matches!(value.opcode(), Opcode::Phi | Opcode::Select) && value.ty().is_pointer()
    };
    let blocks = Flow::new(function).blocks;
    let merges: Vec<_> =
        blocks.into_iter().flat_map(|block| block.instructions()).filter(is_merge).collect();
    let mut roots = HashMap::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &merge in &merges {
            // A merge that is yet to be seen may have any root. Other constants have none in common.
            let root = |mut value: Value| {
                while is_step(value) {
                    value = value.operand(0);
                }
                match value.kind() {
                    Kind::Variable if value.address_space() == shared_space => Some(Root::Shared),
                    Kind::Variable => Some(Root::Segment),
                    _ if is_merge(&value) => roots.get(&value).copied(),
                    Kind::Instruction | Kind::Parameter => Some(Root::Own(value)),
                    _ => Some(Root::Own(merge)),
                }
            };
            let pointers = merge.operands().filter(|operand| operand.ty().is_pointer());
            let found =
                pointers.filter_map(root).reduce(|a, b| if a == b { a } else { Root::Own(merge) });
            let (old, new) = (roots.get(&merge).copied(), found.unwrap_or(Root::Own(merge)));
            if old != Some(new) && old != Some(Root::Own(merge)) {
                // A root that changes is given up, so that this ends.
                roots.insert(merge, if old.is_some() { Root::Own(merge) } else { new });
                changed = true;
            }
        }
    }
    roots.retain(|&merge, root| *root != Root::Own(merge));
    roots
}

impl Body<'_> {
    /// Whether an instruction or a constant is best translated to a [`Place`].
    pub(super) fn derives_pointer(&self, value: Value) -> bool {
        is_step(value) || value.opcode() == Opcode::Alloca || self.roots.contains_key(&value)
    }

    pub(super) fn is_placed(&self, value: Value) -> bool {
        self.places.contains_key(&value) || value.kind() == Kind::Variable || is_step(value)
    }

    /// Translates such an instruction or constant.
    pub(super) fn derive(&self, value: Value) -> Option<Place> {
        let code = &self.code;
        let layout = self.source.program.module.layout();
        let operand = |index| self.place(value.operand(index));
        match value.opcode() {
            Opcode::Alloca => {
                let size = layout.size(value.allocated_type()) * value.operand(0).as_int()? as u64;
                Some(self.local(size, value.alignment().into()))
            }
            Opcode::GetElementPtr => {
                let (constant, scaled) = value.offset_terms(layout)?;
                let mut place = operand(0)?;
                for (index, scale) in scaled {
                    let index = code.fit(&self.number(index)?, 64, true).only();
                    place = self.advance(place, code.op_by(Opcode::Mul, index, scale));
                }
                Some(self.advance(place, word(constant as u64)))
            }
            Opcode::Phi => {
                Some(Place { offset: self.phis[&value][0], ..self.root(self.roots[&value])? })
            }
            Opcode::Select => {
                let condition = self.number(value.operand(0))?.only();
                let (then, otherwise) = (operand(1)?, operand(2)?);
                Some(Place { offset: code.pick(condition, then.offset, otherwise.offset), ..then })
            }
            _ => operand(0),
        }
    }

    fn root(&self, root: Root) -> Option<Place> {
        match root {
            Root::Segment => Some(Place::new(*self.given.get(&Given::Segment)?, Space::Global)),
            Root::Shared => self.shared,
            Root::Own(value) => self.place(value),
        }
    }

    pub(super) fn place(&self, pointer: Value) -> Option<Place> {
        let source = self.source;
        if let Some(&place) = self.places.get(&pointer) {
            Some(place)
        } else if let Some(&offset) = source.plan.shared.get(&pointer) {
            Some(self.advance(self.root(Root::Shared)?, word(offset)))
        } else if pointer.kind() == Kind::Variable {
            Some(self.advance(self.root(Root::Segment)?, word(*source.addresses.get(&pointer)?)))
        } else if is_step(pointer) {
            self.derive(pointer)
        } else {
            let global = Origin::Space(source.program.target.spaces.global);
            let is_global = origin(source.program, pointer, self.is_entry) == global;
            let space = if is_global { Space::Global } else { Space::Generic };
            Some(Place::new(self.number(pointer)?.only(), space))
        }
    }

    pub(super) fn advance(&self, place: Place, bytes: Value) -> Place {
        Place { offset: self.code.op(Opcode::Add, place.offset, bytes), ..place }
    }

    /// A typed pointer for one load or store, at this offset.
    pub(super) fn pointer(&self, place: Place, bytes: u64) -> Value {
        let base = self.code.cast(Opcode::IntToPtr, place.base, place.space.pointer());
        self.code.advance(base, self.advance(place, word(bytes)).offset)
    }

    /// The generic address, which for global memory is the host's own.
    pub(super) fn address(&self, place: Place) -> Value {
        let code = &self.code;
        let base = match place.space {
            Space::Global | Space::Generic => place.base,
            Space::Private | Space::Local => {
                let own = code.cast(Opcode::IntToPtr, place.base, place.space.pointer());
                let generic = code.cast(Opcode::AddrSpaceCast, own, Space::Generic.pointer());
                code.cast(Opcode::PtrToInt, generic, Type::int(64))
            }
        };
        code.op(Opcode::Add, base, place.offset)
    }

    /// Makes room for a local, and for rounding its address up if the driver can't be trusted to.
    pub(super) fn local(&self, size: u64, align: u64) -> Place {
        let words = Type::int(64).array((size + slack(align)).div_ceil(8).max(1));
        let start = Builder::before(self.opening.terminator()).alloca(words);
        start.aligned(align.clamp(8, TRUSTED_ALIGNMENT) as u32);
        self.align(Place::new(start, Space::Private), align)
    }

    /// Rounds up a place that has the trusted alignment to a greater one, by at most its [`slack`].
    pub(super) fn align(&self, place: Place, align: u64) -> Place {
        if slack(align) == 0 {
            return place;
        }
        let negated = self.code.op(Opcode::Sub, word(0), self.address(place));
        self.advance(place, self.code.op(Opcode::And, negated, word(align - 1)))
    }
}

/// How many more bytes something needs, to be sure of an alignment.
pub fn slack(align: u64) -> u64 {
    align.saturating_sub(TRUSTED_ALIGNMENT)
}
