//! The host passes a struct in other registers than a GPU does, so a call that kept its signature
//! would cross wrongly. This makes each call, and each export, in the device's own convention, and
//! refuses those whose two sides differ.

use std::mem::offset_of;

use warplift_abi::linking::{self as descriptor, CALL_MARKER};

use crate::data::Data;
use crate::diagnostic::{Errors, Result};
use crate::linking::signature::{ValueType, agree};
use crate::linking::{DRIVER_FUNCTIONS, Files};
use crate::llvm::{Builder, Opcode, Slot, Type, Value};
use crate::program::{CROSSES, Export, Program, crosses};
use crate::{Diagnostic, symbol};

pub fn build(program: &mut Program, files: &Files) -> Result {
    let mut errors = Vec::new();
    let mut exports = std::mem::take(&mut program.exports);
    for export in &mut exports {
        errors.extend(define(program, files, export).err());
    }
    program.exports = exports;
    for call in program.module.calls_of(CALL_MARKER) {
        errors.extend(expand(program, files, call).err());
    }
    Errors::check(errors)
}

/// Gives an export's body the parameters that C++ passes.
fn define(
    program: &Program,
    files: &Files,
    export: &mut Export,
) -> std::result::Result<(), Diagnostic> {
    let entry = program.named(&export.function);
    for symbol in &export.symbols {
        for request in files.requests(symbol) {
            let agreed =
                files.prototype(request).and_then(|theirs| agree(&export.types, Some(&theirs)));
            export.types = agreed.map_err(|why| {
                let file = files.file(request);
                let path = export.path();
                let place = program.sources.definition(entry);
                Diagnostic::error(format!("`{path}` does not match `{symbol}` in `{file}`"))
                    .at(place, why)
            })?;
        }
    }
    let function = declare(program, &export.symbols[0], &export.types);
    function.take_body(entry);
    let first = Builder::at_start(function.first_block());
    let array = first.alloca(Type::pointer().array(export.types.len() as u64));
    let slot = |(index, ty): (i64, &ValueType)| {
        let slot = first.alloca(Type::bytes(ty.size)).aligned(ty.align as u32);
        first.store(slot, first.offset(array, 8 * index));
        slot
    };
    let slots: Vec<_> = (0..).zip(&export.types).map(slot).collect();
    for (index, value) in function.params().into_iter().enumerate() {
        store(&first, &export.types[index + 1], value, slots[index + 1]);
    }
    entry.params()[0].replace_uses(array);
    let is_return = |instruction: &Value| instruction.opcode() == Opcode::Return;
    for old in function.instructions().filter(is_return).filter(|_| export.types[0].size != 0) {
        let builder = Builder::before(old);
        builder.finish(load(&builder, &export.types[0], slots[0]));
        old.erase();
    }
    entry.replace_uses(function);
    entry.delete();
    export.function = function.name();
    Ok(())
}

/// Declares a function that crosses. Whatever of Rust's had its name gives way.
pub fn declare(program: &Program, name: &str, types: &[ValueType]) -> Value {
    if let Some(other) = program.module.global(name) {
        other.set_name(&format!("{name}{}host", symbol::SUFFIX));
    }
    let function = program.module.add_function(name, signature(types));
    function.add_tag(CROSSES, "");
    // It may hold a barrier, and it is no library function, whatever its name.
    function.mark(&["convergent", "nounwind", "nobuiltin"]);
    extend(function, types);
    function
}

fn signature(types: &[ValueType]) -> Type {
    types[0].llvm().function(&Vec::from_iter(types[1..].iter().map(ValueType::llvm)))
}

/// Says how a function's or a call's narrow integers are widened.
pub fn extend(function: Value, types: &[ValueType]) {
    let slots = [Slot::Result].into_iter().chain((0..).map(Slot::Param));
    for (slot, ty) in slots.zip(types) {
        ty.extension().into_iter().for_each(|name| function.add_attribute(slot, name));
    }
}

fn load(builder: &Builder, ty: &ValueType, pointer: Value) -> Value {
    builder.load(ty.llvm(), pointer).aligned(ty.align as u32)
}

fn store(builder: &Builder, ty: &ValueType, value: Value, pointer: Value) {
    builder.store(value, pointer).aligned(ty.align as u32);
}

/// Replaces a call of the marker.
fn expand(program: &Program, files: &Files, call: Value) -> std::result::Result<(), Diagnostic> {
    let read = || {
        let data = Data::at(call.operand(0), program.module.layout())?;
        let types = offset_of!(descriptor::Import, types);
        let types = data.list::<descriptor::Type, _>(types, ValueType::read)?;
        Some((data.text(offset_of!(descriptor::Import, name))?, types))
    };
    let unread = || Diagnostic::bug(format!("can't read the import of {call}"));
    let (name, own) = read().ok_or_else(unread)?;
    let place = || program.sources.blame(call);
    let definition = files.definition(&name);
    let is_part = |c: char| c.is_ascii_alphanumeric() || "_$".contains(c);
    let types = match definition {
        Some(index) => files.prototype(index).and_then(|theirs| agree(&own, Some(&theirs))),
        None if name.is_empty() || !name.chars().all(is_part) => {
            Err("a symbol has only ASCII letters, digits, `_` and `$`".into())
        }
        None => agree(&own, None),
    };
    let types = types.map_err(|why| {
        Diagnostic::error(match definition {
            Some(index) => {
                format!("`{name}` does not match its definition in `{}`", files.file(index))
            }
            None => format!("`{name}` can't be called on the device"),
        })
        .at(place(), why)
    })?;

    let is_shared = |global: &Value| crosses(*global) || DRIVER_FUNCTIONS.contains(&&*name);
    let known = program.helper(&name).filter(|_| definition.is_none());
    let known = known.or(program.module.global(&name).filter(is_shared));
    let function = known.unwrap_or_else(|| declare(program, &name, &types));
    if function.content_type() != signature(&types) {
        let message = format!("`{name}` has another signature elsewhere in the program");
        return Err(Diagnostic::error(message).at(place(), "this one differs"));
    }
    let builder = Builder::before(call);
    let slot =
        |index: i64| builder.load(Type::pointer(), builder.offset(call.operand(1), 8 * index));
    let args = (1..).zip(&types[1..]).map(|(index, ty)| load(&builder, ty, slot(index)));
    let result = builder.call(function, &Vec::from_iter(args));
    extend(result, &types);
    if types[0].size != 0 {
        store(&builder, &types[0], result, slot(0));
    }
    call.erase();
    Ok(())
}
