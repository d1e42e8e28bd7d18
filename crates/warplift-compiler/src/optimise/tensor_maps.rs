//! A bulk copy can read its tensor map from a kernel's parameter, but not from a copy of it on the
//! stack, which LLVM keeps whenever the address goes to a call. This inlines such calls.
//!
//! Rust gives a kernel its own copy of each argument. Operations mark a map's pointer as only read, which
//! lets LLVM drop that copy. `check/copy_sources.rs` refuses what is left.

use std::collections::HashSet;

use warplift_abi::descriptor::ParamKind;
use warplift_abi::tma::TmaDescriptor;

use crate::analysis::graph::Graph;
use crate::analysis::pointers::stack_slot;
use crate::diagnostic::Result;
use crate::llvm::{Kind, Slot, Value};
use crate::program::{Param, Program};

const MAP_ALIGNMENT: u32 = align_of::<TmaDescriptor>() as u32;
/// How deep calls are inlined, which ends a recursion.
const DEEPEST: usize = 8;

pub fn expose(program: &Program) -> Result {
    let may_hold_map =
        |param: &Param| param.kind == ParamKind::Bytes && param.align >= MAP_ALIGNMENT;
    let kernels = program.kernels.iter().filter(|kernel| kernel.passed().any(may_hold_map));
    let names: Vec<_> = kernels.flat_map(|kernel| kernel.functions()).collect();
    for _ in 0..if names.is_empty() { 0 } else { DEEPEST } {
        let graph = Graph::new(&program.module);
        let copies =
            |function: &Value| function.instructions().any(|call| sources(call).next().is_some());
        let copying: HashSet<_> = program.module.definitions().filter(copies).collect();
        let leads_to_copy = |root| graph.reach(root).iter().any(|global| copying.contains(global));
        let is_map = |arg: Value| {
            arg.ty().is_pointer()
                && stack_slot(arg).is_some_and(|slot| slot.alignment() >= MAP_ALIGNMENT)
        };
        let is_in_the_way = |call: &Value| {
            call.defined_callee().is_some_and(|callee| {
                !program.is_panic(*call)
                    && (call.args().into_iter().any(is_map) || leads_to_copy(callee))
            })
        };
        let entries =
            names.iter().map(|name| program.named(name)).filter(|&entry| leads_to_copy(entry));
        let calls: Vec<_> = entries.flat_map(Value::instructions).filter(is_in_the_way).collect();
        if !program.inline(&calls)? {
            break;
        }
    }
    Ok(())
}

/// The pointers that an operation only reads through.
pub fn sources(call: Value) -> impl Iterator<Item = Value> {
    let is_operation = call.callee().is_some_and(|callee| callee.kind() == Kind::Assembly);
    let args = if is_operation { call.args() } else { Vec::new() }.into_iter().enumerate();
    args.filter(move |&(at, _)| call.has_attribute(Slot::Param(at), "readonly")).map(|(_, arg)| arg)
}
