//! Our loader checks a launch against its kernel's rules, and writes a module's relocations. Under
//! any other, the kernel would compute with false assumptions and null pointers. So an exported
//! kernel does both jobs itself.

use std::convert::Infallible;

use warplift_abi::image::Relocation;
use warplift_abi::predicate::{Predicate, Size, Term};
use warplift_abi::rules::{ContractRule, OutputRule};

use super::predicates;
use crate::analysis::graph::Graph;
use crate::llvm::{Builder, Linkage, Ordering, Type, Value};
use crate::program::{Kernel, Program};

const AXES: [&str; 3] = ["x", "y", "z"];

pub fn run(program: &Program, relocations: &[Relocation]) {
    relocate(program, relocations);
    for (kernel, entry) in program.kernels_and_entries() {
        // Each check goes before those that are there.
        for (text, terms) in rules(kernel).iter().rev() {
            require(program, kernel, entry, text, terms);
        }
    }
}

/// The words and the predicate of each rule that a kernel must check, in order.
fn rules(kernel: &Kernel) -> Vec<(String, Vec<Term>)> {
    let mut all = Vec::new();
    let contract = &kernel.contract;
    let [least, most] = contract.dynamic_shared;
    let Ok(()) = contract.rules::<Infallible>(|rule, Predicate(terms)| {
        let text = match rule {
            ContractRule::Domain(_) => format!("domain = {}", contract.domain),
            ContractRule::Coordinates(_) => "coordinates = u32".into(),
            ContractRule::DynamicShared => {
                format!("from {least} to {most} bytes of dynamic shared memory")
            }
            // The code states these as its bounds, which the driver enforces.
            ContractRule::Block | ContractRule::Threads | ContractRule::Cluster(_) => return Ok(()),
        };
        all.push((text, terms.to_vec()));
        Ok(())
    });
    all.extend(kernel.requires.iter().cloned());
    for (index, param) in (0..).zip(kernel.passed()) {
        let Ok(()) = param.partition.rules::<Infallible>(index, |rule, Predicate(terms)| {
            let text = match rule {
                OutputRule::Rank(axis) => format!("one thread along {}", AXES[axis]),
                OutputRule::RowWidth => format!("rows of at least {}", param.partition.columns),
                OutputRule::SecondRow => "more than one row of threads".into(),
            };
            all.push((format!("{text}, for `{}`", param.name), terms.to_vec()));
            Ok(())
        });
    }
    all
}

/// Makes an entry start by failing, with a message that the driver prints, unless a predicate holds.
fn require(program: &Program, kernel: &Kernel, entry: Value, text: &str, terms: &[Term]) {
    let start = entry.first_block().prepend_entry();
    let builder = Builder::before(start.terminator());
    let read_size = |size: Size| {
        builder.call_named(program.target.launch_sizes[size as usize], Type::int(32), &[])
    };
    let holds = predicates::holds(&builder, terms, &entry.params(), read_size);
    let refusal = entry.add_block();
    start.divert(builder.equal(holds, Type::int(1).zero()), refusal);

    let message = c_string(program, entry, &format!("launch contract: {text}"));
    let function = c_string(program, entry, &kernel.path());
    let args = [message, function, Type::int(32).zero(), function, Type::int(64).constant(1)];
    let builder = Builder::at_end(refusal);
    builder.finish(builder.call_named("__assertfail", Type::void(), &args));
}

/// A constant that is named after its entry, so that no other kernel changes the name.
fn c_string(program: &Program, entry: Value, text: &str) -> Value {
    let module = &program.module;
    let bytes = text.bytes().chain([0]).map(|byte| Type::int(8).constant(byte.into()));
    let bytes = Value::constant_array(&Vec::from_iter(bytes));
    let mut names = (0..).map(|number| format!("{}$text{number}", entry.name()));
    let name = names.find(|name| module.global(name).is_none()).unwrap_or_default();
    let variable = module.define_variable(&name, bytes, program.target.spaces.global);
    variable.set_read_only(true);
    variable.to_generic()
}

/// Makes each entry or export that reaches a relocated global write the relocations first.
fn relocate(program: &Program, relocations: &[Relocation]) {
    if relocations.is_empty() {
        return;
    }
    let graph = Graph::new(&program.module);
    let holders: Vec<_> =
        relocations.iter().map(|pointer| program.named(&pointer.symbol)).collect();
    let mut roots = program.roots();
    roots.retain(|&root| graph.reach(root).iter().any(|global| holders.contains(global)));
    let once = write_once(program, relocations);
    for root in roots {
        let start = root.first_block().prepend_entry();
        Builder::before(start.terminator()).call(once, &[]);
    }
}

/// A function in which the first thread to come writes the relocations, and the others wait for it.
fn write_once(program: &Program, relocations: &[Relocation]) -> Value {
    let Program { module, target, .. } = program;
    let word = Type::int(32);
    let [unwritten, claimed, written] = [0, 1, 2].map(|state| word.constant(state));
    let state =
        module.define_variable("__warplift_relocated", unwritten, target.spaces.global).aligned(4);
    let function = module.add_function("__warplift_relocate", Type::void().function(&[]));
    function.set_linkage(Linkage::Internal);
    function.mark(&["nounwind"]);
    let [start, look, claim, write, done] = [(); 5].map(|()| function.add_block());
    Builder::at_end(start).branch(Type::int(1).constant(1), look, look);

    let builder = Builder::at_end(look);
    let seen = builder.load(word, state);
    seen.set_ordering(Ordering::Acquire);
    builder.branch(builder.equal(seen, written), done, claim);

    let builder = Builder::at_end(claim);
    let swap = builder.compare_and_swap(state, [unwritten, claimed], Ordering::Relaxed);
    builder.branch(builder.field(swap, 1), write, look);

    let builder = Builder::at_end(write);
    for relocation in relocations {
        let pointer = program.named(&relocation.target).to_generic().plus_bytes(relocation.addend);
        let holder = program.named(&relocation.symbol).plus_bytes(relocation.offset as i64);
        builder.store(pointer, holder).aligned(1);
    }
    let publish = builder.store(written, state);
    publish.set_ordering(Ordering::Release);
    builder.finish(publish);
    Builder::at_end(done).finish(publish);
    function
}
