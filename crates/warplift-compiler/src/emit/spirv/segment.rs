//! The host can't find an OpenCL program's statics, and `llc` can't write every initialiser. This lays
//! all statics and constants out in one segment, which the loader fills.

use std::collections::HashMap;

use warplift_abi::bundle::{Global, Segment};

use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::llvm::{Builder, Kind, Layout, Leaf, Module, Opcode, Type, TypeKind, Value};

/// The offset of each variable in the segment.
pub type Addresses = HashMap<Value, u64>;

pub fn lay_out(module: &Module, shared_space: u32) -> Result<(Segment, Addresses)> {
    let layout = module.layout();
    let mut addresses = Addresses::new();
    let mut segment = Segment { size: 8, align: 8, ..Segment::default() };
    let variables: Vec<_> =
        module.variables().filter(|variable| variable.address_space() != shared_space).collect();
    for &variable in &variables {
        let align = u64::from(variable.alignment().max(1));
        let (offset, size) =
            (segment.size.next_multiple_of(align), layout.size(variable.content_type()));
        addresses.insert(variable, offset);
        segment.globals.push(Global { symbol: variable.name(), offset, size, bytes: Vec::new() });
        (segment.size, segment.align) = (offset + size, segment.align.max(align));
    }
    for (variable, global) in variables.into_iter().zip(&mut segment.globals) {
        let mut writer =
            Writer { layout, addresses: &addresses, global, pointers: &mut segment.pointers };
        variable.initialiser().and_then(|value| writer.write(value, 0)).ok_or_else(|| {
            let name = variable.name();
            Diagnostic::unsupported(format!("`{name}` has a value that SPIR-V can't hold"))
        })?;
        let last = global.bytes.iter().rposition(|&byte| byte != 0);
        global.bytes.truncate(last.map_or(0, |last| last + 1));
    }
    Ok((segment, addresses))
}

struct Writer<'a> {
    layout: Layout,
    addresses: &'a Addresses,
    global: &'a mut Global,
    pointers: &'a mut Vec<u64>,
}

impl Writer<'_> {
    fn write(&mut self, constant: Value, start: u64) -> Option<()> {
        for (offset, leaf) in constant.leaves(self.layout) {
            let at = start + offset;
            match leaf {
                Leaf::Zeros(_) | Leaf::Undefined(_) => {}
                Leaf::Bytes(bytes) => self.put(at, &bytes),
                Leaf::Pointer(target, addend) => {
                    let address = self.addresses.get(&target)?.wrapping_add_signed(addend);
                    self.put(at, &address.to_le_bytes());
                    self.pointers.push(self.global.offset + at);
                }
                Leaf::Other(table) => self.write_table(table, at)?,
            }
        }
        Some(())
    }

    /// Writes what LLVM makes for a `switch`: numbers of any type, or an array of them.
    fn write_table(&mut self, constant: Value, at: u64) -> Option<()> {
        let builder = Builder::folding();
        match constant.ty().kind() {
            _ if constant.kind() == Kind::Expression => return None,
            TypeKind::Array(element, len) => {
                let stride = self.layout.size(element);
                (0..len).try_for_each(|index| {
                    self.write(constant.element(index)?, at + index * stride)
                })?;
            }
            TypeKind::Int(bits) | TypeKind::Float(bits) => {
                let words =
                    builder.words_of(builder.cast(Opcode::BitCast, constant, Type::int(bits)));
                let bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
                self.put(at, &bytes[..bits.div_ceil(8) as usize]);
            }
            _ => return None,
        }
        Some(())
    }

    /// The pieces come in order.
    fn put(&mut self, at: u64, bytes: &[u8]) {
        self.global.bytes.resize(at as usize, 0);
        self.global.bytes.extend(bytes);
    }
}
