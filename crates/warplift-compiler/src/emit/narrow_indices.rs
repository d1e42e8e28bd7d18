//! LLVM 22's straight-line strength reduction, which the back end always runs, subtracts one
//! sign-extended index from another before extending them. In a narrow type that wraps, and the
//! address is wrong. This spells such extensions as shifts, which it does not look through, and
//! which instruction selection folds again. It is llvm/llvm-project#204123, and can go once the run
//! test passes without it.

use std::collections::HashSet;

use crate::llvm::{Builder, Module, Opcode};

pub fn run(module: &Module) {
    let addresses = module.instructions().filter(|step| step.opcode() == Opcode::GetElementPtr);
    let mut pending: Vec<_> = addresses.flat_map(|address| address.operands().skip(1)).collect();
    let mut seen = HashSet::new();
    let mut narrow = Vec::new();
    while let Some(index) = pending.pop() {
        if !seen.insert(index) {
            continue;
        }
        // The back end first takes constants out of an index, which bares what they were added to.
        use Opcode::{Add, Mul, Or, SExt, Shl, Sub, Trunc};
        match index.opcode() {
            SExt => narrow.push(index),
            Add | Sub | Or | Mul | Shl | Trunc => pending.extend(index.operands()),
            _ => {}
        }
    }
    for index in narrow {
        let builder = Builder::before(index);
        let value = index.operand(0);
        let ty = index.ty();
        let (Some(to), Some(from)) = (index.bits(), value.bits()) else { continue };
        let shift = ty.constant((to - from).into());
        let raised = builder.binary(Opcode::Shl, builder.cast(Opcode::ZExt, value, ty), shift);
        index.replace_with(builder.binary(Opcode::AShr, raised, shift));
    }
}
