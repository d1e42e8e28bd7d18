//! A `Location` in the code would change a kernel's PTX whenever a line is added above it. This
//! puts a number in its place, and the place in the image, wherever only a panic's report reads it.

use std::collections::{HashMap, HashSet};

use warplift_abi::image::Site;
use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::graph::Graph;
use crate::data::Data;
use crate::diagnostic::Result;
use crate::emit::hashes::Hashes;
use crate::llvm::{Builder, Kind, Opcode, Slot, Type, Value};
use crate::lower::operations::SITE;
use crate::program::Program;
use crate::traverse::closure;

/// What a `&Location` promises and a number does not.
const PROMISES: &[&str] = &["align", "dereferenceable", "dereferenceable_or_null"];

pub fn run(program: &Program) -> Result<Vec<Site>> {
    let mut sites = Vec::new();
    let Some(marker) = program.module.global(SITE) else { return Ok(sites) };
    let carriers = carriers(marker);
    let graph = Graph::new(&program.module);
    let mut kernels = HashMap::<Value, Vec<u32>>::new();
    for (index, kernel) in (0..).zip(&program.kernels) {
        let reached = program.entries_of(kernel).into_iter().flat_map(|entry| graph.reach(entry));
        for global in reached.collect::<HashSet<_>>() {
            kernels.entry(global).or_default().push(index);
        }
    }

    let mut hashes = Hashes::default();
    for function in program.module.definitions() {
        let mut numbers = HashMap::new();
        for instruction in function.instructions() {
            for (index, operand) in instruction.operands().enumerate() {
                if !carries(instruction, index, marker, &carriers) {
                    continue;
                }
                if let Some(callee) = instruction.defined_callee() {
                    instruction.remove_attributes(Slot::Param(index), PROMISES);
                    callee.remove_attributes(Slot::Param(index), PROMISES);
                }
                if !numbers.contains_key(&operand) {
                    let Some(mut site) = read(program, operand) else { continue };
                    // It depends on nothing outside this function. An address is never odd.
                    let identity = format!("{} {}", function.name(), numbers.len());
                    site.number = xxh3_64(identity.as_bytes()) >> 1 | 1;
                    let what = "places that can panic";
                    hashes.claim(site.number.into(), identity.as_bytes(), what)?;
                    site.kernels = kernels.get(&function).cloned().unwrap_or_default();
                    numbers.insert(operand, site.number);
                    sites.push(site);
                }
                instruction.set_operand(index, Value::address(numbers[&operand]));
            }
        }
    }
    for call in marker.calls() {
        let number = Builder::before(call).cast(Opcode::PtrToInt, call.operand(0), Type::int(64));
        call.replace_with(number);
    }
    marker.delete();
    Ok(sites)
}

/// Whether an operand goes, unchanged, only to the marker or to one of `carriers`.
fn carries(user: Value, index: usize, marker: Value, carriers: &HashSet<Value>) -> bool {
    match user.opcode() {
        Opcode::Phi | Opcode::Select => carriers.contains(&user),
        _ if user.callee() == Some(marker) => index == 0,
        _ => (user.defined_callee()).is_some_and(|callee| {
            callee.params().get(index).is_some_and(|param| carriers.contains(param))
        }),
    }
}

/// The values that lead to the marker, and nowhere else.
fn carriers(marker: Value) -> HashSet<Value> {
    let sources = |value: Value| match value.kind() {
        Kind::Parameter => {
            let index = value.position();
            let calls = value.owner().calls().into_iter();
            calls.filter_map(|call| call.args().get(index).copied()).collect()
        }
        _ => value.operands().collect::<Vec<_>>(),
    };
    let passes_on = |value: &Value| {
        let is_merge = matches!(value.opcode(), Opcode::Phi | Opcode::Select);
        (is_merge || value.kind() == Kind::Parameter) && value.ty().is_pointer()
    };
    let last = marker.calls().into_iter().map(|call| call.operand(0)).filter(passes_on);
    let mut carriers =
        HashSet::from_iter(closure(last, |value| sources(value).into_iter().filter(passes_on)));

    // One that leads elsewhere too is struck out, and then so are its sources.
    let mut pending: Vec<_> = carriers.iter().copied().collect();
    while let Some(value) = pending.pop() {
        let escapes = |user: Value| {
            let mut uses = user.operands().enumerate().filter(|&(_, operand)| operand == value);
            uses.any(|(index, _)| !carries(user, index, marker, &carriers))
        };
        if carriers.contains(&value) && value.users().into_iter().any(escapes) {
            carriers.remove(&value);
            pending.extend(sources(value));
        }
    }
    carriers
}

/// The `Location` that a constant points to: a `&str`, a line and a column. If the standard library
/// lays it out otherwise, it stays in the code, and the device reads it.
fn read(program: &Program, pointer: Value) -> Option<Site> {
    let data = Data::at(pointer, program.module.layout())?;
    let (file, line, column) = (data.text(0)?, data.u32(16)?, data.u32(20)?);
    Some(Site { number: 0, file, line, column, kernels: Vec::new() })
}
