//! No trait bound can see that a closure holds a reference to the host's memory, a function pointer
//! or a vtable. This lists the words of each by-value parameter that the kernel may follow, call or
//! compare with an address, so that a safe launch can refuse the host's addresses there.
//!
//! Padding and unused variants hold stale bytes, which are often addresses. So a word is listed only
//! if its own value gets to such a use, and with the values of the tags that keep it from there.

mod erasure;
mod loads;
mod search;
mod steps;
mod tags;

use std::cell::LazyCell;

use warplift_abi::descriptor::ParamKind;
use warplift_abi::image::{Address, Usage};

use crate::analysis::graph::Graph;
use crate::program::Program;

pub fn run(program: &mut Program) {
    let layout = program.module.layout();
    let entries = program.entries();
    let graph = LazyCell::new(|| Graph::new(&program.module));
    let spaces = &program.target.spaces;
    for (kernel, &entry) in program.kernels.iter_mut().zip(&entries) {
        let passed = kernel.params.iter_mut().filter(|param| param.size != 0);
        for (param, value) in passed.zip(entry.params()) {
            if param.kind != ParamKind::Bytes || param.size < 8 {
                continue;
            }
            let setting = search::Setting { layout, graph: &graph, entries: &entries, spaces };
            let addresses: Vec<Address> = search::run(setting, value, param.size, param.align);
            if addresses.iter().any(|address| !address.unless.is_empty()) {
                param.usage = Usage::Variants(addresses);
            } else if !addresses.is_empty() {
                param.usage =
                    Usage::Addresses(addresses.iter().map(|address| address.offset).collect());
            }
        }
    }
}
