//! Which processors can run each kernel, by the operations that it reaches.

use std::collections::{BTreeMap, HashMap};

use warplift_abi::arch;

use super::graph::Graph;
use crate::llvm::Value;
use crate::program::{Operation, Program};
use crate::target::Processor;

/// One operation for each thing that a kernel asks of the architecture, and where it is.
pub type Need<'a> = BTreeMap<u32, (&'a Operation, Value)>;

/// For each kernel, the processors whose modules would have it.
pub fn processors(
    program: &Program,
    candidates: &[&'static Processor],
) -> Vec<Vec<&'static Processor>> {
    let able = |need| candidates.iter().copied().filter(|it| lacked(need, it).is_none()).collect();
    needs(program).iter().map(able).collect()
}

/// What each kernel needs, in order.
pub fn needs<'a>(program: &'a Program) -> Vec<Need<'a>> {
    let listed = |instruction| {
        let operation = program.operation(instruction)?;
        Some((operation.least_arch, (operation, instruction)))
    };
    let own: HashMap<_, Need> = (program.module.definitions())
        .map(|function| (function, function.instructions().filter_map(listed).collect()))
        .collect();
    let graph = Graph::new(&program.module);
    let need = |entry| {
        graph.reach(entry).iter().filter_map(|it| own.get(it)).flat_map(Need::clone).collect()
    };
    program.entries().into_iter().map(need).collect()
}

/// The newest of a kernel's operations that a processor does not have.
pub fn lacked<'a>(need: &Need<'a>, processor: &Processor) -> Option<(&'a Operation, Value)> {
    let lacked = need.iter().filter(|(needs, _)| !processor.has(**needs));
    lacked.max_by_key(|(needs, _)| arch::level(**needs)).map(|(_, &found)| found)
}
