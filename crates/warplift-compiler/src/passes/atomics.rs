//! The back end writes every atomic read-modify-write as a relaxed one, so a lock would not order
//! what it guards. This spells the ordering out with fences.

use crate::llvm::{Builder, Opcode, Ordering};
use crate::program::Program;

pub fn run(program: &Program) {
    if !program.target.drops_rmw_ordering {
        return;
    }
    for access in program.module.instructions().filter(|it| it.opcode() == Opcode::AtomicRmw) {
        let (before, acquires) = match access.ordering() {
            Ordering::NotAtomic | Ordering::Relaxed => continue,
            Ordering::Acquire => (None, true),
            Ordering::Release => (Some(Ordering::Release), false),
            Ordering::AcqRel => (Some(Ordering::Release), true),
            Ordering::SeqCst => (Some(Ordering::SeqCst), true),
        };
        if let Some(ordering) = before {
            Builder::before(access).fence(ordering, access);
        }
        if acquires {
            Builder::after(access).fence(Ordering::Acquire, access);
        }
        access.set_ordering(Ordering::Relaxed);
    }
}
