//! Without a promise that nothing writes to it, a `&[T]` input is not read through the read-only
//! cache, and is loaded again after every store. This makes the promise, where the kernel keeps it.

use warplift_abi::descriptor::ParamKind;
use warplift_abi::image::Usage;

use crate::analysis::pointers::{Role, Use, Walk};
use crate::llvm::{Opcode, Ordering, Slot, Value};
use crate::program::Program;

pub fn run(program: &mut Program) {
    let mut kernels = std::mem::take(&mut program.kernels);
    for kernel in &mut kernels {
        let entries = program.entries_of(kernel);
        let passed = kernel.params.iter_mut().filter(|param| param.size != 0).enumerate();
        for (position, param) in passed.filter(|(_, param)| param.kind == ParamKind::Input) {
            param.usage = usage(program, entries.iter().map(|entry| entry.params()[position]));
            for entry in entries.iter().filter(|_| param.usage == Usage::Cached) {
                // LLVM has marked an input that nothing reads, and refuses the two marks together.
                entry.remove_attributes(Slot::Param(position), &["readnone"]);
                entry.add_attribute(Slot::Param(position), "noalias");
                entry.add_attribute(Slot::Param(position), "readonly");
            }
        }
    }
    program.kernels = kernels;
}

/// Follows all that is derived from an input, in each entry, through integers and calls too.
fn usage(program: &Program, mut inputs: impl Iterator<Item = Value>) -> Usage {
    let mut usage = Usage::Cached;
    let mut walk =
        Walk::new(inputs.next().expect("a kernel has an entry"), program.module.layout());
    inputs.for_each(|input| walk.follow(input, None));
    while let Some(used) = walk.next() {
        if used.role == Role::Written {
            return Usage::Written;
        }
        match carriers(program, used) {
            Some(carriers) => carriers.into_iter().for_each(|carrier| walk.follow(carrier, None)),
            None => usage = Usage::Plain,
        }
    }
    usage
}

/// The further values that a use puts the pointer in. It gives `None` if the pointer escapes, or if
/// the use expects other threads' writes.
fn carriers(program: &Program, used: Use) -> Option<Vec<Value>> {
    let user = used.user;
    let is_address = |operand: Value| operand.opcode() == Opcode::PtrToInt;
    match (used.role, user.opcode()) {
        (_, Opcode::Load) if user.is_volatile() || user.ordering() != Ordering::NotAtomic => None,
        (Role::Stored | Role::Called, _) => None,
        (Role::Returned, _) => {
            let function = user.function();
            Some(function.calls()).filter(|calls| calls.len() == function.users().len())
        }
        (Role::Argument(_), _) if program.is_panic(user) => Some(Vec::new()),
        (Role::Argument(_), _) => {
            let is_plain = |callee: Value| {
                let name = callee.name();
                callee.is_intrinsic()
                    && !name.starts_with(program.target.intrinsic_prefix)
                    && !name.starts_with("llvm.masked")
            };
            Some(vec![used.parameter().or(is_plain(user.callee()?).then_some(user))?])
        }
        // An offset belongs to the pointer that it is added to, and a distance to neither.
        (Role::Other, Opcode::GetElementPtr) => Some(Vec::new()),
        (Role::Other, Opcode::Sub) if user.operands().all(is_address) => Some(Vec::new()),
        (Role::Other, _) => Some(vec![user]),
        _ => Some(Vec::new()),
    }
}
