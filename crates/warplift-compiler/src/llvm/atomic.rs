//! What atomic accesses and fences say of themselves.

use super::api::*;
use super::{Opcode, Ordering, Value, context};

/// The scope of a fence that only holds the compiler back.
pub(super) const SINGLE_THREAD: u32 = 0;

numbered! {
    /// What an atomic read-modify-write computes.
    Update else Other = -1;
    Exchange = 0, Add = 1, Subtract = 2, And = 3, Nand = 4, Or = 5, Xor = 6, Max = 7, Min = 8,
    UnsignedMax = 9, UnsignedMin = 10, FloatAdd = 11,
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
        Update::from_number(LLVMGetAtomicRMWBinOp(self.0))
    }

    /// The weakest ordering that covers an access, whether or not it is a swap that fails.
    pub fn overall_ordering(self) -> Ordering {
        if self.opcode() != Opcode::CmpXchg {
            return self.ordering();
        }
        match (
            Ordering::from_number(LLVMGetCmpXchgSuccessOrdering(self.0)),
            self.failure_ordering(),
        ) {
            (_, failure @ Ordering::SeqCst) | (Ordering::Relaxed, failure) => failure,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (success, _) => success,
        }
    }

    /// The ordering of a compare-and-swap that fails.
    pub fn failure_ordering(self) -> Ordering {
        Ordering::from_number(LLVMGetCmpXchgFailureOrdering(self.0))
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
