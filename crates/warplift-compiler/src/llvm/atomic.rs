//! What atomic accesses and fences say of themselves.

use super::api::*;
use super::{Opcode, Ordering, Value, context};

/// The scope of a fence that only holds the compiler back.
pub(super) const SINGLE_THREAD: u32 = 0;

/// What an atomic read-modify-write computes, in the C API's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Exchange,
    Add,
    Subtract,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UnsignedMax,
    UnsignedMin,
    FloatAdd,
    Other,
}

impl Value {
    /// The address that an instruction accesses, if it does so atomically.
    pub fn atomic_address(self) -> Option<Value> {
        match self.opcode() {
            Opcode::Load | Opcode::Store if self.ordering() == Ordering::NotAtomic => None,
            Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg => Some(self.operand(0)),
            Opcode::Store => Some(self.operand(1)),
            _ => None,
        }
    }

    /// What a read-modify-write computes.
    pub fn update(self) -> Update {
        use Update::*;
        let all = [
            Exchange,
            Add,
            Subtract,
            And,
            Nand,
            Or,
            Xor,
            Max,
            Min,
            UnsignedMax,
            UnsignedMin,
            FloatAdd,
        ];
        all.get(LLVMGetAtomicRMWBinOp(self.0) as usize).copied().unwrap_or(Other)
    }

    /// Whether an access has the scope of that name. The system's name is empty.
    pub fn has_scope(self, name: &str) -> bool {
        LLVMGetAtomicSyncScopeID(self.0) == scope(name)
    }

    /// Gives an access the scope of that name.
    pub fn set_scope(self, name: &str) {
        LLVMSetAtomicSyncScopeID(self.0, scope(name));
    }

    /// Whether it is a fence that orders nothing between threads.
    pub fn is_compiler_fence(self) -> bool {
        self.opcode() == Opcode::Fence && LLVMGetAtomicSyncScopeID(self.0) == SINGLE_THREAD
    }
}

fn scope(name: &str) -> u32 {
    LLVMGetSyncScopeID(context(), name.as_ptr().cast(), name.len())
}
