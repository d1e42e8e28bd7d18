//! A crate that asks which features the processor has keeps the answer in a static, so the optimiser
//! could never drop its paths for AVX. This fills the caches that it knows with "none".
//!
//! Code that runs `cpuid` itself gets the same answer from the device library.

use std::collections::HashSet;

use crate::analysis::graph::Graph;
use crate::llvm::{Kind, Slot, Type, Value};
use crate::program::Program;

/// The words behind `is_x86_feature_detected!` and its kin. The top bit of each says that it has been filled.
const STANDARD_CACHE: &str = "std_detect::detect::cache::CACHE";

/// Fills the known caches, and names the statics that may be other ones.
pub fn fill(program: &Program) -> Vec<String> {
    let variables: Vec<_> =
        program.module.variables().filter(|global| !global.is_declaration()).collect();
    let mut asking: Vec<_> =
        variables.into_iter().filter_map(|global| filled(program, global)).collect();
    asking.extend(program.helper("x86 cpuid"));
    if asking.is_empty() {
        return Vec::new();
    }
    let graph = Graph::new(&program.module);
    let mut seen = HashSet::new();
    let mut suspects = Vec::new();
    while let Some(global) = asking.pop() {
        for function in graph.to(global).iter().map(|edge| edge.from) {
            if function.kind() != Kind::Function || !seen.insert(function) {
                continue;
            }
            // Detection is rare on the host, but here it is a constant that the caller must see.
            if function.is_marked("cold") && !function.is_marked("noreturn") {
                for marked in function.calls().into_iter().chain([function]) {
                    marked.remove_attributes(Slot::Function, &["cold", "noinline"]);
                }
            }
            let used = graph.from(function).iter().map(|edge| edge.to);
            let statics =
                used.filter(|global| global.kind() == Kind::Variable && !global.is_read_only());
            suspects.extend(statics.filter(|&global| seen.insert(global)).map(Value::name));
            asking.push(function);
        }
    }
    suspects
}

/// Replaces a variable by a constant that says "none", if it is one of the known caches.
fn filled(program: &Program, cache: Value) -> Option<Value> {
    let path = cache.path();
    let size = program.module.layout().size(cache.content_type());
    let contents = if path == STANDARD_CACHE {
        Value::constant_array(&vec![Type::int(64).constant(i64::MIN); size as usize / 8])
    } else if size == 1 && is_of_cpufeatures(cache, &path) {
        Type::int(8).zero()
    } else {
        return None;
    };
    let filled = program.module.define_variable("", contents, 0).aligned(cache.alignment());
    filled.set_read_only(true);
    cache.supplant_with(filled, filled);
    Some(filled)
}

/// Whether `cpufeatures::new!` declared a static, which it does in a module of the caller's crate.
fn is_of_cpufeatures(cache: Value, path: &str) -> bool {
    let Some(module) = path.strip_suffix("STORAGE") else { return false };
    let readers = [format!("{module}init_get"), format!("<{module}InitToken>::get")];
    let users = cache.users().into_iter().filter(|user| user.kind() == Kind::Instruction);
    users.flat_map(Value::frames).any(|frame| readers.contains(&frame.scope.path()))
}
