//! Without a promise that nothing writes to it, a `&[T]` input is not read through the read-only
//! cache, and is loaded again after every store. This makes the promise, where the kernel keeps it.

use std::collections::HashSet;

use warplift_abi::descriptor::ParamKind;
use warplift_abi::image::Usage;

use crate::llvm::{Opcode, Ordering, Slot, Value};
use crate::program::Program;

pub fn run(program: &mut Program) {
    for (index, entry) in program.entries().into_iter().enumerate() {
        let mut params = std::mem::take(&mut program.kernels[index].params);
        let passed = params.iter_mut().filter(|param| param.size != 0).zip(entry.params());
        for (position, (param, value)) in passed.enumerate() {
            if param.kind == ParamKind::Input {
                param.usage = usage(program, value);
            }
            if param.usage == Usage::Cached {
                // LLVM has marked an input that nothing reads, and refuses the two marks together.
                entry.remove_attributes(Slot::Param(position), &["readnone"]);
                entry.add_attribute(Slot::Param(position), "noalias");
                entry.add_attribute(Slot::Param(position), "readonly");
            }
        }
        program.kernels[index].params = params;
    }
}

/// Follows everything that is derived from a pointer, through integers and calls too.
fn usage(program: &Program, input: Value) -> Usage {
    let mut usage = Usage::Cached;
    let mut seen = HashSet::from([input]);
    let mut pending = vec![input];
    while let Some(value) = pending.pop() {
        for user in value.users() {
            match effect(program, user, value) {
                Effect::Derives(values) => {
                    pending.extend(values.into_iter().filter(|&it| seen.insert(it)))
                }
                Effect::Unknown => usage = Usage::Plain,
                Effect::Writes => return Usage::Written,
            }
        }
    }
    usage
}

enum Effect {
    /// It may read, and these values then carry the pointer.
    Derives(Vec<Value>),
    /// It lets the pointer out of our sight, or expects another thread's writes.
    Unknown,
    Writes,
}

fn effect(program: &Program, user: Value, value: Value) -> Effect {
    const READS: Effect = Effect::Derives(Vec::new());
    match user.opcode() {
        Opcode::Load if user.is_volatile() || user.ordering() != Ordering::NotAtomic => {
            Effect::Unknown
        }
        Opcode::Load | Opcode::ICmp => READS,
        Opcode::Store if user.operand(1) == value => Effect::Writes,
        Opcode::AtomicRmw | Opcode::CmpXchg if user.operand(0) == value => Effect::Writes,
        Opcode::Store | Opcode::AtomicRmw | Opcode::CmpXchg => Effect::Unknown,
        // An offset belongs to the pointer that it is added to, and a distance to neither.
        Opcode::GetElementPtr if user.operand(0) != value => READS,
        Opcode::Sub if user.operands().all(|it| it.opcode() == Opcode::PtrToInt) => READS,
        Opcode::Return => {
            let function = user.function();
            let calls = function.calls();
            if calls.len() == function.users().len() {
                Effect::Derives(calls)
            } else {
                Effect::Unknown
            }
        }
        Opcode::Call => call_effect(program, user, value),
        _ => Effect::Derives(vec![user]),
    }
}

fn call_effect(program: &Program, call: Value, value: Value) -> Effect {
    if program.is_panic(call) {
        return Effect::Derives(Vec::new());
    }
    if let Some(callee) = call.defined_callee() {
        let pairs = call.args().into_iter().zip(callee.params());
        return Effect::Derives(
            pairs.filter(|&(arg, _)| arg == value).map(|(_, param)| param).collect(),
        );
    }
    let name = call.callee().filter(|callee| callee.is_intrinsic()).map(Value::name);
    match name {
        Some(name) if name.starts_with("llvm.mem") && call.operand(0) == value => Effect::Writes,
        Some(name) if name.starts_with(program.target.intrinsic_prefix) => Effect::Unknown,
        Some(name) if name.starts_with("llvm.masked") => Effect::Unknown,
        Some(_) => Effect::Derives(vec![call]),
        None => Effect::Unknown,
    }
}
