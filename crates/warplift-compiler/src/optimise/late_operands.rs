//! An asynchronous multiply writes its accumulators until a later wait. As values, LLVM would move
//! arithmetic on them above that wait, so they stay in memory while it optimises, and this puts them
//! in registers afterwards. It also reports operands that should be constants by now, on which the
//! back end would fail.

use crate::Diagnostic;
use crate::diagnostic::{Errors, Result};
use crate::llvm::{Builder, Slot, Type, Value};
use crate::program::{InPlace, Program};

pub fn run(program: &Program) -> Result {
    let (mut errors, mut changed) = (Vec::new(), Vec::new());
    for call in program.module.instructions().collect::<Vec<_>>() {
        let Some(operation) = program.operation(call) else { continue };
        let args = call.args();
        if operation.known.iter().any(|&index| args[index].as_int().is_none()) {
            let name = &operation.name;
            errors.push(
                Diagnostic::error(format!("`{name}` needs a constant"))
                    .at(program.sources.blame(call), "an argument is not known when compiling"),
            );
        } else if let Some(place) = &operation.in_place {
            changed.push(call.function());
            into_registers(call, &args, place);
        }
    }
    changed.dedup();
    for function in changed {
        program.run_on(function, "sroa,adce")?;
    }
    Errors::check(errors)
}

/// Replaces assembly that takes a pointer first with the same that updates what lies there.
fn into_registers(call: Value, args: &[Value], place: &InPlace) {
    let builder = Builder::before(call);
    let address = |index: usize| builder.offset(args[0], index as i64 * place.size);
    let mut inputs = args[1..].to_vec();
    inputs.extend((0..place.count).map(|index| builder.load(place.ty, address(index))));
    let types: Vec<_> = inputs.iter().map(|input| input.ty()).collect();
    let signature = Type::tuple(&vec![place.ty; place.count]).function(&types);
    let text = call.callee().map(Value::assembly_text).unwrap_or_default();
    let assembly = signature.assembly(&text, &place.constraints, true);
    let results = builder.call_as(signature, assembly, &inputs);
    for attribute in ["nounwind", "convergent"] {
        results.add_attribute(Slot::Function, attribute);
    }
    for index in 0..place.count {
        builder.store(builder.field(results, index), address(index));
    }
    call.erase();
}
