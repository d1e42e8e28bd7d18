//! The `half` crate does `f16` arithmetic in `f32`, which takes three conversions. An `f32` has over
//! twice the bits, so rounding twice changes nothing, and this uses the one instruction instead.

use crate::diagnostic::Result;
use crate::llvm::{Builder, Value};
use crate::program::Program;

pub fn run(program: &Program) -> Result {
    // These are the names of the device library's conversions.
    let argument = |call: Value, name: &str| {
        program.operation(call).filter(|operation| operation.name == name).map(|_| call.operand(0))
    };
    let mut changed = Vec::new();
    for call in program.module.instructions().collect::<Vec<_>>() {
        if let Some(wide) = argument(call, "narrow_half")
            && let Some((text, constraints)) = (program.target.assembly.half)(wide.opcode())
            && let [Some(a), Some(b)] =
                [0, 1].map(|index| argument(wide.operand(index), "widen_half"))
        {
            let narrow = Builder::before(call).compute(call.ty(), text, constraints, &[a, b]);
            changed.push(call.function());
            call.replace_with(narrow);
        }
    }
    changed.dedup();
    for function in changed {
        program.run_on(function, "dce")?;
    }
    Ok(())
}
