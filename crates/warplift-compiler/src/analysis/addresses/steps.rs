//! What each instruction does with a value that leads to a parameter's bytes.

use super::erasure::{self, Erasure};
use super::search::{Fate, Search};
use super::trail::Trail;
use crate::analysis::pointers::{Role, is_bulk, is_view_mark, roles};
use crate::llvm::{Frame, Kind, Opcode, Slot, Value};
use crate::program::is_link;
use crate::symbol;

/// How many operations from an address a number is still taken for one.
const DEEPEST: u32 = 4;

impl Search<'_> {
    fn size(&self, value: Value) -> i64 {
        self.setting.layout.size(value.ty()) as i64
    }

    /// Follows a value through one of its users.
    pub fn follow_use(&mut self, value: Value, user: Value, trail: &Trail) {
        let holds_bytes = trail.hops.is_empty();
        for role in roles(value, user, self.setting.layout) {
            match role {
                Role::Derived(_) if holds_bytes && is_view_mark(user) => {
                    self.forwards(user, Trail { is_view: true, ..trail.clone() });
                }
                Role::Derived(step) => self.forwards(user, trail.moved(step)),
                Role::Read | Role::Called if holds_bytes => self.mark(trail, Fate::Followed),
                Role::Written if holds_bytes => self.mark(trail, Fate::Written),
                Role::Read | Role::Written if is_bulk(user) => self.copied(user, role, trail),
                Role::Read | Role::Written => self.accessed(user, trail),
                Role::Stored => self.stored(value, user, trail),
                Role::Argument(position) => self.passed(user, position, trail),
                Role::Returned => {
                    let calls = self.callers(user.function());
                    calls.into_iter().for_each(|call| self.forwards(call, trail.clone()));
                }
                Role::Compared | Role::Other => self.computed(value, user, trail.clone()),
                Role::Called => {}
            }
        }
    }

    fn computed(&mut self, value: Value, user: Value, trail: Trail) {
        use Opcode::*;
        let holds_bytes = trail.hops.is_empty();
        // An enum's numbers share their pieces with its pointers, and may come with stale padding.
        // So pieces are taken for the host's address only where they are followed.
        let as_number = |splits: bool| Trail {
            is_view: trail.is_view || trail.is_split || splits,
            ..trail.clone()
        };
        if holds_bytes && is_compared_with_address(value, user, DEEPEST) {
            self.mark(&as_number(false), Fate::Followed);
        }
        let constant = || user.operand(1).as_int();
        match user.opcode() {
            InsertValue if user.operand(1) == value => {
                self.forwards(user, Trail { field: Some(user.field_path()[0]), ..trail });
            }
            ExtractValue if trail.field.is_none_or(|field| field == user.field_path()[0]) => {
                self.forwards(user, Trail { field: None, ..trail });
            }
            // Its number would tell it from the device's address of the same thing. Arithmetic may
            // make an address of that out of our sight, and a mere copy may get to a static.
            PtrToInt | PtrToAddr if holds_bytes => {
                self.mark(&as_number(is_only_split(user)), Fate::Written);
                self.forwards(user, trail);
            }
            ShuffleVector if holds_bytes => {
                self.forwards(user, Trail { is_shifted: true, ..trail })
            }
            BitCast | IntToPtr | PtrToInt | InsertValue | InsertElement | ExtractElement
            | ShuffleVector | Trunc | ZExt => {
                let is_split = trail.is_split || holds_bytes && self.size(user) < 8;
                self.forwards(user, Trail { is_split, ..trail })
            }
            // Pieces of a word, or a pair of words, are joined or split. Other arithmetic gives a number.
            Shl | LShr | AShr if constant().map_or(self.size(user) > 8, |bits| bits % 8 == 0) => {
                self.pieced(user, Trail { is_shifted: trail.is_shifted || holds_bytes, ..trail })
            }
            Or => self.pieced(user, trail),
            And if constant().is_some() => self.pieced(user, trail),
            Shl | LShr | And if self.size(user) > 8 => self.forwards(user, trail),
            // An initialiser points to the memory.
            _ if user.kind() != Kind::Instruction => {
                self.mark(&trail, Fate::Written);
                self.mark(&trail, Fate::Kept);
            }
            _ => {}
        }
    }

    /// For the result of a shift or a mask.
    fn pieced(&mut self, result: Value, trail: Trail) {
        let is_split = trail.is_split || trail.hops.is_empty() && self.size(result) <= 8;
        self.forwards(result, Trail { is_split, ..trail });
    }

    fn stored(&mut self, value: Value, access: Value, trail: &Trail) {
        let is_store = access.opcode() == Opcode::Store;
        let is_pointer = is_store && !trail.hops.is_empty();
        let erasure = is_pointer.then(|| erasure::of_store(access, self.setting.layout)).flatten();
        if !self.is_erased(erasure, trail) {
            let address = access.operand(usize::from(is_store));
            self.backwards(address, trail.stored(self.size(value), false));
        }
    }

    /// For a load, a store or an atomic update through a pointer with this trail.
    fn accessed(&mut self, access: Value, trail: &Trail) {
        let written = match access.opcode() {
            Opcode::Load => None,
            Opcode::Store => Some(access.operand(0)),
            _ => access.operands().last(),
        };
        let Some(held) = trail.loaded(self.size(written.unwrap_or(access))) else { return };
        if let Some(written) = written.filter(|_| trail.has_source()) {
            self.backwards(written, held.clone());
        }
        if access.opcode() != Opcode::Store {
            self.forwards(access, held);
        }
    }

    fn copied(&mut self, copy: Value, role: Role, trail: &Trail) {
        let Some(copied) = trail.within(copy.operand(2).as_int()) else { return };
        if role == Role::Read {
            self.backwards(copy.operand(0), copied);
        } else if trail.has_source() && copy.operand(1).ty().is_pointer() {
            self.backwards(copy.operand(1), copied);
        }
    }

    /// Gives a pointer to the methods that it is paired with, and says whether nothing else can use it.
    fn is_erased(&mut self, erasure: Option<Erasure>, trail: &Trail) -> bool {
        let Some(Erasure { receivers, is_recoverable }) = erasure else { return false };
        receivers.into_iter().for_each(|receiver| self.forwards(receiver, trail.clone()));
        !is_recoverable
    }

    fn passed(&mut self, call: Value, position: usize, trail: &Trail) {
        let callee = call.callee().expect("it is a call");
        let is_declared = callee.kind() == Kind::Function && callee.is_declaration();
        if !is_declared && callee.kind() != Kind::Assembly {
            let next = call.args().get(position + 1).copied().filter(|_| !trail.hops.is_empty());
            if !self.is_erased(next.and_then(erasure::of_vtable), trail) {
                for callee in self.callees(call) {
                    self.forwards(callee.params()[position], trail.clone());
                }
            }
        } else if trail.hops.is_empty() {
            // An argument owns no memory, so what is freed is the allocator's word beside a copy of it.
            if call.operand(position).ty().is_pointer() && callee.name() != "free" {
                let only_reads = callee.kind() == Kind::Assembly
                    && call.has_attribute(Slot::Param(position), "readonly");
                self.mark(trail, if only_reads { Fate::Followed } else { Fate::Written });
            } else if callee.name().starts_with("llvm.fsh") {
                self.pieced(call, Trail { is_shifted: true, ..trail.clone() });
            }
        } else if call.ty().is_pointer() {
            // What CUDA C++ reads through a pointer is the promise of its `unsafe` declaration.
            self.forwards(call, trail.moved(None));
        }
    }

    /// Follows a pointer back to the memory that it may point to, and from there forwards.
    pub fn follow_source(&mut self, pointer: Value, mut trail: Trail) {
        use Opcode::*;
        match (pointer.kind(), pointer.opcode()) {
            (Kind::Variable, _) if is_link(pointer) => {}
            (Kind::Variable, _) => {
                self.reaches_static |= pointer.address_space() != self.setting.spaces.shared;
                if self.outlives_launch(pointer) {
                    self.mark(&trail, Fate::Kept);
                    trail.is_kept = true;
                }
                let held = trail.moved(None).loaded(8).filter(|held| !held.hops.is_empty());
                if let Some((initialiser, held)) = pointer.initialiser().zip(held) {
                    initialiser
                        .for_each_global(&mut |global| self.backwards(global, held.moved(None)));
                }
                self.forwards(pointer, trail);
            }
            // No buffer holds references, so what goes into one comes back as plain data.
            (Kind::Parameter, _) if self.setting.entries.contains(&pointer.owner()) => {}
            (Kind::Parameter, _) => {
                let position = pointer.position();
                for call in self.callers(pointer.owner()) {
                    self.backwards(call.operand(position), trail.clone());
                }
            }
            (_, Alloca) => self.forwards(pointer, trail),
            (_, GetElementPtr) if is_aligned_block(pointer) => self.forwards(pointer, trail),
            (_, GetElementPtr) => {
                let step = pointer.constant_offset(self.setting.layout);
                self.backwards(pointer.operand(0), trail.moved(step.map(i64::wrapping_neg)));
            }
            (_, Load | AtomicRmw | CmpXchg) => {
                self.backwards(pointer.operand(0), trail.stored(self.size(pointer), true));
            }
            (_, Call) => {
                let callees = self.callees(pointer);
                let ends = callees
                    .iter()
                    .flat_map(|callee| callee.blocks())
                    .map(|block| block.terminator());
                for end in ends.filter(|end| end.opcode() == Return).collect::<Vec<_>>() {
                    self.backwards(end.operand(0), trail.clone());
                }
                if callees.is_empty() {
                    let args = pointer.args().into_iter().filter(|arg| arg.ty().is_pointer());
                    args.for_each(|arg| self.backwards(arg, trail.moved(None)));
                    self.forwards(pointer, trail);
                }
            }
            (_, ExtractValue) => {
                self.backwards(
                    pointer.operand(0),
                    Trail { field: Some(pointer.field_path()[0]), ..trail },
                );
            }
            (_, InsertValue) if trail.field == Some(pointer.field_path()[0]) => {
                self.backwards(pointer.operand(1), Trail { field: None, ..trail });
            }
            (_, InsertValue) => self.backwards(pointer.operand(0), trail),
            (_, Add | Sub | And | Or) => {
                pointer.operands().for_each(|operand| self.backwards(operand, trail.moved(None)));
            }
            (Kind::Instruction | Kind::Expression, _) => {
                let sources = pointer.operands().filter(|&operand| self.size(operand) >= 8);
                for source in sources.collect::<Vec<_>>() {
                    self.backwards(source, trail.clone());
                }
            }
            _ => {}
        }
    }
}

