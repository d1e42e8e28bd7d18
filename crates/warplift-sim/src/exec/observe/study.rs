//! What only a whole function shows: loads that may be speculative, and branches that are checks.

use std::collections::HashMap;

use super::note::{Note, Role, Scope, Witness};
use crate::exec::{Class, Kind, Op, Reg};
use crate::syntax::Space;

/// How many ops a load's value is followed through. An optimiser speculates far fewer.
const REACH: usize = 12;

/// Completes the notes of ops that are laid out, and still have virtual registers.
pub(crate) fn study(ops: &mut [Op], notes: &mut Vec<Note>, registers: usize) {
    for op in ops.iter_mut().filter(|op| op.note == 0) {
        op.note = notes.len() as u32;
        notes.push(Note { leads: op.action.is_none(), ..Note::default() });
    }
    find_checks(ops, notes);
    let flow = Flow::new(ops, registers);
    let address = |op: &Op| op.args.last().map(|reg| (reg.index(), reg.is_constant()));
    let (mut stores, mut swaps) = (HashMap::new(), HashMap::new());
    for (at, op) in ops.iter().enumerate() {
        let note = &notes[op.note as usize];
        match note.role {
            Role::Transfer(it) if note.name == "cas" => {
                swaps.insert((address(op), it.access.offset), note.order.scope);
            }
            Role::Transfer(it) if it.access.writes => {
                *stores.entry((flow.blocks[at], address(op))).or_insert(0) += 1;
            }
            _ => {}
        }
    }
    for (at, op) in ops.iter().enumerate() {
        let index = op.note as usize;
        let Role::Transfer(mut transfer) = notes[index].role else { continue };
        let access = transfer.access;
        transfer.is_piece |= stores.get(&(flow.blocks[at], address(op))).is_some_and(|&n| n > 1);
        if op.written != 0 {
            let read = op.writes().iter().map(|reg| !flow.readers[reg.index()].is_empty());
            transfer.used = read.rev().fold(0, |used, is_read| used << 1 | u32::from(is_read));
        }
        if !access.writes && notes[index].order.scope == Scope::None {
            if let Some(&scope) = swaps.get(&(address(op), access.offset)) {
                // The first guess of a compare-and-swap loop, which the swap then checks.
                notes[index].order.scope = scope;
            } else if matches!(access.space, Space::Generic | Space::Global | Space::Shared)
                && notes[index].name != "nc"
                && let Some(witnesses) = flow.witnesses(at, notes)
            {
                transfer.is_doubtful = true;
                for (reader, condition) in witnesses {
                    let witness = Witness { line: op.line, condition };
                    notes[ops[reader].note as usize].witnesses.push(witness);
                }
            }
        }
        notes[index].role = Role::Transfer(transfer);
    }
}

/// Marks each choice between going on and what can only end in a panic.
fn find_checks(ops: &[Op], notes: &mut [Note]) {
    const RETURNS: u8 = 1;
    const PANICS: u8 = 2;
    let role = |at: usize| notes[ops[at].note as usize].role;
    let mut fates = vec![0; ops.len() + 1];
    let sides = |fates: &[u8], at: usize| {
        let taken = match role(at) {
            _ if ops[at].action.is_none() => fates[ops[at].target as usize],
            Role::Trap => PANICS,
            // What follows a call that does not return.
            Role::Exit if at > 0 && matches!(role(at - 1), Role::Call) => PANICS,
            _ if ops[at].kind == Kind::End => RETURNS,
            _ => fates[at + 1],
        };
        [taken, if ops[at].guard.is_some() { fates[at + 1] } else { taken }]
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for at in (0..ops.len()).rev() {
            let [taken, fallen] = sides(&fates, at);
            changed |= std::mem::replace(&mut fates[at], taken | fallen) != taken | fallen;
        }
    }
    let is_check = |&at: &usize| fates[at] != PANICS && sides(&fates, at).contains(&PANICS);
    for at in (0..ops.len()).filter(is_check).collect::<Vec<_>>() {
        notes[ops[at].note as usize].is_check = true;
    }
}

/// Where values go.
struct Flow<'a> {
    ops: &'a [Op],
    /// The ops that read each register.
    readers: Vec<Vec<usize>>,
    /// The basic block of each op.
    blocks: Vec<usize>,
}

type Use = (usize, Option<(usize, bool)>);

impl<'a> Flow<'a> {
    fn new(ops: &'a [Op], registers: usize) -> Self {
        let (mut readers, mut blocks) = (vec![Vec::new(); registers], vec![0; ops.len() + 1]);
        for (at, op) in ops.iter().enumerate() {
            op.reads().for_each(|reg| readers[reg.index()].push(at));
            if op.action.is_none() {
                (blocks[op.target as usize], blocks[at + 1]) = (1, 1);
            }
        }
        (1..blocks.len()).for_each(|at| blocks[at] += blocks[at - 1]);
        Self { ops, readers, blocks }
    }

    /// The ops that show a load's value to be used, unless every lane that loads it uses it.
    fn witnesses(&self, load: usize, notes: &[Note]) -> Option<Vec<Use>> {
        let (mut found, mut pending) = (Vec::new(), vec![load]);
        for _ in 0..REACH {
            let Some(at) = pending.pop() else { return Some(found) };
            for &reg in self.ops[at].writes() {
                for &reader in self.readers[reg.index()].iter().take(REACH) {
                    let op = &self.ops[reader];
                    let is_next = self.blocks[reader] == self.blocks[at] && reader > at;
                    match choice(op, &notes[op.note as usize], reg) {
                        Some(condition) => found.push((reader, Some(condition))),
                        None if op.action.is_none() => return None,
                        None if !is_next || op.guard.is_some() => found.push((reader, None)),
                        None if op.kind == Kind::Pure => pending.push(reader),
                        None => return None,
                    }
                }
            }
        }
        None
    }
}

/// The predicate that decides whether `op` passes `reg` on, and the value with which it does.
fn choice(op: &Op, note: &Note, reg: Reg) -> Option<(usize, bool)> {
    match (note.name, &op.args[..]) {
        _ if op.kind != Kind::Pure => None,
        ("selp", &[_, a, b, _]) if (a == reg) != (b == reg) => Some((3, a == reg)),
        ("and" | "or", &[_, a, _]) if reg.class() == Class::Pred => {
            Some((if a == reg { 2 } else { 1 }, note.name == "and"))
        }
        _ => None,
    }
}
