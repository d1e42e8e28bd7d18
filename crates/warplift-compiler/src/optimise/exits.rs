//! A warp operation must vote to learn which lanes have left the kernel, and that would slow every
//! kernel down. This answers `thread::may_have_exited`, so that only those that need the vote keep it.

use std::collections::{HashMap, HashSet};

use crate::analysis::flow::Flow;
use crate::diagnostic::Result;
use crate::llvm::{Block, Opcode, Type, Value};
use crate::lower::operations::MAY_HAVE_EXITED;
use crate::program::{Program, Scope, TIDY};
use crate::traverse::closure;

/// Answers where it can say no. The other calls wait until their loops have been unrolled.
pub fn answer_proven(program: &Program) -> Result {
    answer(program, |may_have_exited| !may_have_exited)
}

/// Answers every call that is left.
pub fn answer_all(program: &Program) -> Result {
    answer(program, |_| true)
}

fn answer(program: &Program, is_final: impl Fn(bool) -> bool) -> Result {
    let Some(question) = program.module.global(MAY_HAVE_EXITED) else { return Ok(()) };
    let entries: HashSet<_> = program.entries().into_iter().collect();
    let mut calls = HashMap::<Value, Vec<Value>>::new();
    for call in question.calls() {
        calls.entry(call.function()).or_default().push(call);
    }
    for function in Vec::from_iter(program.module.definitions()) {
        let Some(calls) = calls.remove(&function) else { continue };
        // Nothing is known of the threads that call any other function.
        let exits = entries.contains(&function).then(|| Exits::new(program, function));
        let mut changed = false;
        for call in calls {
            let answer = exits.as_ref().is_none_or(|exits| exits.may_precede(call.block()));
            if is_final(answer) {
                call.replace_with(Type::int(1).constant(answer.into()));
                changed = true;
            }
        }
        if changed {
            program.run_on(function, TIDY)?;
        }
    }
    program.prune()
}

/// The ways by which a kernel's threads return.
struct Exits {
    flow: Flow,
    barriers: HashSet<Block>,
}

impl Exits {
    fn new(program: &Program, entry: Value) -> Self {
        // Threads may pass a barrier that is not aligned while others wait at another.
        let is_barrier = |&call: &Value| {
            program
                .operation(call)
                .is_some_and(|found| found.scope == Scope::Block && found.aligned)
        };
        let barriers = entry.instructions().filter(is_barrier).map(Value::block).collect();
        Self { flow: Flow::new(entry), barriers }
    }

    /// Whether one thread can return while another is yet to run `block`. It can't if it must first
    /// pass a point that every thread passes, and from which none comes back to `block`: a barrier,
    /// or `block` itself. A panic is no return, as it ends the launch.
    fn may_precede(&self, block: Block) -> bool {
        if self.flow.position(block).is_none() {
            return false;
        }
        let predecessors = |block| self.flow.predecessors(block);
        let earlier = closure(predecessors(block), predecessors);
        let is_gate =
            |other| (other == block || self.barriers.contains(&other)) && !earlier.contains(&other);
        let onward = |from: Block| from.successors().filter(move |_| !is_gate(from));
        let reached = closure([self.flow.blocks[0]], onward);
        reached.into_iter().any(|last| !is_gate(last) && last.ends_in(Opcode::Return))
    }
}
