//! Finds the loads from shared memory that a write may race with.
//!
//! All threads that read one cell between the same two barriers get one value, unless some thread
//! writes it between those barriers too. Safe code can do that, and then nothing is proven.

use std::collections::HashSet;

use super::code::{Body, Code};
use super::operations::{Collective, Effect, is_together};
use crate::analysis::origin::{Origin, origin};
use crate::analysis::pointers::sources;
use crate::llvm::{Opcode, Value};
use crate::program::Scope;

/// A shared variable, or with `None` any of them.
type Variable = Option<Value>;

/// The instructions of a function that read shared memory while it may be written.
pub fn racy_reads(code: &Code, function: Value, body: &Body) -> HashSet<Value> {
    let flow = &body.flow;
    let program = code.program;
    let is_entry = code.is_entry(function);
    let variables = |pointer: Value| match origin(program, pointer, is_entry) {
        Origin::Space(space) if space == program.target.spaces.shared => {
            sources(pointer).into_iter().map(variable).collect()
        }
        Origin::Mixed | Origin::Unknown => vec![None],
        Origin::Space(_) | Origin::Local => Vec::new(),
    };
    // Each block starts a piece of code, and so does each barrier. Pieces that a branch joins make
    // one interval, which is named by one of them.
    let mut joined: Vec<_> = (0..flow.blocks.len()).collect();
    let mut reads = Vec::new();
    let mut writes = Vec::<(usize, Variable)>::from_iter((!is_entry).then_some((0, None)));
    for (mut piece, block) in
        flow.blocks.iter().enumerate().filter(|&(_, &block)| !body.panics(block))
    {
        for instruction in block.instructions() {
            let operand = |index| instruction.operand(index);
            let (read, written) = match (instruction.opcode(), Effect::of(program, instruction)) {
                (Opcode::Load, _) => (variables(operand(0)), Vec::new()),
                (Opcode::Store, _) => (Vec::new(), variables(operand(1))),
                (_, Effect::Copy) => (variables(operand(1)), variables(operand(0))),
                (Opcode::AtomicRmw | Opcode::CmpXchg, _) | (_, Effect::Fill) => {
                    (Vec::new(), variables(operand(0)))
                }
                (Opcode::Return, _) if !is_entry => (Vec::new(), vec![None]),
                _ if !code.callees(instruction).is_empty() => (Vec::new(), vec![None]),
                _ => Default::default(),
            };
            // Only a shared cell may be read in a race, and what is read from one is frozen.
            let is_cell = || instruction.users().iter().any(|user| user.opcode() == Opcode::Freeze);
            let read = read.into_iter().filter(|variable| variable.is_some() || is_cell());
            reads.extend(read.map(|variable| (piece, variable, instruction)));
            writes.extend(written.into_iter().map(|variable| (piece, variable)));
            if Collective::of(program, instruction).is_some_and(|found| found.scope >= Scope::Block)
                && !is_together(instruction)
            {
                piece = joined.len();
                joined.push(piece);
            }
        }
        for next in block
            .successors()
            .filter(|&next| !body.panics(next))
            .filter_map(|next| flow.position(next))
        {
            let [one, other] = [piece, next].map(|piece| interval(&mut joined, piece));
            joined[other] = one;
        }
    }
    let written =
        writes.into_iter().map(|(piece, variable)| (interval(&mut joined, piece), variable));
    let written: HashSet<_> = written.collect();
    let changing: HashSet<_> = written.iter().map(|&(interval, _)| interval).collect();
    reads.retain(|&(piece, variable, _)| {
        let interval = interval(&mut joined, piece);
        match variable {
            Some(_) => [variable, None].iter().any(|&some| written.contains(&(interval, some))),
            None => changing.contains(&interval),
        }
    });
    reads.into_iter().map(|(_, _, instruction)| instruction).collect()
}

/// The variable that an address in shared memory is derived from.
fn variable(mut pointer: Value) -> Variable {
    while matches!(pointer.opcode(), Opcode::GetElementPtr | Opcode::AddrSpaceCast) {
        pointer = pointer.operand(0);
    }
    pointer.is_global().then_some(pointer)
}

fn interval(joined: &mut [usize], mut piece: usize) -> usize {
    while joined[piece] != piece {
        joined[piece] = joined[joined[piece]];
        piece = joined[piece];
    }
    piece
}
