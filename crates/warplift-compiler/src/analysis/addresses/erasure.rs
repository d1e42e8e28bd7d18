//! Finds the methods that a pointer is paired with, as a trait object or an argument of `format_args!`.
//!
//! Only those methods know its type again. Following it through `core::fmt` instead would lead to
//! every other value's formatter too.

use crate::llvm::{Kind, Layout, Opcode, Slot, Value};
use crate::source::standard_file;
use crate::symbol;

/// The parameters that get a pointer back.
pub struct Erasure {
    pub receivers: Vec<Value>,
    /// Whether others may too, by a downcast.
    pub is_recoverable: bool,
}

/// For a pointer that is stored, by what is stored just after it.
pub fn of_store(store: Value, layout: Layout) -> Option<Erasure> {
    let (base, offset) = store.operand(1).base_and_offset(layout);
    let is_partner = |other: &Value| {
        other.opcode() == Opcode::Store
            && other.operand(1).base_and_offset(layout) == (base, offset + 8)
    };
    let partners: Vec<_> = store.block().instructions().filter(is_partner).collect();
    let [partner] = partners[..] else { return None };
    let table = partner.operand(0);
    if table.kind() != Kind::Function {
        return of_vtable(table);
    }
    let is_in_fmt = |store: Value| {
        let file = store.frames().next().map(|frame| frame.scope.file()).unwrap_or_default();
        standard_file(&file).is_some_and(|file| file.starts_with("core/src/fmt/"))
    };
    let is_formatter = symbol::path(&table.name()).ends_with("::fmt") || is_in_fmt(partner);
    is_formatter.then(|| Erasure {
        receivers: receiver(table).into_iter().collect(),
        is_recoverable: false,
    })
}

/// For a pointer that comes just before this value.
pub fn of_vtable(table: Value) -> Option<Erasure> {
    let initialiser =
        (table.kind() == Kind::Variable && table.is_read_only()).then(|| table.initialiser())??;
    // A vtable opens with a destructor, which a `Copy` type lacks, a size and an alignment.
    let header = initialiser.leading_bytes()?;
    let (&[destructor, size, align], []) = header.as_chunks() else { return None };
    let [destructor, size, align] = [destructor, size, align].map(u64::from_le_bytes);
    (destructor == 0 && align.is_power_of_two() && size % align == 0).then_some(())?;
    let mut methods = Vec::new();
    initialiser.for_each_global(&mut |global| methods.push(global));
    methods.retain(|method| method.kind() == Kind::Function);
    let is_recoverable =
        methods.iter().any(|method| symbol::path(&method.name()).ends_with("::type_id"));
    let receivers = methods.iter().copied().filter_map(receiver).collect();
    (!methods.is_empty()).then_some(Erasure { receivers, is_recoverable })
}

fn receiver(method: Value) -> Option<Value> {
    let has_result = method.has_attribute(Slot::Param(0), "sret");
    method.params().get(usize::from(has_result)).copied()
}
