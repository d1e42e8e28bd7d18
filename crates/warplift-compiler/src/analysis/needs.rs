//! Which processors can run each kernel, by the operations that it reaches.

use std::collections::{BTreeMap, HashMap};

use warplift_abi::arch::{Feature, Needs};

use super::graph::Graph;
use crate::llvm::Value;
use crate::program::Program;
use crate::target::Processor;

/// For each thing that a kernel asks of a processor, the name and the call of an operation that asks it.
pub type Need = BTreeMap<Needs, (String, Value)>;

/// For each kernel, the processors whose modules would have it.
pub fn processors(
    program: &Program,
    candidates: &[&'static Processor],
) -> Vec<Vec<&'static Processor>> {
    let able = |need| {
        candidates.iter().copied().filter(|processor| lacked(need, processor).is_none()).collect()
    };
    needs(program).iter().map(able).collect()
}

/// What each kernel needs, in any of its entries, in order.
pub fn needs(program: &Program) -> Vec<Need> {
    let listed = |instruction| {
        let operation = program.operation(instruction)?;
        Some((operation.needs, (operation.name, instruction)))
    };
    let own: HashMap<_, Need> = (program.module.definitions())
        .map(|function| (function, function.instructions().filter_map(listed).collect()))
        .collect();
    let graph = Graph::new(&program.module);
    let need = |kernel| {
        let reached = program.entries_of(kernel).into_iter().flat_map(|entry| graph.reach(entry));
        reached.filter_map(|function| own.get(&function)).flat_map(Need::clone).collect()
    };
    program.kernels.iter().map(need).collect()
}

/// The most particular feature that a kernel needs and a processor lacks, and an operation that needs it.
pub fn lacked<'a>(need: &'a Need, processor: &Processor) -> Option<(Feature, &'a str, Value)> {
    let lacked = need
        .iter()
        .filter_map(|(&needs, (name, call))| Some((processor.lacks(needs)?, &**name, *call)));
    lacked.max_by_key(|&(feature, ..)| feature)
}
