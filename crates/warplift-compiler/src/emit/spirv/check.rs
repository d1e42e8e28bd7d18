//! `llc` compiles much that it gets wrong. This is the last pass, and lets through only the types and
//! instructions that the others mean to leave.

use super::code::is_barrier;
use super::extensions::is_narrowed_and_widened;
use crate::llvm::{Kind, Module, Opcode, Type, TypeKind, Value};
use crate::traverse::acyclic;

/// Says what is left that should not be.
pub fn run(module: &Module, entry: Value) -> Result<(), String> {
    module.verify()?;
    if let Some(variable) = module.variables().next() {
        return Err(format!("the variable `{}`", variable.name()));
    }
    if let Some(instruction) =
        module.instructions().find(|&instruction| !is_legal(instruction, entry))
    {
        return Err(format!("`{}`", instruction.to_string().trim()));
    }
    let ending = acyclic(module.definitions(), |function: Value| {
        function.instructions().filter_map(Value::callee)
    });
    if !module.definitions().all(|function| ending.contains(&function)) {
        return Err("a recursion".into());
    }
    Ok(())
}

fn is_number(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Int(1 | 8 | 16 | 32 | 64) | TypeKind::Float(32 | 64))
}

fn is_legal(instruction: Value, entry: Value) -> bool {
    use Opcode::*;
    let ty = instruction.ty();
    let is_truth = |value: Value| value.bits() == Some(1);
    let is_plain = |operand: Value| {
        (is_number(operand.ty()) || operand.ty().is_pointer())
            && !matches!(operand.kind(), Kind::Function | Kind::Variable | Kind::Aggregate)
    };
    let numbers = || instruction.operands().all(|operand| is_number(operand.ty())) && is_number(ty);
    match instruction.opcode() {
        Branch | Unreachable => true,
        Return => instruction.operands().all(|operand| is_number(operand.ty())),
        Alloca => instruction.block() == instruction.function().first_block(),
        And | Or | Xor | Select | Phi | ICmp | FCmp => numbers(),
        ZExt => numbers() && !is_narrowed_and_widened(instruction),
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | Trunc | SExt | FAdd
        | FSub | FMul | FDiv | FPToUI | FPToSI | UIToFP | SIToFP | FPTrunc | FPExt | BitCast => {
            numbers() && !is_truth(instruction) && !is_truth(instruction.operand(0))
        }
        Load | Store => {
            let value = if ty == Type::void() { instruction.operand(0) } else { instruction };
            let size = value.bits().unwrap_or(if value.ty() == Type::f32() { 32 } else { 64 }) / 8;
            is_number(value.ty())
                && size != 0
                && size <= instruction.alignment()
                && instruction.atomic_address().is_none()
        }
        GetElementPtr | IntToPtr | PtrToInt | AddrSpaceCast => instruction.operands().all(is_plain),
        Call => {
            let name = instruction.callee_name().unwrap_or_default();
            let is_known = instruction.defined_callee().is_some()
                || ["_Z", "llvm.ctpop."].iter().any(|prefix| name.starts_with(prefix));
            is_known
                && instruction.args().into_iter().all(is_plain)
                && (!is_barrier(instruction) || instruction.function() == entry)
        }
        _ => false,
    }
}
