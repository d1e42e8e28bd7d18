//! PTX's `bar.sync` is undefined unless a whole block runs the same instruction. Where that is not
//! proven, this gives a kernel the forms without `.aligned`, at which threads meet from anywhere.
//!
//! A barrier that can follow an unproven one changes too, since it may be where the others wait.

use std::collections::{HashMap, HashSet};

use crate::analysis::uniformity::Code;
use crate::llvm::{Block, Kind, Value};
use crate::program::{Operation, Program, RENDEZVOUS, Scope};
use crate::symbol::SUFFIX;
use crate::traverse::closure;

/// One kernel's barriers that are to change.
pub struct Unproven {
    /// The kernel's own blocks that are affected, with all that they call.
    blocks: Vec<Block>,
    /// The functions that can reach a barrier.
    waiting: HashSet<Value>,
    /// Those of them that it calls through pointers.
    pointed: Vec<Value>,
}

impl Unproven {
    pub fn new(code: &Code, barriers: Vec<Value>) -> Option<Self> {
        let holders = code.reaching(barriers.iter().copied());
        let barriers = HashSet::<Value>::from_iter(barriers);
        let is_unproven = |call: &Value| {
            barriers.contains(call)
                || code.callees(*call).iter().any(|callee| holders.contains(callee))
        };
        let first = code.root.instructions().filter(is_unproven).map(Value::block);
        let blocks = Vec::from_iter(closure(first, Block::successors));
        let all = code.collectives.iter().filter(|(_, found)| found.scope == Scope::Block);
        let waiting = code.reaching(all.map(|&(call, _)| call));
        let indirect =
            code.instructions().into_iter().filter(|call| call.defined_callee().is_none());
        let mut pointed: Vec<_> = indirect.flat_map(|call| code.callees(call)).collect();
        pointed.retain(|function| waiting.contains(function));
        (!blocks.is_empty()).then_some(Self { blocks, waiting, pointed })
    }
}

/// Also removes the calls that only told the check of a cluster's or a grid's barrier.
pub fn run(program: &Program, kernels: Vec<Unproven>) {
    // A helper is copied, so that the kernels which need no change keep their code.
    let mut copies = HashMap::new();
    for Unproven { mut blocks, waiting, pointed } in kernels {
        blocks.extend(pointed.into_iter().flat_map(Value::blocks));
        while let Some(block) = blocks.pop() {
            for call in block.instructions() {
                if let Some(callee) =
                    call.defined_callee().filter(|callee| waiting.contains(callee))
                {
                    let copy = copies.entry(callee).or_insert_with(|| {
                        let name = format!("{}{SUFFIX}unaligned", callee.name());
                        let copy = callee.duplicate(&program.module, &name);
                        blocks.extend(copy.blocks());
                        copy
                    });
                    call.set_callee(*copy);
                } else if let Some(operation) = program.operation(call)
                    && operation.scope == Scope::Block
                    && operation.aligned
                {
                    unalign(program, call, Operation { aligned: false, ..operation });
                }
            }
        }
    }
    program.module.global(RENDEZVOUS).into_iter().flat_map(Value::calls).for_each(Value::erase);
}

fn unalign(program: &Program, call: Value, operation: Operation) {
    let old = call.callee().expect("an operation is a call");
    let respell = |text: String| {
        let forms = program.target.unaligned_forms.iter();
        forms.fold(text, |text, (aligned, other)| text.replace(aligned, other))
    };
    let ty = call.call_type();
    let new = match old.kind() {
        Kind::Assembly => {
            ty.assembly(&respell(old.assembly_text()), &old.assembly_constraints(), true)
        }
        _ => program.module.declare(&respell(old.name()), ty),
    };
    call.set_callee(new);
    operation.attach(call);
}
