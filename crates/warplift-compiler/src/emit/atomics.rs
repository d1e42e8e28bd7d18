//! The back end writes every atomic read-modify-write as a relaxed one that only the GPU's own
//! threads respect, so a lock would not order what it guards, and it crashes on a `compiler_fence`.
//! This spells out each ordering and scope. `core`'s atomics have the system's, as on the host.

use std::collections::HashSet;

use crate::analysis::origin::{Origin, origin};
use crate::diagnostic::Result;
use crate::llvm::{Builder, Opcode, Ordering, Type, TypeKind, Update, Value};
use crate::program::Program;

pub fn run(program: &Program) -> Result {
    let Some(update_assembly) = program.target.assembly.update else { return Ok(()) };
    let entries = program.entries();
    for function in program.module.definitions() {
        // A compiler fence has done its job by now, as a GPU has no signal handlers.
        function.instructions().filter(|access| access.is_compiler_fence()).for_each(Value::erase);
        let updates = || function.instructions_with(Opcode::AtomicRmw);
        let assembly = |access: Value| update_assembly(access, 0);
        let emulated: Vec<_> = updates().filter(|&access| assembly(access).is_none()).collect();
        let narrow = |access: Value| {
            access.opcode() == Opcode::CmpXchg
                && matches!(access.operand(1).ty().kind(), TypeKind::Int(..32))
        };
        if !emulated.is_empty() || function.instructions().any(narrow) {
            emulated.into_iter().for_each(fence_around);
            expand(program, function)?;
        }
        updates().for_each(|access| assemble(program, access, entries.contains(&function)));
    }
    Ok(())
}

/// Turns what takes several instructions into loops, or into updates of the word around it.
fn expand(program: &Program, function: Value) -> Result {
    let is_plain_load =
        |access: &Value| access.opcode() == Opcode::Load && access.atomic_address().is_none();
    let written: HashSet<_> = function.instructions().filter(is_plain_load).collect();
    program.run_on(function, "atomic-expand")?;
    // Each loop opens with a plain load of the word, which would race with other threads.
    for load in function.instructions().filter(is_plain_load).filter(|load| !written.contains(load))
    {
        let atomic = Builder::before(load).update(Update::Or, load.operand(0), load.ty().zero());
        load.replace_with(atomic);
    }
    Ok(())
}

fn fence_around(access: Value) {
    let (before, acquires) = match access.ordering() {
        Ordering::NotAtomic | Ordering::Relaxed => return,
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

fn assemble(program: &Program, access: Value, in_entry: bool) {
    let space = match origin(program, access.operand(0), in_entry) {
        Origin::Space(space) => space,
        _ => 0,
    };
    // Nothing outside the GPU can see shared memory.
    if space == program.target.spaces.shared && access.ordering() == Ordering::Relaxed {
        return;
    }
    let assembly = program.target.assembly.update.and_then(|update| update(access, space));
    let Some((text, constraints)) = assembly else { return };
    let builder = Builder::before(access);
    let address = builder.cast(Opcode::AddrSpaceCast, access.operand(0), Type::pointer_in(space));
    let value = access.operand(1);
    let value = match access.update() {
        Update::Subtract => builder.binary(Opcode::Sub, value.ty().zero(), value),
        _ => value,
    };
    let call = builder.assemble(access.ty(), &text, &constraints, &[address, value]);
    call.mark(&["nounwind"]);
    access.replace_with(call);
}
