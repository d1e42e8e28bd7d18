//! Formatting a panic's message takes a stack frame and calls through pointers, which every kernel
//! that could panic would pay for. This does at compile time all but the formatting of primitive
//! values, which go to the host raw.
//!
//! Within the code that writes a message, it spells out each constant template, swaps the
//! primitives' formatters for the device library's recorders, and inlines the rest, until nothing
//! changes. Each step keeps the meaning, so whatever is left over still formats, on the device.
//!
//! It relies on the template encoding and two private layouts of `core::fmt`, so
//! `tests/run/compiler/panics.rs` compares its messages with the host's.

use std::collections::HashSet;

use crate::data::Data;
use crate::diagnostic::Result;
use crate::llvm::{Block, Builder, Opcode, Type, Value};
use crate::lower::operations::SITE;
use crate::program::Program;
use crate::source::Author;
use crate::symbol;
use crate::traverse::closure;

const WRITE: &str = "core::fmt::write";
const TEXT: &str = "warplift.format.text";
const ARGUMENT: &str = "warplift.format.argument";

/// Tags a recorder's call of the original formatter, which must not be swapped again.
const ORIGINAL: &str = "warplift-original";

/// Each round goes one call deeper into the `Debug` and `Display` of nested types.
const ROUNDS: usize = 16;
/// A function of more instructions is not inlined into a message, nor is anything once the messages
/// of one function average five times as many.
const LARGEST_INLINED: usize = 600;

pub fn helpers(path: &str) -> &'static [&'static str] {
    if path == WRITE { &[TEXT, ARGUMENT] } else { &[] }
}

pub fn run(program: &Program) -> Result {
    for recorder in program.message_writers.values() {
        let calls = program.named(recorder).instructions().filter(|any| any.callee().is_some());
        calls.for_each(|call| call.add_tag(ORIGINAL, ""));
    }
    for _ in 0..ROUNDS {
        let Some(site) = program.module.global(SITE) else { break };
        let openers: HashSet<_> = site.calls().into_iter().map(Value::function).collect();
        let mut calls = Vec::new();
        for function in program.module.definitions() {
            calls.extend(function.instructions().filter(|&call| lends_message(program, call)));
            resolve(program, function, &openers, &mut calls);
        }
        if !program.inline(&calls)? {
            break;
        }
    }
    Ok(())
}

/// Whether a call panics with a message, or a value for one, that lies in the caller's memory.
fn lends_message(program: &Program, call: Value) -> bool {
    // The last argument is the panic's location.
    let pointers = || call.args().iter().rev().skip(1).any(|arg| arg.ty().is_pointer());
    call.defined_callee().is_some_and(|callee| {
        callee.is_marked("noreturn")
            && pointers()
            && is_standard(program, callee)
            && is_small(callee, LARGEST_INLINED / 4)
    })
}

fn is_standard(program: &Program, function: Value) -> bool {
    let author = function.definition_frame().map(|frame| program.sources.author(frame.scope));
    author == Some(Author::Standard)
}

fn is_small(function: Value, limit: usize) -> bool {
    function.instructions().nth(limit).is_none()
}

/// Takes one step with each call in a function's messages, and lists those to inline.
fn resolve(program: &Program, function: Value, openers: &HashSet<Value>, inline: &mut Vec<Value>) {
    let opens = |call: &Value| call.callee().is_some_and(|callee| openers.contains(&callee));
    let starts: Vec<_> = function.instructions().filter(opens).map(Value::block).collect();
    // A message never leads back to ordinary code.
    let blocks = closure(starts.iter().copied(), Block::successors);
    let region: Vec<_> = blocks.into_iter().flat_map(Block::instructions).collect();
    if region.len() > 5 * LARGEST_INLINED * starts.len() {
        return;
    }
    for call in region {
        let Some(callee) = call.defined_callee() else { continue };
        let name = callee.name();
        if let Some(recorder) = program.message_writers.get(&name) {
            if !call.has_tag(ORIGINAL) {
                call.set_callee(program.named(recorder));
                inline.push(call);
            }
        } else if symbol::path(&name) == WRITE {
            inline.extend(spell_out(program, call).into_iter().flatten());
        } else if may_inline(program, callee) && !call.is_marked("alwaysinline") {
            inline.push(call);
        }
    }
}

