//! The dependences that pass through memory.
//!
//! A word of an `alloca` is as uniform as everything that is ever stored in it. Its address is
//! followed through offsets and into callees. Once it goes anywhere else, the contents are unknown, and
//! so is whatever is computed from the address, since each thread has its own stack.

use super::dependences::{Context, Graph, Link, Node};
use super::operations::Effect;
use crate::analysis::origin::{Origin, origin};
use crate::llvm::{Opcode, Value};
use crate::program::Scope;

const WORD: u64 = 4;
/// A longer access is taken to touch every word.
const LONGEST_ACCESS: u64 = 256;

/// Where a pointer into the stack points.
#[derive(Clone, Copy)]
pub struct Place {
    context: Context,
    slot: Value,
    offset: Option<u64>,
}

/// Some of the writes to an `alloca`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    /// Those known to be to this word.
    Word(u64),
    /// Those at an offset that is not known.
    Anywhere,
    All,
}

impl Place {
    fn words(self, bytes: Option<u64>) -> Option<Vec<Part>> {
        let start = self.offset?;
        let end = start.checked_add(bytes.filter(|&bytes| bytes <= LONGEST_ACCESS)?)?;
        Some((start / WORD..end.div_ceil(WORD)).map(Part::Word).collect())
    }

    fn node(self, part: Part) -> Node {
        Node::Stack(self.context, self.slot, part)
    }
}

impl Graph<'_> {
    /// Records where an instruction's result points, if that is into the stack.
    pub(super) fn trace(&mut self, context: Context, instruction: Value) {
        let base = || self.places.get(&Node::Value(context, instruction.operand(0))).copied();
        let place = match instruction.opcode() {
            Opcode::Alloca => Some(Place { context, slot: instruction, offset: Some(0) }),
            Opcode::GetElementPtr => base().map(|base| {
                let step = instruction.constant_offset(self.code.program.module.layout());
                let offset = base.offset.zip(step).and_then(|(at, by)| at.checked_add_signed(by));
                Place { offset, ..base }
            }),
            _ => None,
        };
        self.places.extend(place.map(|place| (Node::Value(context, instruction), place)));
    }

    /// Gives up on what a value points to, if it is into the stack. Says whether it is.
    pub(super) fn escape(&mut self, value: Node) -> bool {
        let Some(&place) = self.places.get(&value) else { return false };
        for part in [Part::Anywhere, Part::All] {
            self.unknown(place.node(part), Scope::Thread);
        }
        true
    }

    /// Makes a node depend on a value that it uses other than as an address.
    pub(super) fn use_value(&mut self, dependent: Node, value: Node) {
        self.depend(dependent, value);
        if self.escape(value) {
            self.unknown(dependent, Scope::Thread);
        }
    }

    pub(super) fn read(
        &mut self,
        context: Context,
        access: Value,
        from: Value,
        bytes: Option<u64>,
    ) {
        let node = Node::Value(context, access);
        let pointer = Node::Value(context, from);
        // Threads that read in different iterations of a loop may find different contents.
        self.link(node, Node::Block(context, access.block()), Link::Selects);
        self.link(node, pointer, Link::Selects);
        if let Some(&place) = self.places.get(&pointer) {
            let words = place.words(bytes).map(|words| [words, vec![Part::Anywhere]].concat());
            for part in words.unwrap_or(vec![Part::All]) {
                self.depend(node, place.node(part));
            }
            return;
        }
        let program = self.code.program;
        let is_entry = self.code.is_entry(context.function);
        match origin(program, from, is_entry) {
            Origin::Space(space) if space != program.target.spaces.shared => {}
            Origin::Local if is_entry => {}
            // It may be in shared memory, of which each block has its own.
            _ => self.unknown(node, Scope::Block),
        }
    }

    pub(super) fn write(&mut self, context: Context, access: Value, to: Value, bytes: Option<u64>) {
        let node = Node::Value(context, access);
        let pointer = Node::Value(context, to);
        let Some(&place) = self.places.get(&pointer) else { return };
        self.depend(node, Node::Block(context, access.block()));
        self.depend(node, pointer);
        for part in place.words(bytes).unwrap_or(vec![Part::Anywhere]) {
            self.depend(place.node(part), node);
        }
        self.depend(place.node(Part::All), node);
    }

    /// A `memcpy`, a `memmove` or a `memset`.
    pub(super) fn transfer(&mut self, context: Context, call: Value, effect: Effect) {
        let [to, source, length] = [0, 1, 2].map(|index| call.operand(index));
        let bytes = length.as_int().map(i64::cast_unsigned);
        let node = Node::Value(context, call);
        self.write(context, call, to, bytes);
        self.depend(node, Node::Value(context, length));
        match effect {
            Effect::Copy => self.read(context, call, source, bytes),
            _ => self.depend(node, Node::Value(context, source)),
        }
    }
}
