//! A driver refuses a kernel with more static shared memory than its processor has. This says so first.

use crate::Diagnostic;
use crate::analysis::graph::Graph;
use crate::analysis::needs;
use crate::diagnostic::{Errors, Result};
use crate::llvm::Value;
use crate::program::Program;
use crate::symbol::SHARED_ARRAY;
use crate::target::Processor;

pub fn run(program: &Program, candidates: &[&'static Processor]) -> Result {
    let graph = Graph::new(&program.module);
    let layout = program.module.layout();
    let mut errors = Vec::new();
    let kernels = program.kernels.iter().zip(needs::processors(program, candidates));
    let entries = kernels.flat_map(|(kernel, processors)| {
        program.entries_of(kernel).into_iter().map(move |entry| (kernel, entry, processors.clone()))
    });
    for (kernel, entry, processors) in entries {
        let Some(limit) = processors.into_iter().map(program.target.shared_limit).min() else {
            continue;
        };
        let mut arrays = graph.reach(entry);
        arrays.retain(|global| {
            global.address_space() == program.target.spaces.shared && !global.is_declaration()
        });
        arrays.sort_by_cached_key(|array| array.path());
        let size = |array: &Value| layout.size(array.content_type());
        let total = arrays
            .iter()
            .fold(0u64, |end, array| end.next_multiple_of(array.alignment().into()) + size(array));
        if total > limit {
            let largest = arrays.iter().copied().max_by_key(size);
            let way = graph.search(&[entry]).into_iter().find(|edge| Some(edge.to) == largest);
            let largest = way.and_then(|edge| edge.instruction);
            let line = |array: &Value| {
                let is_unnamed = array.name().contains(SHARED_ARRAY);
                let name = if is_unnamed { "shared!".into() } else { array.path() };
                format!("\n  `{name}`: {} bytes", size(array))
            };
            errors.push(
                Diagnostic::error(format!(
                    "kernel `{}` uses {total} bytes of static shared memory, and the limit is {limit}",
                    kernel.title()
                ))
                .at(largest.and_then(|user| program.sources.blame(user)), "the largest is used here")
                .note(format!("it uses:{}", arrays.iter().map(line).collect::<String>()))
                .help("dynamic shared memory (`DynamicSharedCells`) can be larger"),
            );
        }
    }
    Errors::check(errors)
}