fn may_inline(program: &Program, callee: Value) -> bool {
    (!callee.is_marked("noinline") || is_standard(program, callee))
        && !callee.is_marked("noreturn")
        && is_small(callee, LARGEST_INLINED)
}

/// Replaces a call of `fmt::write` by one call for each piece of its template, if that is known.
fn spell_out(program: &Program, call: Value) -> Option<Vec<Value>> {
    let [writer, vtable, template, arguments] = call.args()[..] else { return None };
    let text = program.helper(TEXT)?;
    let argument = program.helper(ARGUMENT)?;
    let layout = program.module.layout();
    let number = |number: usize| Type::int(64).constant(number as i64);

    // An odd address in place of the arguments is twice the length of a plain string, plus one.
    let plain = (arguments.opcode() == Opcode::IntToPtr).then(|| arguments.operand(0).as_int());
    let pieces = match plain.flatten() {
        Some(bits) if bits & 1 == 1 => vec![Piece::Text { start: 0, len: bits as usize >> 1 }],
        _ => {
            let (global, _) = template.base_and_offset(layout);
            let (list, _) = arguments.base_and_offset(layout);
            let is_list = list.is_global() || list.opcode() == Opcode::Alloca;
            let data = Data::at(template, layout).filter(|_| is_list && global.is_read_only())?;
            parse(|offset| data.u8(offset))?
        }
    };

    let builder = Builder::before(call);
    let mut failed = Value::boolean(false);
    let mut calls = Vec::new();
    for piece in pieces {
        failed = match piece {
            Piece::Text { start, len } => {
                let start = builder.offset(template, start as i64);
                builder.call(text, &[failed, writer, vtable, start, number(len)])
            }
            Piece::Argument { index, options, indirect } => {
                let rest = [index, options as usize, indirect.into()].map(number);
                builder.call(argument, &[&[failed, writer, vtable, arguments], &rest[..]].concat())
            }
        };
        calls.push(failed);
    }
    call.replace_with(failed);
    Some(calls)
}

#[derive(Debug, PartialEq)]
enum Piece {
    /// Bytes of the template itself.
    Text { start: usize, len: usize },
    /// `options` are the bytes of an `Options`. Bit 0 of `indirect` says that its width is the index
    /// of the argument that holds the width, and bit 1 says so of its precision.
    Argument { index: usize, options: u64, indirect: u8 },
}

/// Reads a template in the encoding that `core::fmt::Arguments` documents.
fn parse(byte: impl Fn(usize) -> Option<u8>) -> Option<Vec<Piece>> {
    let at = std::cell::Cell::new(0);
    let take = |len: usize| {
        let start = at.replace(at.get() + len);
        (start..start + len).rev().try_fold(0u64, |high, at| Some(high << 8 | u64::from(byte(at)?)))
    };
    let mut pieces = Vec::new();
    let mut index = 0;
    loop {
        let first = take(1)?;
        let field =
            |bit: u64, len, default| if first & bit != 0 { take(len) } else { Some(default) };
        pieces.push(match first {
            0 => return Some(pieces),
            1..=0x80 => {
                let len = field(0x80, 2, first)? as usize;
                Piece::Text { start: at.replace(at.get() + len), len }
            }
            0xc0.. => {
                let flags = field(1, 4, warplift_abi::report::Options::NONE.flags.into())?;
                let options = flags | field(2, 2, 0)? << 32 | field(4, 2, 0)? << 48;
                index = field(8, 2, index)? + 1;
                let indirect = (first >> 4 & 3) as u8;
                Piece::Argument { index: index as usize - 1, options, indirect }
            }
            _ => return None,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_text_options_and_explicit_indices() {
        let read = |bytes: &[u8]| parse(|at| bytes.get(at).copied());
        let plain = u64::from(warplift_abi::report::Options::NONE.flags);
        assert_eq!(
            read(b"\x02ab\xc0\xda\x07\x00\x05\x00\xc0\x80\x01\x00c\x00"),
            Some(vec![
                Piece::Text { start: 1, len: 2 },
                Piece::Argument { index: 0, options: plain, indirect: 0 },
                Piece::Argument { index: 5, options: plain | 7 << 32, indirect: 1 },
                Piece::Argument { index: 6, options: plain, indirect: 0 },
                Piece::Text { start: 13, len: 1 },
            ])
        );
        assert_eq!(read(b"\x05ab"), None);
        assert_eq!(read(b"\x90\x00"), None);
    }
}
