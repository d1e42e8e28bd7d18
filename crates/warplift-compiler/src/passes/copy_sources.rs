//! A bulk copy can read its tensor map from a kernel's parameter, but not from a copy of it on the
//! stack, which LLVM keeps whenever the address goes to a call. This inlines such calls, and then
//! refuses any asynchronous copy that would still read local memory.

use std::collections::HashSet;

use warplift_abi::descriptor::ParamKind;
use warplift_abi::tma::TmaDescriptor;

use super::optimise;
use crate::Diagnostic;
use crate::diagnostic::{Errors, Result};
use crate::graph::Graph;
use crate::llvm::{Kind, Opcode, Slot, Value};
use crate::program::{Param, Program};

const MAP_ALIGNMENT: u32 = align_of::<TmaDescriptor>() as u32;
/// How deep calls are inlined, which ends a recursion.
const DEEPEST: usize = 8;

pub fn expose(program: &Program) -> Result {
    let may_hold_map = |it: &Param| it.kind == ParamKind::Bytes && it.align >= MAP_ALIGNMENT;
    let kernels = program.found.kernels.iter().filter(|it| it.passed().any(may_hold_map));
    let names: Vec<_> = kernels.map(|kernel| &kernel.function).collect();
    for _ in 0..if names.is_empty() { 0 } else { DEEPEST } {
        let graph = Graph::new(&program.module);
        let copies = |it: &Value| it.instructions().any(|call| sources(call).next().is_some());
        let copying: HashSet<_> = program.module.definitions().filter(copies).collect();
        let leads_to_copy = |it| graph.reach(it).iter().any(|it| copying.contains(it));
        let is_map = |it: Value| local(it).is_some_and(|it| it.alignment() >= MAP_ALIGNMENT);
        let is_in_the_way = |call: &Value| {
            call.defined_callee().is_some_and(|callee| {
                !program.is_panic(*call)
                    && (call.args().into_iter().any(is_map) || leads_to_copy(callee))
            })
        };
        let entries = names.iter().map(|name| program.named(name)).filter(|&it| leads_to_copy(it));
        let calls: Vec<_> = entries.flat_map(Value::instructions).filter(is_in_the_way).collect();
        if !optimise::inline_calls(program, &calls)? {
            break;
        }
    }
    Ok(())
}

pub fn check(program: &Program) -> Result {
    let is_wrong = |call: &Value| sources(*call).any(|source| local(source).is_some());
    let report = |call: Value| {
        let name = program.operation(call).map_or("a copy", |operation| &operation.name);
        Diagnostic::error(format!("`{name}` is given the address of a local variable"))
            .at(
                program.sources.blame(call),
                "the hardware can't read a thread's own memory for this",
            )
            .help(
                "a source must be in global memory. A `TmaDescriptor` may also be a kernel's \
                 parameter, if the kernel does not change it and uses its address only for copies",
            )
    };
    Errors::check(program.module.instructions().filter(is_wrong).map(report).collect())
}

/// The pointers that an operation only reads through.
pub fn sources(call: Value) -> impl Iterator<Item = Value> {
    let is_operation = call.callee().is_some_and(|callee| callee.kind() == Kind::Assembly);
    let args = if is_operation { call.args() } else { Vec::new() }.into_iter().enumerate();
    args.filter(move |&(at, _)| call.has_attribute(Slot::Param(at), "readonly")).map(|it| it.1)
}

/// A variable on the stack that a pointer plainly may lead into.
fn local(pointer: Value) -> Option<Value> {
    let (mut seen, mut pending) = (HashSet::new(), vec![pointer]);
    while let Some(value) = pending.pop() {
        match value.opcode() {
            Opcode::Alloca => return Some(value),
            Opcode::GetElementPtr | Opcode::Select | Opcode::Phi => {
                pending
                    .extend(value.operands().filter(|&it| it.ty().is_pointer() && seen.insert(it)));
            }
            _ => {}
        }
    }
    None
}
