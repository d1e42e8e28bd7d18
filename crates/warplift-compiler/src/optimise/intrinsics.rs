//! The back end copies and fills memory a byte at a time unless the length is small and known, and
//! clamps a float by hand before a conversion that clamps anyway. This inlines the device library's
//! versions, after the optimiser, which understands only the intrinsics.

use crate::diagnostic::Result;
use crate::llvm::{Builder, Kind, Opcode, Slot, Value};
use crate::program::Program;

/// Begins the names of the helpers that must outlast the optimiser.
pub const PREFIX: &str = "lowered ";

/// The back end writes out a copy that is known to be shorter than this.
const SHORTEST_LOOP: i64 = 128;

const WIDTHS: [u64; 5] = [1, 2, 4, 8, 16];

const MEMORY: [&str; 3] = ["memcpy", "memmove", "memset"];

fn intrinsic(call: Value) -> Option<String> {
    call.callee().filter(|callee| callee.is_intrinsic()).map(Value::name)
}

/// Which of [`MEMORY`] a call is, if it needs a loop.
fn looping(call: Value, name: &str) -> Option<&'static str> {
    let kind = MEMORY.into_iter().find(|&kind| name.split('.').nth(1) == Some(kind))?;
    let [_, _, len, volatile] = call.args()[..] else { return None };
    (volatile.as_int() == Some(0) && len.as_int().is_none_or(|len| len >= SHORTEST_LOOP))
        .then_some(kind)
}

fn is_cast(name: &str) -> bool {
    name.starts_with("llvm.fptosi.sat") || name.starts_with("llvm.fptoui.sat")
}

pub fn helpers(call: Value) -> Vec<String> {
    let Some(name) = intrinsic(call) else { return Vec::new() };
    // The optimiser turns a move into a copy, and a copy of a filled array into a fill.
    let kinds = looping(call, &name).map_or(&[][..], |kind| match kind {
        "memset" => &["memset"],
        "memcpy" => &["memcpy", "memset"],
        _ => &MEMORY,
    });
    let sized = kinds.iter().flat_map(|kind| WIDTHS.map(|width| format!("{PREFIX}{kind} {width}")));
    sized.chain(is_cast(&name).then(|| format!("{PREFIX}{name}"))).collect()
}

pub fn run(program: &mut Program) -> Result {
    let mut calls = Vec::new();
    for call in program.module.instructions() {
        let Some(name) = intrinsic(call) else { continue };
        let mut args = call.args();
        let helper = match looping(call, &name) {
            Some(kind) => {
                args.pop();
                let pointers = if kind == "memset" { 0..1 } else { 0..2 };
                let width = pointers.map(|index| alignment(program, call, index)).min();
                format!("{PREFIX}{kind} {}", width.unwrap_or(1))
            }
            None if is_cast(&name) => format!("{PREFIX}{name}"),
            None => continue,
        };
        let Some(helper) = program.helper(&helper) else { continue };
        let builder = Builder::before(call);
        let fit = |(arg, param): (&Value, Value)| {
            let how = if arg.ty().is_pointer() { Opcode::AddrSpaceCast } else { Opcode::ZExt };
            builder.cast(how, *arg, param.ty())
        };
        let args: Vec<_> = args.iter().zip(helper.params()).map(fit).collect();
        let new = builder.call(helper, &args);
        call.replace_with(new);
        calls.push(new);
    }
    program.inline(&calls)?;
    program.helpers.clear();
    program.prune()
}

/// The width of the accesses that a pointer argument allows. A local is
/// first given the alignment that its offset can use.
fn alignment(program: &Program, call: Value, index: usize) -> u64 {
    let widest = program.target.widest_access;
    let (base, offset) = call.operand(index).base_and_offset(program.module.layout());
    let mut known = call.number_attribute(Slot::Param(index), "align").unwrap_or(1);
    if base.opcode() == Opcode::Alloca {
        base.aligned(base.alignment().max(widest));
    }
    if base.opcode() == Opcode::Alloca || base.kind() == Kind::Variable {
        known = known.max(1 << (offset | i64::from(base.alignment().max(1))).trailing_zeros());
    }
    known.min(widest.into())
}
