//! The back end copies memory eight bytes at a time at best, never through the read-only cache, and
//! waits for each store before the next load. This turns a small copy into ordinary accesses, each
//! as wide as its alignment allows, with all the loads first.

use crate::llvm::{Builder, Module, Slot, Type, Value};
use crate::target::Target;

/// A copy of more words than this would take too many registers.
const MOST_WORDS: u64 = 64;

pub fn run(module: &Module, target: &Target) {
    let widest = u64::from(target.widest_access);
    let copies = |callee: &Value| {
        ["llvm.memcpy", "llvm.memmove"].iter().any(|name| callee.name().starts_with(name))
    };
    for call in module.functions().filter(copies).flat_map(Value::calls) {
        let [to, from, size, volatile] = call.args()[..] else { continue };
        let (Some(size), Some(0)) = (size.as_int().map(|size| size as u64), volatile.as_int())
        else {
            continue;
        };
        let [to_align, from_align] =
            [0, 1].map(|index| call.number_attribute(Slot::Param(index), "align").unwrap_or(1));
        let word = to_align.min(from_align).min(4);
        if size > word * MOST_WORDS {
            continue;
        }
        let builder = Builder::before(call);
        let mut loaded = Vec::new();
        let mut offset = 0;
        while offset < size {
            // Widths only shrink, so each offset is a multiple of its own.
            let width = (1 << (size - offset).ilog2()).min(to_align.max(from_align)).min(widest);
            let element = Type::int(8 * word.min(width) as u32);
            let ty = if width <= word { element } else { element.vector((width / word) as u32) };
            let load = builder.load(ty, builder.offset(from, offset as i64));
            loaded.push((offset, width, load.aligned(from_align.min(width) as u32)));
            offset += width;
        }
        for (offset, width, value) in loaded {
            let store = builder.store(value, builder.offset(to, offset as i64));
            store.aligned(to_align.min(width) as u32);
        }
        call.erase();
    }
}
