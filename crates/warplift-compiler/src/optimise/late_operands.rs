//! An asynchronous multiply writes its accumulators until a later wait. As values, LLVM would move
//! arithmetic on them above that wait, so they stay in memory while it optimises, and this puts them
//! in registers afterwards. It also reports operands that should be constants by now, on which the
//! back end would fail.

use warplift_abi::op::Scalar;

use crate::Diagnostic;
use crate::diagnostic::{Errors, Result};
use crate::llvm::{Builder, Type, Value};
use crate::lower::operations::{size_of, type_of};
use crate::program::{Operation, Program};

pub fn run(program: &Program) -> Result {
    let mut errors = Vec::new();
    let mut changed = Vec::new();
    for call in program.module.instructions().collect::<Vec<_>>() {
        let Some(operation) = program.operation(call) else { continue };
        let args = call.args();
        if operation.known.iter().any(|&index| args[index].as_int().is_none()) {
            let error = Diagnostic::error(format!("`{}` needs a constant", operation.name));
            let place = program.sources.blame(call);
            errors.push(error.at(place, "an argument is not known when compiling"));
        } else if let Some((scalar, count)) = operation.in_place {
            changed.push(call.function());
            let updated = into_registers(program, call, scalar, count);
            Operation { known: Vec::new(), in_place: None, ..operation }.attach(updated);
        }
    }
    changed.dedup();
    for function in changed {
        program.run_on(function, "sroa,adce")?;
    }
    Errors::check(errors)
}

/// Replaces assembly that takes a pointer first with the same that updates what lies there.
fn into_registers(program: &Program, call: Value, scalar: Scalar, count: usize) -> Value {
    let builder = Builder::before(call);
    let ty = type_of(scalar);
    let address =
        |index| builder.offset(call.operand(0), index as i64 * i64::from(size_of(scalar)));
    let mut inputs = call.args().split_off(1);
    let old = call.callee().expect("an operation is a call");
    let mut constraints = vec![format!("={}", (program.target.assembly.constraint)(scalar)); count];
    let old_constraints = old.assembly_constraints();
    constraints.extend(old_constraints.split(',').skip(1).take(inputs.len()).map(String::from));
    // Each output is tied to an input.
    constraints.extend((0..count).map(|output| output.to_string()));
    inputs.extend((0..count).map(|index| builder.load(ty, address(index))));
    let constraints = constraints.join(",") + ",~{memory}";
    let result = Type::tuple(&vec![ty; count]);
    let results = builder.assemble(result, &old.assembly_text(), &constraints, &inputs);
    results.mark(&["nounwind", "convergent"]);
    for index in 0..count {
        builder.store(builder.field(results, index), address(index));
    }
    call.erase();
    results
}
