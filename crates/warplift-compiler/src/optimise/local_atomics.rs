//! An atomic access to a thread's own stack faults on a GPU. No other thread can see that memory, so
//! this uses plain accesses there, and tests the address where it can't tell.

use crate::analysis::origin::{Origin, origin};
use crate::diagnostic::Result;
use crate::llvm::{Builder, Opcode, Type, Value};
use crate::program::Program;

pub fn run(program: &Program) -> Result {
    let entries = program.entries();
    let mut calls = Vec::new();
    for function in program.module.definitions().collect::<Vec<_>>() {
        let is_entry = entries.contains(&function);
        let has_stack =
            !is_entry || function.instructions().any(|slot| slot.opcode() == Opcode::Alloca);
        for access in function.instructions() {
            let Some(address) = access.atomic_address() else { continue };
            let stand_in = match origin(program, address, is_entry) {
                Origin::Local => plain(program, access)?,
                Origin::Unknown if has_stack => either(program, access)?,
                _ => continue,
            };
            let operands: Vec<_> = access.operands().collect();
            let call = Builder::before(access).call(stand_in, &operands);
            access.replace_with(call);
            calls.push(call);
        }
    }
    if program.inline(&calls)? { program.prune() } else { Ok(()) }
}

/// A function with no body yet, which takes an access's operands and gives its result.
fn declare(program: &Program, access: Value) -> Value {
    let types: Vec<_> = access.operands().map(Value::ty).collect();
    program.module.add_function("warplift.atomic", access.ty().function(&types))
}

/// A function that does the same with ordinary loads and stores.
fn plain(program: &Program, access: Value) -> Result<Value> {
    let function = declare(program, access);
    let builder = Builder::at_end(function.add_block());
    builder.finish(builder.copy(access, &function.params()));
    program.run_on(function, "lower-atomic")?;
    Ok(function)
}

/// A function that chooses between the two by the address.
fn either(program: &Program, access: Value) -> Result<Value> {
    let function = declare(program, access);
    let plain = plain(program, access)?;
    let [start, local, other] = [(); 3].map(|()| function.add_block());
    let params = function.params();

    let builder = Builder::at_end(other);
    let atomic = builder.copy(access, &params);
    builder.finish(atomic);

    let builder = Builder::at_end(local);
    let call = builder.call(plain, &params);
    call.mark(&["alwaysinline"]);
    builder.finish(call);

    let builder = Builder::at_end(start);
    let address = atomic.atomic_address();
    let is_local = builder.call_named(program.target.is_local, Type::int(1), address.as_slice());
    builder.branch(is_local, local, other);
    Ok(function)
}
