//! A GPU operation is a call of a marker that only panics. This puts in its place the intrinsic or
//! the assembly that the call's descriptor names, or for a portable one the target's own function.

mod descriptor;
mod requests;

use warplift_abi::op::{Effects, OP_MARKER, OpKind, Scalar};
use warplift_abi::target::ALL;

pub use descriptor::{size_of, type_of};
pub use requests::*;

use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::llvm::{Builder, Layout, Slot, Value};
use crate::program::Program;
use crate::symbol::SUFFIX;
use crate::target::LATE;
use descriptor::Op;

/// Begins the name of a function with no body, which stands for an operation that the target lacks.
pub const LACKING: &str = "warplift.lacking.";

pub fn expand(program: &Program) -> Result {
    let Some(marker) = program.module.global(OP_MARKER) else { return Ok(()) };
    for call in marker.calls() {
        let [_, operands] = call.args()[..] else { continue };
        let failed = |verb| Diagnostic::bug(format!("can't {verb} the operation of {call}"));
        let op = Op::of(call, program.module.layout()).ok_or_else(|| failed("read"))?;
        let builder = Builder::before(call);
        let inputs = op.load_inputs(program, &builder, operands);
        let result = match op.kind {
            _ if op.targets & program.target.bit == 0 => {
                builder.call(lacking(program, &op), &inputs)
            }
            OpKind::Intrinsic => intrinsic(program, &op, &builder, &inputs),
            OpKind::Assembly | OpKind::InPlace | OpKind::UserAssembly => {
                assembly(program, &op, &builder, &inputs)
            }
            OpKind::Portable => {
                let supplied = program.helper(&supplier(&op));
                builder.call(supplied.unwrap_or_else(|| lacking(program, &op)), &inputs)
            }
            _ => requests::build(program, &op, &builder, &inputs).ok_or_else(|| failed("build"))?,
        };
        op.store_outputs(&builder, result, operands);
        call.erase();
    }
    program.prune()
}

/// The name of the device library's function that supplies this instruction, if it is portable.
pub fn helper(call: Value, layout: Layout) -> Option<String> {
    Op::of(call, layout).filter(|op| op.kind == OpKind::Portable).as_ref().map(supplier)
}

fn supplier(op: &Op) -> String {
    format!("operation {}", op.operation.name)
}

/// A function that validation reports if a call of it is left.
fn lacking(program: &Program, op: &Op) -> Value {
    // LLVM makes the name unique, by what it adds after the mark.
    let name = format!("{LACKING}{}{SUFFIX}", op.operation.name);
    let function = program.module.add_function(&name, op.signature());
    function.mark(&["nounwind", "convergent"]);
    function
}

fn intrinsic(program: &Program, op: &Op, builder: &Builder, inputs: &[Value]) -> Value {
    let function = program.module.declare(&op.text, op.signature());
    let call = builder.call(function, inputs);
    if op.text.starts_with(LATE) {
        let more = if op.effects == Effects::Pure { "speculatable" } else { "convergent" };
        function.mark(&["nounwind", "nocallback", more]);
        if op.effects == Effects::Pure {
            function.mark_pure();
        }
    }
    if let Some(register) = program.target.launch_register(&op.text)
        && !function.has_attribute(Slot::Result, "range")
    {
        call.add_range(Slot::Result, 32, register.least.into()..u64::from(register.most) + 1);
    }
    if op.targets != ALL {
        op.operation.attach(function);
    }
    call
}

fn assembly(program: &Program, op: &Op, builder: &Builder, inputs: &[Value]) -> Value {
    let constraint = program.target.assembly.constraint;
    let outputs = op.outputs.iter().map(|output| format!("={}", constraint(output.ty)));
    let arguments = op.inputs.iter().map(|input| constraint(input.ty));
    let immediates = op.immediates.iter().map(|_| constraint(Scalar::Known));
    let clobber = (op.effects == Effects::Memory).then_some("~{memory}");
    let others = arguments.chain(immediates).chain(clobber).map(str::to_owned);
    let constraints = outputs.chain(others).collect::<Vec<_>>().join(",");

    let is_pure = op.effects == Effects::Pure;
    let assembly = op.signature().assembly(&op.text, &constraints, !is_pure);
    let call = builder.call_as(op.signature(), assembly, inputs);
    call.mark(&["nounwind"]);
    // Without these, a parameter whose address is passed would be copied to local memory.
    for (index, input) in op.inputs.iter().enumerate() {
        if input.ty == Scalar::SourcePointer {
            call.add_attribute(Slot::Param(index), "readonly");
            call.add_attribute(Slot::Param(index), "captures");
        }
    }
    if is_pure {
        call.mark_pure();
    } else {
        call.mark(&["convergent"]);
    }
    let mut operation = op.operation.clone();
    if op.kind == OpKind::UserAssembly {
        operation.needs = (program.target.assembly.needs)(&op.text);
    }
    operation.attach(call);
    call
}
