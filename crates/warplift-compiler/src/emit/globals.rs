//! The host's globals lie in no address space and in no stable order, and PTX can't initialise
//! globals that point to one another, or to before another's start. This places and orders them,
//! and leaves such pointers to the loader.

use warplift_abi::image::Relocation;

use crate::analysis::graph::Graph;
use crate::llvm::{Kind, Leaf, Value};
use crate::lower::constants::remake;
use crate::program::Program;
use crate::traverse::acyclic;

/// Moves to global memory those that are in no other, and orders all by name.
pub fn place(program: &Program) -> Vec<Relocation> {
    let relocations = relocate(program);
    let mut variables: Vec<_> =
        program.module.variables().filter(|variable| !variable.is_declaration()).collect();
    variables.sort_by_cached_key(|variable| variable.name());
    for variable in variables {
        let space = Some(variable.address_space()).filter(|&space| space != 0);
        remake(program, variable, space.unwrap_or(program.target.spaces.global));
    }
    relocations
}

/// Takes out of the initialisers the pointers that PTX can't express, and lists them for the loader.
fn relocate(program: &Program) -> Vec<Relocation> {
    let mut relocations = Vec::new();
    let layout = program.module.layout();
    let graph = Graph::new(&program.module);
    let is_variable = |global: &Value| global.kind() == Kind::Variable;
    let targets = |variable| graph.from(variable).iter().map(|edge| edge.to).filter(is_variable);
    let acyclic = acyclic(program.module.variables(), targets);
    let is_inexpressible =
        |target, addend| is_variable(&target) && !acyclic.contains(&target) || addend < 0;
    for variable in program.module.variables() {
        let Some(initialiser) = variable.initialiser() else { continue };
        let before = relocations.len();
        for (offset, leaf) in initialiser.leaves(layout) {
            if let Leaf::Pointer(target, addend) = leaf
                && is_inexpressible(target, addend)
            {
                let (symbol, target) = (variable.name(), target.name());
                relocations.push(Relocation { symbol, offset, target, addend });
            }
        }
        if relocations.len() > before {
            variable.set_initialiser(initialiser.without_pointers(layout, &is_inexpressible));
            variable.set_read_only(false);
        }
    }
    relocations.sort_by(|a, b| (&a.symbol, a.offset).cmp(&(&b.symbol, b.offset)));
    relocations
}
