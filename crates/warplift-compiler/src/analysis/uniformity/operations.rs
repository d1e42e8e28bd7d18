//! What the analysis makes of a call that has no body: an operation, or one of LLVM's intrinsics.

use warplift_abi::op::TileOp;

use crate::analysis::pointers::{HINT_MARK, VIEW_MARKS, is_bulk};
use crate::llvm::{Kind, Slot, Value};
use crate::program::{Program, RENDEZVOUS, Scope, Uniformity, tile_request};

/// A barrier or a warp operation that safe code can call, so that the compiler answers for it.
#[derive(Clone, Copy)]
pub struct Collective {
    /// The threads that must all run it.
    pub scope: Scope,
    /// For a warp operation, the lanes that must.
    pub mask: Option<Value>,
}

impl Collective {
    /// Named barriers, matrix instructions and the user's assembly are `unsafe`, and so are none.
    pub fn of(program: &Program, call: Value) -> Option<Self> {
        let operation = program.operation(call)?;
        let mask = operation.mask.map(|index| call.operand(index));
        let is_safe = match operation.scope {
            Scope::Subgroup => mask.is_some(),
            Scope::Block => operation.waits || is_together(call),
            Scope::Cluster | Scope::Grid => {
                call.callee_name().is_some_and(|name| name == RENDEZVOUS)
            }
            Scope::Thread | Scope::Unknown => false,
        };
        is_safe.then_some(Self { scope: operation.scope, mask })
    }
}

/// Whether a call says that a whole block must be here for the sake of a tile. Nobody waits at it.
pub fn is_together(call: Value) -> bool {
    call.callee_name().is_some_and(|name| name == tile_request(TileOp::Together))
}

/// Whether other threads may have to run an instruction too, be it safe or not. A call of a function
/// may, until LLVM has shown that nothing in it does.
pub fn is_convergent(program: &Program, call: Value) -> bool {
    match program.operation(call) {
        Some(operation) if operation.scope != Scope::Thread => true,
        // LLVM must take any assembly with effects for convergent, but its row knows better.
        Some(_) if call.callee().is_some_and(|callee| callee.kind() == Kind::Assembly) => false,
        _ => call.is_convergent(),
    }
}

/// Whether a thread may see another's writes after an operation, as it does after a barrier, a
/// fence or a wait for a copy.
pub fn synchronises(program: &Program, call: Value) -> bool {
    program.operation(call).is_some_and(|operation| {
        operation.scope != Scope::Thread || Effect::of(program, call) == Effect::Unknown
    })
}

/// What a call does, as far as uniformity goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It only tells LLVM something.
    Hint,
    /// `memcpy` or `memmove`.
    Copy,
    /// `memset`.
    Fill,
    /// Its result is as uniform as its operands.
    Computes,
    /// It reads an index, which is uniform within this scope.
    Index(Scope),
    /// Its result is the same throughout this scope, wherever it runs.
    Uniform(Scope),
    /// Its result is the same for the threads of this scope that run it together.
    Vote(Scope),
    Unknown,
}

impl Effect {
    pub fn of(program: &Program, call: Value) -> Self {
        if let Some(operation) = program.operation(call) {
            use Uniformity::*;
            let index = if operation.scope == Scope::Thread { Self::Index } else { Self::Vote };
            return match operation.result {
                Varying => Self::Unknown,
                OfOperands => Self::Computes,
                ThreadX | ThreadY | ThreadZ | Lane => Self::Index(Scope::Thread),
                PerSubgroup => Self::Vote(Scope::Subgroup),
                PerBlock => index(Scope::Block),
                PerCluster => index(Scope::Cluster),
                PerGrid => Self::Uniform(Scope::Grid),
            };
        }
        let Some(callee) = call.callee() else { return Self::Unknown };
        let name = callee.name();
        // Our own passes read these with no operation attached.
        if let Some(register) = program.target.launch_register(&name) {
            return Self::Index(if register.per_thread { Scope::Thread } else { Scope::Block });
        }
        const HINTS: [&str; 3] = ["llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias."];
        match () {
            // The mark of a view that can change stays unknown: threads that race to read one cell
            // through it may get different values.
            () if call.calls_any(&[VIEW_MARKS[1], HINT_MARK]) => Self::Computes,
            () if !callee.is_intrinsic() => Self::Unknown,
            () if call.calls_any(&HINTS) => Self::Hint,
            () if is_bulk(call) && call.operand(1).ty().is_pointer() => Self::Copy,
            () if is_bulk(call) => Self::Fill,
            () if callee.number_attribute(Slot::Function, "memory") == Some(0) => Self::Computes,
            () => Self::Unknown,
        }
    }
}
