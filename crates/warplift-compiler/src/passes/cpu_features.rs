//! A crate that asks which features the processor has keeps the answer in a static, so the optimiser
//! could never drop its paths for AVX. This fills the caches that it knows with "none", and shows
//! the optimiser what a crate's own can hold.
//!
//! Code that runs `cpuid` itself gets the same answer from the device library.

use std::collections::HashSet;

use crate::diagnostic::Result;
use crate::graph::Graph;
use crate::llvm::{Builder, Kind, Leaf, Opcode, Slot, Type, Value};
use crate::program::Program;
use crate::source::Author;
use crate::symbol;

/// The words behind `is_x86_feature_detected!`. The top bit of each says that it has been filled.
const STANDARD_CACHE: &str = "std_detect::detect::cache::CACHE";

/// Fills the known caches, and names the statics that may be other ones.
pub fn fill(program: &Program) -> Vec<String> {
    let variables: Vec<_> = program.module.variables().filter(|it| !it.is_declaration()).collect();
    let mut asking: Vec<_> = variables.into_iter().filter_map(|it| filled(program, it)).collect();
    asking.extend(program.helper("x86 cpuid"));
    if asking.is_empty() {
        return Vec::new();
    }
    let (graph, mut seen, mut suspects) = (Graph::new(&program.module), HashSet::new(), Vec::new());
    while let Some(global) = asking.pop() {
        for function in graph.to(global).iter().map(|edge| edge.from) {
            if function.kind() != Kind::Function || !seen.insert(function) {
                continue;
            }
            // Detection is rare on the host, but here it is a constant that the caller must see.
            if function.has_attribute(Slot::Function, "cold")
                && !function.has_attribute(Slot::Function, "noreturn")
            {
                for it in function.calls().into_iter().chain([function]) {
                    it.remove_attributes(Slot::Function, &["cold", "noinline"]);
                }
            }
            let used = graph.from(function).iter().map(|edge| edge.to);
            let statics = used.filter(|it| it.kind() == Kind::Variable && !it.is_read_only());
            suspects.extend(statics.filter(|&it| seen.insert(it)).map(Value::name));
            asking.push(function);
        }
    }
    suspects
}

/// Replaces a variable by a constant that says "none", if it is one of the known caches.
fn filled(program: &Program, cache: Value) -> Option<Value> {
    let path = symbol::path(&cache.name());
    let size = program.module.layout().size(cache.content_type());
    let contents = if path == STANDARD_CACHE {
        Value::constant_array(&vec![Type::int(64).constant(i64::MIN); size as usize / 8])
    } else if size == 1 && is_of_cpufeatures(cache, &path) {
        Type::int(8).zero()
    } else {
        return None;
    };
    let filled = program.module.add_variable("", contents.ty(), 0).aligned(cache.alignment());
    filled.set_initialiser(contents);
    filled.set_read_only(true);
    cache.supplant_with(filled, filled);
    Some(filled)
}

/// After inlining, spells out that each load of a cache gives its first value or the one answer.
pub fn narrow(program: &Program, suspects: &[String]) -> Result {
    let mut informed = HashSet::new();
    for cache in suspects.iter().filter_map(|name| program.module.global(name)) {
        let Some((first, answer)) = two_values(program, cache) else { continue };
        for load in cache.users().into_iter().filter(|it| it.opcode() == Opcode::Load) {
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
    let is_hosts = |it: &Value| it.name().starts_with("llvm.x86.");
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
    super::optimise::inline_calls(program, &calls)?;
    program.prune()
}

/// The first value of an integer static, and the only one that is ever stored in it.
fn two_values(program: &Program, cache: Value) -> Option<(Value, Value)> {
    let (users, layout) = (cache.users(), program.module.layout());
    let answer = users.iter().find(|it| it.opcode() == Opcode::Store)?.operand(0);
    let is_plain = |&access: &Value| {
        let fits = match access.opcode() {
            Opcode::Load => access.ty() == answer.ty(),
            Opcode::Store => access.operand(0) == answer,
            _ => return false,
        };
        // The host may write anything to a static of the user's own.
        let mut authors = access.frames().map(|frame| program.sources.author(frame.scope));
        fits && authors.find(|&it| it != Author::Standard) == Some(Author::Dependency)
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

/// Whether `cpufeatures::new!` declared a static, which it does in a module of the caller's crate.
fn is_of_cpufeatures(cache: Value, path: &str) -> bool {
    let Some(module) = path.strip_suffix("STORAGE") else { return false };
    let readers = [format!("{module}init_get"), format!("<{module}InitToken>::get")];
    let users = cache.users().into_iter().filter(|user| user.kind() == Kind::Instruction);
    users.flat_map(Value::frames).any(|it| readers.contains(&symbol::path(&it.scope.symbol())))
}
