//! Host Rust never fuses `a * b + c`, which halves a GPU's arithmetic; but fusing within a numerical
//! routine ruins its error analysis. This allows it everywhere else.
//!
//! The back end writes what it did not fuse with explicit rounding, so `ptxas` fuses nothing more.

use std::collections::HashMap;

use super::operations::NO_CONTRACTION;
use crate::llvm::{Opcode, Scope, Value};
use crate::program::Program;
use crate::source::{Author, standard_file};
use crate::symbol;

/// Marks the arithmetic that may fuse. It runs before LLVM merges equal instructions, which then
/// keep only the permissions that both had.
pub fn allow(program: &mut Program) {
    for call in program.module.global(NO_CONTRACTION).map_or_else(Vec::new, Value::calls) {
        let mut scopes = call.frames().map(|frame| frame.scope);
        let owner = scopes.find(|&scope| program.sources.author(scope) != Author::Warplift);
        program.exact_functions.extend(owner.map(Scope::symbol));
        call.erase();
    }
    if program.options.contract {
        operations(program, false).for_each(Value::allow_contraction);
    }
}

/// Takes the permission from what has since been inlined into code that must stay exact.
pub fn restrict(program: &Program) {
    operations(program, true).for_each(Value::forbid_contraction);
}

/// The additions, subtractions and multiplications that must stay exact, or else the others.
fn operations(program: &Program, exact: bool) -> impl Iterator<Item = Value> {
    let mut known = HashMap::new();
    let fusable = |it: &Value| matches!(it.opcode(), Opcode::FAdd | Opcode::FSub | Opcode::FMul);
    program.module.instructions().filter(fusable).filter(move |instruction| {
        let mut frames = instruction.frames().chain(instruction.function().definition_frame());
        exact
            == frames
                .any(|it| *known.entry(it.scope).or_insert_with(|| is_exact(program, it.scope)))
    })
}

fn is_exact(program: &Program, scope: Scope) -> bool {
    let symbol = scope.symbol();
    let path = symbol::path(&symbol);
    let routines = ["libm::", "warplift_device::maths::"];
    // The standard library's operators and iterators do the caller's arithmetic, not their own.
    let standard = ["core/src/num/", "std/src/num/", "core/src/time.rs"];
    program.exact_functions.contains(&symbol)
        || routines.iter().any(|start| path.trim_start_matches('<').starts_with(start))
        || standard_file(&scope.file())
            .is_some_and(|file| standard.iter().any(|it| file.starts_with(it)))
}
