//! AMD's stack has an address space of its own, whose pointers are 32 bits wide. This moves every
//! local there, and has a function copy for itself what it is passed by value.

use super::PRIVATE;
use crate::analysis::stack::bounded;
use crate::llvm::{Builder, Module, Opcode, Slot, Type, Value};

pub fn place(module: &Module) {
    // A kernel that calls a function without this is given a stack of unknown size.
    let bounded = bounded(module).into_iter().filter(|function| !function.is_declaration());
    bounded.for_each(|function| function.mark(&["norecurse"]));
    for instruction in module.instructions().collect::<Vec<_>>() {
        if instruction.callee().is_some() {
            let slots = (0..instruction.args().len()).map(Slot::Param);
            // The callee now reads the caller's own local.
            if slots.clone().any(|slot| instruction.has_attribute(slot, "byval")) {
                instruction.clear_tail();
            }
            slots.for_each(|slot| instruction.remove_attributes(slot, &["byval", "sret"]));
        }
    }
    let locals = module.instructions().filter(|local| local.opcode() == Opcode::Alloca);
    locals.collect::<Vec<_>>().into_iter().for_each(relocate);
    module.definitions().for_each(|function| copy_params(module, function));
}

/// A new local, and its generic address.
fn local(builder: &Builder, ty: Type, align: u32) -> (Value, Value) {
    let slot = builder.alloca(ty).aligned(align);
    (slot, builder.cast(Opcode::AddrSpaceCast, slot, Type::pointer()))
}

fn relocate(old: Value) {
    let (slot, generic) = local(&Builder::before(old), old.allocated_type(), old.alignment());
    // These must name the slot itself.
    for marker in old.users() {
        let name = marker.callee_name().filter(|name| name.starts_with("llvm.lifetime."));
        let Some(name) = name.as_deref().and_then(|name| name.strip_suffix('0')) else { continue };
        Builder::before(marker).call_named(&format!("{name}{PRIVATE}"), Type::void(), &[slot]);
        marker.erase();
    }
    old.replace_with(generic);
}

fn copy_params(module: &Module, function: Value) {
    for (index, param) in function.params().into_iter().enumerate() {
        let slot = Slot::Param(index);
        let by_value = function.type_attribute(slot, "byval");
        function.remove_attributes(slot, &["byval", "sret"]);
        let Some(ty) = by_value else { continue };
        let builder = Builder::at_start(function.first_block());
        let align = function.number_attribute(slot, "align").unwrap_or(16);
        let (_, copy) = local(&builder, ty, align as u32);
        param.replace_uses(copy);
        let size = Type::int(64).constant(module.layout().size(ty) as i64);
        let args = [copy, param, size, Type::int(1).zero()];
        builder.call_named("llvm.memcpy.p0.p0.i64", Type::void(), &args);
        // What LLVM found of the parameter was true of the copy.
        function.remove_attributes(slot, &["readnone", "writeonly", "initializes", "noalias"]);
        function.remove_attributes(Slot::Function, &["memory"]);
    }
}
