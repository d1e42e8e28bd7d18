//! An entry's pointers are generic, and its aggregates are copies on the stack, which would be
//! scratch memory. This gives it AMD's convention: global pointers, and aggregates read in place.

use warplift_abi::image::Kernel;

use super::TARGET;
use crate::llvm::{Builder, Module, Opcode, Slot, Type, Value};

const AMDGPU_KERNEL: u32 = 91;

pub fn convert(module: &Module, kernels: &[Kernel]) {
    for old in kernels.iter().flat_map(Kernel::entries).filter_map(|name| module.global(name)) {
        let by_value = |index| old.type_attribute(Slot::Param(index), "byval");
        let param_type = |(index, param): (usize, Value)| match by_value(index) {
            Some(_) => Type::pointer_in(TARGET.spaces.constant),
            None if param.ty().is_pointer() => Type::pointer_in(TARGET.spaces.global),
            None => param.ty(),
        };
        let types: Vec<_> = old.params().into_iter().enumerate().map(param_type).collect();
        let new = module.add_function("", Type::void().function(&types));
        new.set_convention(AMDGPU_KERNEL);
        new.copy_attributes(old, Slot::Function);
        // A launch is in whole blocks.
        new.add_tag("uniform-work-group-size", "true");
        new.take_body(old);
        let builder = Builder::at_start(new.first_block());
        for (index, (before, after)) in old.params().into_iter().zip(new.params()).enumerate() {
            let slot = Slot::Param(index);
            new.copy_attributes(old, slot);
            if let Some(ty) = by_value(index) {
                new.remove_attributes(slot, &["byval"]);
                new.add_type_attribute(slot, "byref", ty);
            }
            before.replace_uses(builder.cast(Opcode::AddrSpaceCast, after, before.ty()));
        }
        old.supplant_with(new, new);
    }
}
