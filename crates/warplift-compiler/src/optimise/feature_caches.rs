//! A crate may keep the processor's features in a static of its own, which hides from the optimiser
//! that its paths for AVX are dead. This shows what such a cache can hold.

use std::collections::HashSet;

use crate::diagnostic::Result;
use crate::llvm::{Builder, Leaf, Opcode, Value};
use crate::program::Program;
use crate::source::Author;

/// Tells LLVM that each load of a cache gives its initial value, or the only one ever stored in it.
pub fn run(program: &Program, suspects: &[String]) -> Result {
    let mut informed = HashSet::new();
    for cache in suspects.iter().filter_map(|name| program.module.global(name)) {
        let Some((first, answer)) = two_values(program, cache) else { continue };
        for load in cache.users().into_iter().filter(|user| user.opcode() == Opcode::Load) {
            let builder = Builder::after(load);
            let is_filled = builder.equal(load, answer);
            load.replace_uses(builder.select(is_filled, answer, first));
            is_filled.set_operand(0, load);
            informed.insert(load.function());
        }
    }
    if informed.is_empty() {
        return Ok(());
    }
    // The answer may be kept in an object, and tested in a method that is too large to inline
    // because of the very paths that it rules out.
    let is_hosts = |function: &Value| crate::lower::is_host_intrinsic(&function.name());
    let mut pending: Vec<_> = program.module.functions().filter(is_hosts).collect();
    let mut calls = Vec::new();
    while let Some(function) = pending.pop() {
        for call in function.calls() {
            calls.extend(call.defined_callee().map(|_| call));
            let caller = call.function();
            if informed.insert(caller) && !program.stays_a_call(caller) {
                pending.push(caller);
            }
        }
    }
    program.inline(&calls)?;
    program.prune()
}

/// The first value of an integer static, and the only one that is ever stored in it.
fn two_values(program: &Program, cache: Value) -> Option<(Value, Value)> {
    let users = cache.users();
    let layout = program.module.layout();
    let answer = users.iter().find(|user| user.opcode() == Opcode::Store)?.operand(0);
    let is_plain = |&access: &Value| {
        let fits = match access.opcode() {
            Opcode::Load => access.ty() == answer.ty(),
            Opcode::Store => access.operand(0) == answer,
            _ => return false,
        };
        // The host may write anything to a static of the user's own.
        fits && program.sources.caller(access) == Some(Author::Dependency)
    };
    if answer.as_int().is_none() || !users.iter().all(is_plain) {
        return None;
    }
    let first = match &cache.initialiser()?.leaves(layout)[..] {
        [(0, Leaf::Zeros(_))] => 0,
        [(0, Leaf::Bytes(bytes))] if bytes.len() as u64 == layout.size(answer.ty()) => {
            bytes.iter().rfold(0, |value, &byte| value << 8 | i64::from(byte))
        }
        _ => return None,
    };
    Some((answer.ty().constant(first), answer))
}
