//! AMD aligns an `i128` to 8 bytes, and the host to 16, so a `(u128, u8)` would change its size with
//! the module's layout. This first restates in bytes whatever would change.

use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::llvm::{Builder, Layout, Machine, Module, Opcode, Type, TypeKind, Value};

/// Gives the module the machine's triple and layout.
pub fn change(module: &Module, machine: &Machine) -> Result {
    let sample = Module::new("");
    machine.adopt(&sample);
    let (old, new) = (module.layout(), sample.layout());
    for instruction in module.instructions() {
        let stored = match instruction.opcode() {
            Opcode::GetElementPtr if differs(instruction.stepped_type(), old, new) => {
                step_by_bytes(instruction, old).ok_or_else(|| changed(instruction))?;
                continue;
            }
            Opcode::Alloca if differs(instruction.allocated_type(), old, new) => {
                let bytes = Type::bytes(old.size(instruction.allocated_type()));
                let slot = Builder::before(instruction).alloca(bytes);
                instruction.replace_with(slot.aligned(instruction.alignment()));
                continue;
            }
            Opcode::Load => instruction.ty(),
            Opcode::Store => instruction.operand(0).ty(),
            _ => continue,
        };
        // rustc and the optimiser access a pair's fields one by one.
        if !matches!(stored.kind(), TypeKind::Int(_)) && differs(stored, old, new) {
            return Err(changed(instruction).into());
        }
    }
    // rustc's own are bytes and pointers.
    if let Some(variable) =
        module.variables().find(|variable| differs(variable.content_type(), old, new))
    {
        return Err(changed(variable).into());
    }
    machine.adopt(module);
    Ok(())
}

fn changed(value: Value) -> Diagnostic {
    Diagnostic::bug(format!("AMD would lay this out unlike the host: {value}"))
}

fn differs(ty: Type, old: Layout, new: Layout) -> bool {
    old.size(ty) != new.size(ty)
        || match ty.kind() {
            TypeKind::Array(element, _) => differs(element, old, new),
            TypeKind::Struct(_) => (0..).zip(ty.fields()).any(|(index, field)| {
                old.part(ty, index) != new.part(ty, index) || differs(field, old, new)
            }),
            _ => false,
        }
}

fn step_by_bytes(address: Value, layout: Layout) -> Option<()> {
    let (constant, scaled) = address.offset_terms(layout)?;
    let builder = Builder::before(address);
    let step = |pointer, (index, scale): (Value, i64)| {
        let (index, scale) = (builder.resize(index, 64, true), Type::int(64).constant(scale));
        builder.advance(pointer, builder.binary(Opcode::Mul, index, scale))
    };
    let stepped = scaled.into_iter().fold(address.operand(0), step);
    address.replace_with(builder.offset(stepped, constant));
    Some(())
}
