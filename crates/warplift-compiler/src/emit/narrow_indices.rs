//! LLVM 22's straight-line strength reduction, which the back end always runs, subtracts one
//! sign-extended index from another before extending them. In a narrow type that wraps, and the
//! address is wrong. This spells such extensions as shifts, which it does not look through, and
//! which instruction selection folds again. It is llvm/llvm-project#204123, and can go once the run
//! test passes without it.

use crate::llvm::{Builder, Module, Opcode, Value};
use crate::traverse::closure;

pub fn run(module: &Module) {
    use Opcode::{Add, Mul, Or, SExt, Shl, Sub, Trunc};
    let addresses = module.instructions().filter(|step| step.opcode() == Opcode::GetElementPtr);
    // The back end first takes constants out of an index, which bares what they were added to.
    let terms = |index: Value| match index.opcode() {
        Add | Sub | Or | Mul | Shl | Trunc => index.operands().collect(),
        _ => Vec::new(),
    };
    let mut indices = closure(addresses.flat_map(|address| address.operands().skip(1)), terms);
    indices.retain(|index| index.opcode() == SExt);
    for index in indices {
        let builder = Builder::before(index);
        let value = index.operand(0);
        let ty = index.ty();
        let (Some(to), Some(from)) = (index.bits(), value.bits()) else { continue };
        let shift = ty.constant((to - from).into());
        let raised = builder.binary(Opcode::Shl, builder.cast(Opcode::ZExt, value, ty), shift);
        index.replace_with(builder.binary(Opcode::AShr, raised, shift));
    }
}
