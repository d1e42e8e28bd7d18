//! Traces a value back to a load of the kernel's parameter, through calls and copies on the stack.

use std::collections::HashSet;

use crate::llvm::{Kind, Layout, Opcode, Value};

/// The most calls and copies that are looked through.
const MOST_STEPS: u32 = 8;

/// The most pointers into one stack slot that are followed.
const MOST_POINTERS: usize = 256;

/// Where a value comes from, whichever way the kernel gets to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The parameter's bytes at this offset.
    Parameter(i64),
    /// It is always this other value.
    Value(Value),
}

pub struct Origins {
    pub parameter: Value,
    pub layout: Layout,
    /// The functions whose calls count, or else all.
    pub reach: Option<HashSet<Value>>,
}

impl Origins {
    /// That of a load, or of a function's parameter.
    pub fn of(&self, value: Value) -> Option<Origin> {
        match value.kind() {
            Kind::Parameter => self.in_every_call(value, |argument| Some(Origin::Value(argument))),
            _ => self.loaded(value.operand(0), 0, self.layout.size(value.ty()) as i64, MOST_STEPS),
        }
    }

    fn loaded(&self, pointer: Value, past: i64, size: i64, steps: u32) -> Option<Origin> {
        let (base, offset) = pointer.base_and_offset(self.layout);
        let offset = offset.checked_add(past)?;
        let steps = steps.checked_sub(1)?;
        if base == self.parameter {
            return Some(Origin::Parameter(offset));
        } else if base.kind() == Kind::Parameter {
            return self.in_every_call(base, |argument| self.loaded(argument, offset, size, steps));
        } else if base.opcode() != Opcode::Alloca {
            return None;
        }
        let mut writes = self.writes(base)?;
        writes.retain(|&(_, start, end)| start < offset + size && offset < end);
        let [(write, start, end)] = writes[..] else { return None };
        match write.opcode() {
            Opcode::Store => {
                ((start, end) == (offset, offset + size)).then(|| Origin::Value(write.operand(0)))
            }
            _ if start <= offset && offset + size <= end => {
                self.loaded(write.operand(1), offset - start, size, steps)
            }
            _ => None,
        }
    }

    /// What all the calls of a function agree on, for one of its parameters.
    fn in_every_call(
        &self,
        parameter: Value,
        origin: impl Fn(Value) -> Option<Origin>,
    ) -> Option<Origin> {
        let function = parameter.owner();
        let position = parameter.position();
        let mut users = function.users();
        let counts = |user: &Value| {
            user.kind() != Kind::Instruction
                || self.reach.as_ref().is_none_or(|reach| reach.contains(&user.function()))
        };
        users.retain(counts);
        let is_call = |user: Value| {
            user.defined_callee() == Some(function) && !user.args().contains(&function)
        };
        let mut origins =
            users.into_iter().map(|user| is_call(user).then(|| origin(user.operand(position)))?);
        let first = origins.next()??;
        origins.all(|other| other == Some(first)).then_some(first)
    }

    /// Each store and copy to a stack slot, with its bytes, unless anything else may write there.
    fn writes(&self, slot: Value) -> Option<Vec<(Value, i64, i64)>> {
        let (mut pointers, mut writes) = (vec![(slot, 0_i64)], Vec::new());
        for next in 0..MOST_POINTERS {
            let Some(&(pointer, at)) = pointers.get(next) else { return Some(writes) };
            for user in pointer.users() {
                let name = user.callee_name().unwrap_or_default();
                let (mut derived, mut written) = (Vec::new(), None);
                match user.opcode() {
                    Opcode::Load | Opcode::ICmp => {}
                    Opcode::AddrSpaceCast => derived.push((user, at)),
                    Opcode::GetElementPtr => {
                        derived.push((user, at.checked_add(user.constant_offset(self.layout)?)?));
                    }
                    Opcode::Store if user.operand(0) != pointer => {
                        written = Some(self.layout.size(user.operand(0).ty()) as i64);
                    }
                    Opcode::Call if name.starts_with("llvm.lifetime.") => {}
                    Opcode::Call if name.starts_with("llvm.memcpy") => {
                        if user.operand(0) == pointer {
                            written = Some(user.operand(2).as_int()?);
                        }
                    }
                    Opcode::Call => {
                        let passed = user.args().into_iter().zip(user.defined_callee()?.params());
                        let ours = passed.filter(|&(argument, _)| argument == pointer);
                        derived.extend(ours.map(|(_, parameter)| (parameter, at)));
                    }
                    _ => return None,
                }
                writes.extend(written.map(|size| (user, at, at.saturating_add(size))));
                derived.retain(|pointer| !pointers.contains(pointer));
                pointers.extend(derived);
            }
        }
        None
    }
}
