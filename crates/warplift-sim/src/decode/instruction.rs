//! Taking an instruction's modifiers, and emitting its ops.
//!
//! Each instruction's decoder takes the modifiers that it implements. Any that is left over makes
//! the instruction unsupported, so none is silently ignored.

use super::Decoder;
use crate::error::{Result, bad_form, error};
use crate::exec::{Action, Class, Guard, Kind, Op, Reg, action, observe};
use crate::syntax::{Instruction, Operand, Ty};
use crate::{Error, ErrorKind, isa};

/// More modifiers than any instruction has.
const MAX_MODIFIERS: usize = 32;

impl<'a> Decoder<'a> {
    pub(super) fn instruction(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        let &Instruction { line, name, .. } = instruction;
        (self.name, self.line, self.operands) = (name, line, self.expand_vectors(instruction));
        self.modifiers.clear();
        self.modifiers.extend(instruction.modifiers.iter().take(MAX_MODIFIERS));
        self.guard = None;
        let guard = instruction.guard.as_ref().map(|guard| self.predicate(guard));
        self.guard = guard.transpose().map_err(|error| error.on_line(line))?;

        let (first, local_top) = (self.code.ops.len(), self.local_top);
        isa::check_availability(self).map_err(|error| error.on_line(line))?;
        let outcome = isa::decode(self);
        self.extend_results();
        self.local_top = local_top;
        let detail = match (outcome, self.modifiers.first()) {
            (Ok(()), None) => {
                self.keep_guard(first);
                if self.keeps_info {
                    observe::annotate(instruction, &mut self.code.ops[first..], &mut self.infos);
                }
                return Ok(());
            }
            (Err(error), None) if error.kind() != ErrorKind::Unsupported => {
                return Err(error.on_line(line));
            }
            (Err(error), _) if error.kind() == ErrorKind::Unsupported => error.message().to_owned(),
            (_, modifier) => format!("`.{:.80}` is not known there", modifier.unwrap_or(&"")),
        };
        self.code.ops.truncate(first);
        let text = [&[name], &instruction.modifiers[..]].concat().join(".");
        self.fail(error!(Unsupported, "the simulator does not support `{text:.200}`: {detail}"));
        Ok(())
    }

    /// Emits an op that ends the launch of any thread that comes to it.
    pub fn fail(&mut self, error: Error) {
        self.code.unsupported.push(error.clone().on_line(self.line));
        self.emit(Kind::End, action(move |_, _, _| Err(error.clone())), &[], &[]);
    }

    /// Makes the ops from `first` on all see the guard as it was, even if one of them writes it.
    fn keep_guard(&mut self, first: usize) {
        let (Some(guard), end) = (self.guard, self.code.ops.len()) else { return };
        let earlier = &self.code.ops[first..end.saturating_sub(1).max(first)];
        if earlier.iter().any(|op| op.writes().contains(&guard.reg)) {
            let reg = self.temporary(Class::Pred);
            self.code.ops[first..]
                .iter_mut()
                .for_each(|op| op.guard = Some(Guard { reg, ..guard }));
            self.guard = None;
            isa::copy(self, reg, guard.reg);
            self.code.ops[first..].rotate_right(1);
        }
    }

    /// Takes the modifier `name`, if it is there.
    pub fn flag(&mut self, name: &str) -> bool {
        let found = self.modifiers.iter().position(|&modifier| modifier == name);
        found.map(|index| self.modifiers.remove(index)).is_some()
    }

    /// Whether one of `names` is among the modifiers.
    pub fn has(&self, names: &[&str]) -> bool {
        self.modifiers.iter().any(|modifier| names.contains(modifier))
    }

    /// Takes one of `names`, if one is there.
    pub fn one_of(&mut self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.flag(name))
    }

    /// Takes one of `names`, which the instruction needs.
    pub fn mode(&mut self, names: &[&'static str]) -> Result<&'static str> {
        self.one_of(names)
            .ok_or_else(|| error!(Unsupported, "it needs one of .{}", names.join(" .")))
    }

    /// Takes one modifier of a table, and gives its value.
    pub fn choice<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|(name, _)| self.flag(name)).map(|&(_, value)| value)
    }

    /// Like [`choice`](Self::choice), but takes the one that is written first.
    pub fn first_choice<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let row = |modifier: &&str| table.iter().find(|(name, _)| name == modifier);
        let &(name, value) = self.modifiers.iter().find_map(row)?;
        self.flag(name).then_some(value)
    }

    /// Takes the first modifier that `parse` understands, and gives its value.
    pub fn take_with<T>(&mut self, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (index, value) = (self.modifiers.iter().enumerate())
            .find_map(|(n, modifier)| Some((n, parse(modifier)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    /// The first type among the modifiers.
    pub fn peek_type(&self) -> Option<Ty> {
        self.modifiers.iter().find_map(|modifier| Ty::parse(modifier))
    }

    /// Takes the first type, which must be one of `allowed`.
    pub fn ty(&mut self, allowed: &[Ty]) -> Result<Ty> {
        let ty = self.peek_type().filter(|ty| allowed.contains(ty) && self.flag(ty.name()));
        ty.ok_or_else(|| error!(Unsupported, "its type is not one that is known for it"))
    }

    /// Fails with [`bad_form`] if `is_bad`.
    pub fn refuse_if(&self, is_bad: bool) -> Result<()> {
        if is_bad { Err(bad_form()) } else { Ok(()) }
    }

    /// The operands, of which there must be `N`.
    pub fn exactly<const N: usize>(&self) -> Result<&'a [Operand<'a>; N]> {
        self.operands.try_into().map_err(|_| bad_form())
    }

    /// A register that lives only within this instruction.
    pub fn temporary(&mut self, class: Class) -> Reg {
        self.new_register(class, true)
    }

    /// Emits an op under the instruction's guard. Its arguments are `writes` and then `reads`.
    pub fn emit(&mut self, kind: Kind, action: Box<dyn Action>, writes: &[Reg], reads: &[Reg]) {
        let args = [writes, reads].concat().into();
        let blank = Op::branch(self.guard, 0, self.line);
        let written = writes.len() as u16;
        self.code.ops.push(Op { action: Some(action), args, written, kind, ..blank });
    }

    /// Ends the instruction with an op that does more than compute its results.
    pub fn effect(&mut self, action: Box<dyn Action>, writes: &[Reg], reads: &[Reg]) -> Result<()> {
        self.emit(Kind::Effect, action, writes, reads);
        Ok(())
    }

    pub fn branch(&mut self, guard: Option<Guard>, label: u32) {
        self.code.ops.push(Op::branch(guard, label, self.line));
    }
}
