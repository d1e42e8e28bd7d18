//! The driver can't size the stack of a kernel that recurses or calls through a pointer, and gives
//! it 1 KiB. This says what the runtime should ask for instead.

use std::collections::HashMap;

use warplift_abi::image::Stack;

use crate::graph::Graph;
use crate::llvm::{Kind, Opcode, Value};
use crate::program::Program;

/// For return addresses, saved registers and the further frames of a recursion. A GPU reserves a
/// stack for every thread that it could run, so on the largest this much takes 2 GiB.
const ALLOWANCE: u64 = 8 << 10;

/// The most that is asked for unless the program itself asks.
const MOST: u64 = 64 << 10;

pub fn needs(program: &Program) -> Vec<Stack> {
    let (graph, layout) = (Graph::new(&program.module), program.module.layout());
    let mut known = HashMap::new();
    let locals = |function: &Value| -> u64 {
        let slots = function.instructions().filter(|it| it.opcode() == Opcode::Alloca);
        slots.map(|slot| layout.size(slot.allocated_type()) + u64::from(slot.alignment())).sum()
    };
    let unbounded = program.entries().into_iter().filter(|&it| !is_bounded(it, &mut known));
    let need = |entry: Value| {
        let reached = graph.reach(entry);
        let all: u64 = reached.iter().filter(|it| it.kind() == Kind::Function).map(locals).sum();
        Stack { entry: entry.name(), bytes: (ALLOWANCE + all).next_multiple_of(1 << 10).min(MOST) }
    };
    unbounded.map(need).collect()
}

/// Whether every chain of calls from a function is known, and ends.
pub fn is_bounded(function: Value, known: &mut HashMap<Value, bool>) -> bool {
    if let Some(&bounded) = known.get(&function) {
        return bounded;
    }
    known.insert(function, false);
    let bounded = function.instructions().filter_map(Value::callee).all(|it| match it.kind() {
        Kind::Function => is_bounded(it, known),
        kind => kind == Kind::Assembly,
    });
    known.insert(function, bounded);
    bounded
}