/// Whether a pointer is where the allocator puts a block within a larger one. Going on to that one
/// would lose the offsets in the block.
fn is_aligned_block(pointer: Value) -> bool {
    let is_allocator =
        |frame: Frame| symbol::path(&frame.scope.symbol()) == "warplift_device::heap::allocate";
    pointer.operand(0).callee_name().is_some_and(|name| name == "malloc")
        && pointer.operand(1).as_int().is_none()
        && pointer.frames().any(is_allocator)
}

/// Whether only narrower numbers are taken from a word, as the fields of another variant are.
fn is_only_split(word: Value) -> bool {
    word.users().into_iter().all(|user| match user.opcode() {
        Opcode::Trunc => true,
        Opcode::LShr => user.operand(1).as_int().is_some_and(|bits| bits % 8 == 0),
        _ => false,
    })
}

/// Whether a word, or a number made of it, is compared with an address. A comparison with a constant
/// number only tells variants apart.
fn is_compared_with_address(word: Value, user: Value, depth: u32) -> bool {
    let compares = matches!(user.opcode(), Opcode::ICmp | Opcode::Sub | Opcode::Xor);
    let is_passed_on =
        || user.users().into_iter().any(|next| is_compared_with_address(user, next, depth - 1));
    compares && user.operands().any(|other| other != word && is_address(other, DEEPEST))
        || depth > 0 && keeps_bits(user) && is_passed_on()
}

fn is_address(value: Value, depth: u32) -> bool {
    use Opcode::*;
    match value.opcode() {
        PtrToInt | PtrToAddr => true,
        IntToPtr => value.kind() == Kind::Instruction,
        _ if value.ty().is_pointer() => !matches!(value.kind(), Kind::Data | Kind::Undefined),
        opcode => {
            let is_derived = keeps_bits(value) || matches!(opcode, Phi | Select | Freeze);
            is_derived
                && depth > 0
                && value.operands().any(|operand| is_address(operand, depth - 1))
        }
    }
}

/// Whether an operation on an address leaves a number that still tells it from others.
fn keeps_bits(operation: Value) -> bool {
    use Opcode::*;
    matches!(operation.opcode(), Add | And | Or | Shl | LShr | Mul | Trunc)
}
