//! AMD has no registers for the sizes of a launch. This reads them from where the runtime puts them.

use super::TARGET;
use crate::llvm::{Builder, Module, Opcode, Type};
use crate::lower::operations::dynamic_shared;
use crate::target::LATE;

/// The offsets of the first block count and the first block size among the hidden arguments.
const BLOCKS: i64 = 0;
const THREADS: i64 = 12;
/// That of a block's whole shared memory in the dispatch packet.
const SHARED_BYTES: i64 = 28;

pub fn supply(module: &Module) {
    for function in module.functions().collect::<Vec<_>>() {
        let Some(name) = function.name().strip_prefix(LATE).map(str::to_owned) else { continue };
        let (kind, axis) = name.split_once('.').unwrap_or((&name, ""));
        let axis = "xyz".find(axis).unwrap_or(0) as i64;
        for call in function.calls() {
            let builder = Builder::before(call);
            // The scalar unit loads only whole words.
            let read = |table: &str, offset: i64, mask: u32| {
                let pointer = Type::pointer_in(TARGET.spaces.constant);
                let table = builder.call_named(&format!("llvm.amdgcn.{table}.ptr"), pointer, &[]);
                let ty = call.ty();
                let address = builder.offset(table, offset & !3);
                let word = builder.load(ty, address);
                let shifted = builder.binary(Opcode::LShr, word, ty.constant(offset % 4 * 8));
                builder.binary(Opcode::And, shifted, ty.constant((mask as i32).into()))
            };
            call.replace_with(match kind {
                "blocks" => read("implicitarg", BLOCKS + 4 * axis, u32::MAX),
                "threads" => read("implicitarg", THREADS + 2 * axis, 0xffff),
                // The dynamic array comes last. The hidden argument for its size needs ROCm 6.1.
                _ => {
                    let array = dynamic_shared(module, &TARGET, 1);
                    let start = builder.cast(Opcode::PtrToInt, array, call.ty());
                    builder.binary(Opcode::Sub, read("dispatch", SHARED_BYTES, u32::MAX), start)
                }
            });
        }
        function.delete();
    }
}
