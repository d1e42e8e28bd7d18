//! The back end copies memory eight bytes at a time at best. This turns a small copy of a type that
//! is aligned to the widest access into such accesses.

use crate::llvm::{Builder, Opcode, Slot, Type, Value};
use crate::program::Program;

/// All the loads come before the first store, so a larger copy would take too many registers.
const LARGEST: i64 = 256;

pub fn run(program: &Program) {
    let width = program.target.widest_access;
    let chunk = Type::int(32).vector(width / 4);
    let layout = program.module.layout();
    let copies =
        |it: &Value| ["llvm.memcpy", "llvm.memmove"].iter().any(|name| it.name().starts_with(name));
    for call in program.module.functions().filter(copies).flat_map(Value::calls) {
        let [to, from, size, volatile] = call.args()[..] else { continue };
        let Some(size) =
            size.as_int().filter(|&size| size <= LARGEST && size % i64::from(width) == 0)
        else {
            continue;
        };
        let aligned =
            |index| call.number_attribute(Slot::Param(index), "align") >= Some(width.into());
        // SROA splits a copy of a local by its fields, which the back end then joins again.
        let local = |pointer: Value| pointer.base_and_offset(layout).0.opcode() == Opcode::Alloca;
        if volatile.as_int() != Some(0) || !aligned(0) || !aligned(1) || local(to) || local(from) {
            continue;
        }
        let builder = Builder::before(call);
        let offsets = || (0..size).step_by(width as usize);
        let load = |offset| builder.load(chunk, builder.offset(from, offset)).aligned(width);
        let values: Vec<_> = offsets().map(load).collect();
        for (offset, value) in offsets().zip(values) {
            builder.store(value, builder.offset(to, offset)).aligned(width);
        }
        call.erase();
    }
}
