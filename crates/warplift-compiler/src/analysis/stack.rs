//! The driver can't size the stack of a kernel that seems to recurse, or calls a real function
//! pointer, and gives it 1 KiB. This says what the runtime should ask for instead.

use std::collections::{HashMap, HashSet};

use warplift_abi::image::Stack;

use crate::analysis::graph::Graph;
use crate::llvm::{Kind, Layout, Module, Opcode, Value};
use crate::program::Program;
use crate::traverse::acyclic;

/// Tags a call that is only there for the assembler to see.
pub const NEVER_MADE: &str = "warplift-never-made";

/// For one call's return address and saved registers.
const PER_CALL: u64 = 256;

/// For a kernel's own spills, or the frames of a function that is not ours.
const UNSEEN: u64 = 1 << 10;

/// For the calls of a chain of calls whose length is not known. A GPU reserves a stack for every thread
/// that it could run, so on the largest this much takes 2 GiB.
const ALLOWANCE: u64 = 8 << 10;

/// A recursion has room for this many of its largest frames, besides.
const LEAST_FRAMES: u64 = 16;

/// The most that a recursion is given unless the program itself asks.
const MOST: u64 = 64 << 10;

pub fn needs(program: &Program) -> Vec<Stack> {
    let graph = Graph::new(&program.module);
    let layout = program.module.layout();
    let bounded = bounded(&program.module);
    let mut depths = HashMap::new();
    let recursive = graph.recursive();
    let unbounded = program.entries().into_iter().filter(|entry| !bounded.contains(entry));
    let need = |entry: Value| {
        let bytes =
            deepest(entry, layout, &mut depths).map(|bytes| bytes + UNSEEN).unwrap_or_else(|| {
                let mut functions = graph.reach(entry);
                functions.retain(|global| global.kind() == Kind::Function);
                let all: u64 = functions.iter().map(|&function| locals(function, layout)).sum();
                functions.retain(|function| recursive.contains(function));
                let repeated = functions.iter().map(|&function| locals(function, layout)).max();
                (ALLOWANCE + all + LEAST_FRAMES * repeated.unwrap_or(0)).min(MOST)
            });
        Stack { entry: entry.name(), bytes: bytes.next_multiple_of(1 << 10) }
    };
    unbounded.map(need).collect()
}

/// The most bytes that a function's locals take, with the padding that aligns them.
fn locals(function: Value, layout: Layout) -> u64 {
    let slots = function.instructions_with(Opcode::Alloca);
    slots.map(|slot| layout.size(slot.allocated_type()) + 2 * u64::from(slot.alignment())).sum()
}

/// The bytes of the deepest chain of calls from a function, if every chain that is made ends.
fn deepest(
    function: Value,
    layout: Layout,
    known: &mut HashMap<Value, Option<u64>>,
) -> Option<u64> {
    if let Some(&bytes) = known.get(&function) {
        return bytes;
    }
    known.insert(function, None);
    let mut below = 0;
    for call in function.instructions() {
        match call.callee().filter(|_| !call.has_tag(NEVER_MADE)) {
            Some(callee) if callee.is_intrinsic() || callee.kind() == Kind::Assembly => {}
            Some(callee) if callee.kind() == Kind::Function && !callee.is_declaration() => {
                below = below.max(deepest(callee, layout, known)?);
            }
            // The driver's allocator, or CUDA C++.
            Some(callee) if callee.kind() == Kind::Function => below = below.max(UNSEEN),
            Some(_) => return None,
            None => {}
        }
    }
    let bytes = Some(PER_CALL + locals(function, layout) + below);
    known.insert(function, bytes);
    bytes
}

/// The functions from which the assembler can see that every chain of calls ends.
pub fn bounded(module: &Module) -> HashSet<Value> {
    acyclic(module.definitions(), |function: Value| {
        let callees = function.instructions().filter_map(Value::callee);
        // A call through a pointer counts as a recursion.
        callees.filter_map(move |callee| match callee.kind() {
            Kind::Function => Some(callee),
            Kind::Assembly => None,
            _ => Some(function),
        })
    })
}
