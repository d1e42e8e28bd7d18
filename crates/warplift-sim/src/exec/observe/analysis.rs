//! Analyses of a whole function: loads that may be speculative, and branches that guard a panic.

use std::collections::HashMap;

use super::op_info::{OpInfo, Role, Scope, SpeculativeUse};
use crate::exec::{Class, Kind, Op, Reg};
use crate::syntax::Space;

/// How many ops a load's value is followed through. An optimiser speculates far fewer.
const MAX_STEPS: usize = 12;

/// Completes the `OpInfo` of ops that are laid out, and still have virtual registers.
pub(crate) fn analyse(ops: &mut [Op], infos: &mut Vec<OpInfo>, registers: usize) {
    for op in ops.iter_mut().filter(|op| op.info == 0) {
        op.info = infos.len() as u32;
        infos.push(OpInfo { is_primary: op.action.is_none(), ..OpInfo::of(op) });
    }
    find_checks(ops, infos);
    let def_use = DefUse::new(ops, registers);
    let address = |op: &Op| op.args.last().map(|reg| (reg.index(), reg.is_constant()));
    let (mut stores, mut swaps) = (HashMap::new(), HashMap::new());
    for (at, op) in ops.iter().enumerate() {
        let info = &infos[op.info as usize];
        match info.role {
            Role::Transfer(transfer) if info.name == "cas" => {
                swaps.insert((address(op), transfer.access.offset), info.order.scope);
            }
            Role::Transfer(transfer) if transfer.access.writes => {
                *stores.entry((def_use.blocks[at], address(op))).or_insert(0) += 1;
            }
            _ => {}
        }
    }
    for (at, op) in ops.iter().enumerate() {
        let index = op.info as usize;
        let Role::Transfer(mut transfer) = infos[index].role else { continue };
        let access = transfer.access;
        transfer.is_piece |= stores.get(&(def_use.blocks[at], address(op))).is_some_and(|&n| n > 1);
        if op.written != 0 {
            let read = op.writes().iter().map(|reg| !def_use.readers[reg.index()].is_empty());
            transfer.used = read.rev().fold(0, |used, is_read| used << 1 | u32::from(is_read));
        }
        if !access.writes && infos[index].order.scope == Scope::None {
            if let Some(&scope) = swaps.get(&(address(op), access.offset)) {
                // The first guess of a compare-and-swap loop, which the swap then checks.
                infos[index].order.scope = scope;
            } else if matches!(access.space, Space::Generic | Space::Global | Space::Shared)
                && infos[index].name != "nc"
                && let Some(speculative_uses) = def_use.speculative_uses(at, infos)
            {
                transfer.is_speculative = true;
                for (reader, condition) in speculative_uses {
                    let usage = SpeculativeUse { line: op.line, condition };
                    infos[ops[reader].info as usize].speculative_uses.push(usage);
                }
            }
        }
        infos[index].role = Role::Transfer(transfer);
    }
}

/// Marks each branch of which one side can only end in a panic, such as a bounds check.
fn find_checks(ops: &[Op], infos: &mut [OpInfo]) {
    const RETURNS: u8 = 1;
    const PANICS: u8 = 2;
    let role = |at: usize| infos[ops[at].info as usize].role;
    let mut endings = vec![0; ops.len() + 1];
    let sides = |endings: &[u8], at: usize| {
        let taken = match role(at) {
            _ if ops[at].action.is_none() => endings[ops[at].target as usize],
            Role::Trap => PANICS,
            // What follows a call that does not return.
            Role::Exit if at > 0 && matches!(role(at - 1), Role::Call) => PANICS,
            _ if ops[at].kind == Kind::End => RETURNS,
            _ => endings[at + 1],
        };
        [taken, if ops[at].guard.is_some() { endings[at + 1] } else { taken }]
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for at in (0..ops.len()).rev() {
            let [taken, fallen] = sides(&endings, at);
            changed |= std::mem::replace(&mut endings[at], taken | fallen) != taken | fallen;
        }
    }
    let is_check = |&at: &usize| endings[at] != PANICS && sides(&endings, at).contains(&PANICS);
    for at in (0..ops.len()).filter(is_check).collect::<Vec<_>>() {
        infos[ops[at].info as usize].is_check = true;
    }
}

/// Which ops read each register.
struct DefUse<'a> {
    ops: &'a [Op],
    /// The ops that read each register.
    readers: Vec<Vec<usize>>,
    /// The basic block of each op.
    blocks: Vec<usize>,
}

type Use = (usize, Option<(usize, bool)>);

impl<'a> DefUse<'a> {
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

    /// The ops at which a lane really uses a load's value. `None` if every lane that loads it does.
    fn speculative_uses(&self, load: usize, infos: &[OpInfo]) -> Option<Vec<Use>> {
        let (mut found, mut pending) = (Vec::new(), vec![load]);
        for _ in 0..MAX_STEPS {
            let Some(at) = pending.pop() else { return Some(found) };
            for &reg in self.ops[at].writes() {
                for &reader in self.readers[reg.index()].iter().take(MAX_STEPS) {
                    let op = &self.ops[reader];
                    let is_next = self.blocks[reader] == self.blocks[at] && reader > at;
                    match choice(op, &infos[op.info as usize], reg) {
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
fn choice(op: &Op, info: &OpInfo, reg: Reg) -> Option<(usize, bool)> {
    match (info.name, &op.args[..]) {
        _ if op.kind != Kind::Pure => None,
        ("selp", &[_, a, b, _]) if (a == reg) != (b == reg) => Some((3, a == reg)),
        ("and" | "or", &[_, a, _]) if reg.class() == Class::Pred => {
            Some((if a == reg { 2 } else { 1 }, info.name == "and"))
        }
        _ => None,
    }
}
