//! Which memory a pointer is into, as far as its own function shows.

use super::pointers::{is_view_mark, sources};
use crate::llvm::{Kind, Opcode, Value};
use crate::program::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The thread's own stack, or its copy of a parameter.
    Local,
    /// This one of the target's address spaces.
    Space(u32),
    /// Several, none of which is local.
    Mixed,
    Unknown,
}

/// `in_entry` says whether its function is a kernel, whose pointers all come from the host.
pub fn origin(program: &Program, pointer: Value, in_entry: bool) -> Origin {
    let global = Origin::Space(program.target.spaces.global);
    let by_value = |param: Value| param.is_param_with("byval");
    let mut found = None;
    for pointer in sources(pointer) {
        let holder = || pointer.operand(0).base_and_offset(program.module.layout()).0;
        let this = match (pointer.kind(), pointer.opcode()) {
            _ if pointer.address_space() != 0 => Origin::Space(pointer.address_space()),
            // No access goes through null.
            (Kind::Undefined | Kind::Data, _) => continue,
            _ if is_view_mark(pointer) => global,
            (_, Opcode::Alloca) => Origin::Local,
            (Kind::Parameter, _) if by_value(pointer) => Origin::Local,
            (Kind::Variable, _) => global,
            (Kind::Parameter, _) if in_entry => global,
            (_, Opcode::Load) if in_entry && by_value(holder()) => global,
            _ => return Origin::Unknown,
        };
        found = Some(match found.unwrap_or(this) {
            same if same == this => this,
            other if [other, this].contains(&Origin::Local) => return Origin::Unknown,
            _ => Origin::Mixed,
        });
    }
    found.unwrap_or(Origin::Unknown)
}
