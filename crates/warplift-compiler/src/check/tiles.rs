//! A matrix instruction that some threads miss is undefined, and so is a stage that is refilled while
//! they read it. No type can show that a whole block makes a call together, so this proves it, and
//! refuses a kernel where it can't.
//!
//! That is stricter than `barriers`, which refuses only what it shows to be wrong. Here no thread may
//! return early either, and the kernel's own barriers must be proven too, as they would pair with the
//! library's.

use warplift_abi::op::TileOp;

use crate::Diagnostic;
use crate::analysis::uniformity::{Code, Subject, Uniformity, is_together};
use crate::diagnostic::{Errors, Result};
use crate::llvm::{Block, Value};
use crate::program::{Kernel, Program, Scope, tile_request};
use crate::traverse::closure;

/// `wgmma` takes four warps.
const WARPGROUP: u32 = 128;

/// Also removes the calls that it reads.
pub fn run(program: &Program) -> Result {
    let calls = program.module.calls_of(&tile_request(TileOp::Together));
    if calls.is_empty() {
        return Ok(());
    }
    let fault = |code: Code| {
        let own = code.collectives.iter().map(|&(call, _)| call).filter(|&call| is_together(call));
        let own = Vec::from_iter(own);
        let kernel = code.kernel.filter(|_| !own.is_empty())?;
        wrong_block(program, kernel, &own).or_else(|| divergence(&code, kernel, &own))
    };
    Errors::check(Code::all(program).into_iter().filter_map(fault).collect())?;
    calls.into_iter().for_each(Value::erase);
    Ok(())
}

fn wrong_block(program: &Program, kernel: &Kernel, calls: &[Value]) -> Option<Diagnostic> {
    let name = kernel.title();
    let needs =
        |&call: &Value| Some((call, call.operand(2).as_int().filter(|&count| count != 0)? as u32));
    let mut needs = calls.iter().filter_map(needs);
    let [own, y, z] = kernel.contract.bounds.block;
    let (call, threads) =
        needs.next().unwrap_or((calls[0], own.max(1).next_multiple_of(WARPGROUP)));
    let label = |threads| format!("this needs blocks of {threads} threads");
    if let Some((other, different)) = needs.find(|&(_, other)| other != threads) {
        let error =
            Diagnostic::error(format!("the tiles of kernel `{name}` need different blocks"))
                .at(program.sources.blame(call), label(threads))
                .also(program.sources.blame(other), label(different));
        return Some(error.help("give all of a kernel's register tiles the same number of rows"));
    }
    ([own, y, z] != [threads, 1, 1]).then(|| {
        Diagnostic::error(format!("kernel `{name}` does not have the block that its tiles need"))
            .at(program.sources.blame(call), label(threads))
            .help(format!("add `#[launch_contract(domain = 1, block = ({threads}, 1, 1))]`"))
    })
}

fn divergence(code: &Code, kernel: &Kernel, calls: &[Value]) -> Option<Diagnostic> {
    let uniformity = Uniformity::new(code);
    let sources = code.program.sources;
    let is_uniform = |subject| uniformity.scope(subject) >= Scope::Block;
    let body = code.body(code.root);
    let divides = |block: &Block| {
        let ways = block.successors().filter(|&next| !body.panics(next)).count();
        ways > 1 && !is_uniform(Subject::Value(block.terminator().operand(0)))
    };
    let error = |message: &str, call: Value, label: &str| {
        Diagnostic::error(format!("threads of kernel `{}` {message}", kernel.title()))
            .at(sources.blame(call), label)
            .note("the whole block works on each tile, so the compiler must prove that its threads agree")
            .help("a condition may come from arguments, a tile's index, or a load at such an index")
    };
    let branch = |block: Block| sources.blame(block.terminator());

    let barriers = code.collectives.iter().filter(|(_, found)| found.scope == Scope::Block);
    if let Some(&(call, _)) = barriers.clone().find(|&&(call, _)| !uniformity.proves(code, call)) {
        let controls = |block: &Block| {
            let controlled = |block| body.post_dominators.controlled_by(block);
            closure(controlled(*block), controlled).contains(&call.block())
        };
        let condition = body.blocks().filter(divides).find(controls);
        let error = error("might not all make this call", call, "every thread must be here");
        // A condition that has no line of its own is the library's, on a parameter that it can't follow.
        return Some(match condition.and_then(branch).filter(|at| Some(at) != sources.blame(call).as_ref()) {
            None => error.help("to choose between `Input`s, choose between references, and give each `Output` its own call"),
            place => error.also(place, "this may differ between threads"),
        });
    }
    if let Some(&call) = calls.iter().find(|call| !is_uniform(Subject::Value(call.operand(0)))) {
        return Some(error(
            "might name different tiles",
            call,
            "every thread must give the same one",
        ));
    }
    // The analysis takes a thread that returns to divide nobody.
    let predecessors = |block| body.flow.predecessors(block);
    let before = closure(calls.iter().flat_map(|call| predecessors(call.block())), predecessors);
    let leaves = |block: &Block| {
        let returns = |next| !body.kept.contains(&next) && !body.panics(next);
        block.successors().any(returns) && (divides(block) || !is_uniform(Subject::Block(*block)))
    };
    let exit = body.blocks().filter(|block| before.contains(block)).find(leaves)?;
    let later = closure(exit.successors(), Block::successors);
    let call = *calls.iter().find(|call| later.contains(&call.block()))?;
    let error = error("might return before this call", call, "every thread must be here");
    Some(error.also(branch(exit), "some may return here"))
}
