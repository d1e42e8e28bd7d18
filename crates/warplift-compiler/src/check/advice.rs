//! Two things make a kernel many times slower without a word: `f64` arithmetic, and values that
//! can't stay in registers. On request, this points at the lines that cause them.

use std::collections::{BTreeMap, HashSet};

use crate::llvm::{Opcode, Type, Value};
use crate::program::Program;
use crate::{Diagnostic, Place, symbol};

/// The most lines of one kernel that get each kind of warning.
const MOST_LINES: usize = 3;

pub fn run(program: &Program) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (kernel, entry) in program.kernels_and_entries() {
        let (code, name) = (code(program, entry, |_| true), kernel.path());
        let own_precision = self::code(program, entry, |found| !is_in_f32_routine(found));
        warnings.extend(first_lines(doubles(program, &own_precision)).map(|(place, ())| {
            Diagnostic::warning(format!("kernel `{name}` computes in `f64`, and stores none"))
                .at(Some(place), "`f64` arithmetic")
                .note("most GPUs do this at a 32nd or a 64th of the speed of `f32`")
                .help("a literal such as `0.5` is an `f64` unless something makes it an `f32`")
        }));
        warnings.extend(first_lines(locals(program, &code)).map(|(place, bytes)| {
            Diagnostic::warning(format!("kernel `{name}` keeps {bytes} bytes in local memory"))
                .at(Some(place), "this needs their address")
                .note("local memory is as slow as global memory, and each thread has its own")
                .help("index arrays by constants or in `#[unroll]` loops, and let callees inline")
        }));
    }
    warnings
}

/// A kernel's instructions and its callees', with the call in the user's code that leads to each.
/// What only a panic runs is left out, and so is what is not `wanted`.
fn code(program: &Program, entry: Value, wanted: fn(Value) -> bool) -> Vec<(Value, Option<Value>)> {
    let (mut pending, mut seen, mut found) = (vec![(entry, None)], HashSet::from([entry]), vec![]);
    while let Some((function, call)) = pending.pop() {
        let ends_well = |it: &Value| it.block().terminator().opcode() != Opcode::Unreachable;
        for instruction in function.instructions().filter(ends_well).filter(|&found| wanted(found))
        {
            if let Some(callee) = instruction.defined_callee().filter(|&it| seen.insert(it)) {
                pending.push((
                    callee,
                    program.sources.blame(instruction).map(|_| instruction).or(call),
                ));
            }
            found.push((instruction, call));
        }
    }
    found
}

fn is_local(pointer: Value) -> bool {
    match pointer.opcode() {
        Opcode::GetElementPtr => is_local(pointer.operand(0)),
        opcode => opcode == Opcode::Alloca,
    }
}

/// Some maths functions of `f32` compute a part in `f64`, which their caller can't change.
fn is_in_f32_routine(instruction: Value) -> bool {
    let may_compute = instruction.opcode() == Opcode::Call || instruction.ty() == Type::f64();
    may_compute
        && instruction.frames().any(|frame| {
            let path = symbol::path(&frame.scope.symbol());
            let name = path.rsplit("::").next().unwrap_or_default().trim_end_matches("_r");
            // The names are C's.
            let is_single = name.ends_with('f') && !["erf", "modf"].contains(&name);
            path.starts_with("warplift_device::maths::tuned::")
                || path.starts_with("libm::") && is_single
        })
}

fn blame(program: &Program, instruction: Value, call: Option<Value>) -> Option<Place> {
    program.sources.blame(instruction).or_else(|| program.sources.blame(call?))
}

fn doubles(program: &Program, code: &[(Value, Option<Value>)]) -> Vec<(Place, ())> {
    let is_double = |value: Value| value.ty() == Type::f64();
    let stores = |it: Value| match it.opcode() {
        Opcode::Store => is_double(it.operand(0)) && !is_local(it.operand(1)),
        Opcode::AtomicRmw => is_double(it),
        _ => false,
    };
    if code.iter().any(|&(instruction, call)| call.is_none() && stores(instruction)) {
        return Vec::new();
    }
    let computes = |it: Value| {
        use Opcode::*;
        is_double(it) && matches!(it.opcode(), FAdd | FSub | FMul | FDiv | FRem | Call)
    };
    let computing = code.iter().filter(|(instruction, _)| computes(*instruction));
    computing.filter_map(|&(it, call)| Some((blame(program, it, call)?, ()))).collect()
}

fn locals(program: &Program, code: &[(Value, Option<Value>)]) -> Vec<(Place, u64)> {
    let (layout, run): (_, HashSet<_>) =
        (program.module.layout(), code.iter().map(|it| it.0).collect());
    let local = |&(slot, call): &(Value, Option<Value>)| {
        // The cause is a use that no register can serve: a computed index, or a call.
        let (mut pending, mut seen, mut causes) = (vec![slot], HashSet::new(), Vec::new());
        while let Some(pointer) = pending.pop() {
            for user in
                pointer.users().into_iter().filter(|it| run.contains(it) && seen.insert(*it))
            {
                match user.opcode() {
                    Opcode::GetElementPtr if user.constant_offset(layout).is_some() => {
                        pending.push(user)
                    }
                    Opcode::AddrSpaceCast => pending.push(user),
                    Opcode::Load | Opcode::Store if user.operands().last() == Some(pointer) => {}
                    Opcode::Call
                        if user
                            .callee()
                            .is_some_and(|it| it.name().starts_with("llvm.lifetime")) => {}
                    Opcode::Call if user.callee().is_some_and(Value::is_intrinsic) => {
                        causes.push((1, user))
                    }
                    _ => causes.push((0, user)),
                }
            }
        }
        let places =
            causes.into_iter().filter_map(|(rank, it)| Some((rank, blame(program, it, call)?)));
        Some((places.min()?.1, layout.size(slot.allocated_type())))
    };
    code.iter().filter(|(it, _)| it.opcode() == Opcode::Alloca).filter_map(local).collect()
}

/// The first finding on each of the first few lines.
fn first_lines<T>(mut findings: Vec<(Place, T)>) -> impl Iterator<Item = (Place, T)> {
    findings.sort_by(|a, b| b.0.cmp(&a.0));
    let by_line = findings.into_iter().map(|it| ((it.0.shown.clone(), it.0.line), it));
    BTreeMap::from_iter(by_line).into_values().take(MOST_LINES)
}
