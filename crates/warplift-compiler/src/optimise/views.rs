//! A view's pointer comes out of a parameter's bytes, where no attribute can say that nothing writes
//! to its elements. They would miss the read-only cache, and be loaded again after every store.
//! So the device library marks the pointer, and this puts the promise on each load through it.

use crate::analysis::pointers::{Role, VIEW_MARKS, Walk, sources};
use crate::llvm::{Builder, Kind, Opcode, Type, Value};
use crate::program::Program;

const READ_ONLY: &str = VIEW_MARKS[1];

fn marks(program: &Program, name: &str) -> Vec<Value> {
    program.module.global(name).map(Value::calls).unwrap_or_default()
}

/// Makes each plain load invariant, if its address can only be in a read-only view. LLVM drops that from a
/// load that it moves, and later passes make new loads, so this runs more than once.
pub fn promise(program: &Program) {
    let mut marks = marks(program, READ_ONLY).into_iter();
    let Some(first) = marks.next() else { return };
    let mut walk = Walk::new(first, program.module.layout());
    marks.for_each(|mark| walk.follow(mark, None));
    // No load goes through a constant, such as the null of an `Option<&T>`.
    let is_in_view = |source: Value| {
        source.calls_any(&[READ_ONLY]) || matches!(source.kind(), Kind::Data | Kind::Undefined)
    };
    for load in walk.filter(|used| used.role == Role::Read).map(|used| used.user) {
        if load.opcode() == Opcode::Load
            && load.is_plain_access()
            && sources(load.operand(0)).into_iter().all(is_in_view)
        {
            load.add_label("invariant.load");
        }
    }
}

/// Replaces each mark with a cast that tells the back end that the pointer is into global memory.
pub fn unmark(program: &Program) {
    let global = Type::pointer_in(program.target.spaces.global);
    for mark in VIEW_MARKS.into_iter().flat_map(|name| marks(program, name)) {
        let builder = Builder::before(mark);
        let pointer = builder.cast(Opcode::AddrSpaceCast, mark.operand(0), global);
        mark.replace_with(builder.cast(Opcode::AddrSpaceCast, pointer, Type::pointer()));
    }
}
