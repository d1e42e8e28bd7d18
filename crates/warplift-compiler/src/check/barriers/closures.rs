//! A closure that a parallel iterator or an algorithm runs must not wait for other threads.
//!
//! Threads call it different numbers of times, between the library's own barriers and shuffles. One of
//! the closure's would pair with one of those, and the library would read what no thread had written.
//! Nor may it use shared memory in a kernel that pauses, since that does not outlive a launch.

use std::cell::LazyCell;

use crate::Diagnostic;
use crate::analysis::graph::Graph;
use crate::analysis::uniformity::{Code, Collective};
use crate::llvm::{Frame, Value};
use crate::program::{Kernel, Program, Scope};
use crate::source::Author;

/// The errors for kernels that pause and use shared memory, which can only be in their closures.
pub fn sharing(program: &Program) -> Vec<Diagnostic> {
    let graph = LazyCell::new(|| Graph::new(&program.module));
    let error = |kernel: &Kernel| {
        let mut edges = graph.search(&[program.named(&kernel.function)]).into_iter();
        let edge = edges.find(|edge| edge.to.address_space() == program.target.spaces.shared)?;
        let message = format!("a closure in `{}` uses shared memory", kernel.title());
        let error = Diagnostic::error(message)
            .at(edge.instruction.and_then(|user| program.sources.blame(user)), "used here")
            .note("this chain may take several launches, and shared memory does not outlive one");
        Some(error.help("use a local array, or write a `#[kernel]`"))
    };
    program.kernels.iter().filter(|kernel| kernel.pauses).filter_map(error).collect()
}

/// The error for one of Warplift's own kernels, if other people's code in it waits for other threads.
pub fn waiting(code: &Code) -> Option<Diagnostic> {
    let kernel = code.kernel.filter(|kernel| kernel.is_warplifts())?;
    let sources = code.program.sources;
    // A mask that is computed, as from `active_mask`, can name just the lanes that make the call.
    let waits = |(_, found): &&(Value, Collective)| {
        found.scope != Scope::Subgroup || found.mask.is_some_and(|mask| mask.as_int().is_some())
    };
    let waiting = Vec::from_iter(code.collectives.iter().filter(waits).map(|&(call, _)| call));
    let reaching = code.reaching(waiting.iter().copied());
    let leads_there = |call: &Value| {
        waiting.contains(call) || code.callees(*call).iter().any(|callee| reaching.contains(callee))
    };
    let is_passed_in = |frame: Frame| match sources.author(frame.scope) {
        Author::User | Author::Dependency => true,
        Author::Standard => calls_by_name(&frame.scope.path()),
        Author::Warplift => false,
    };
    let mut calls = code.instructions().into_iter().filter(leads_there);
    let call = calls.find(|call| call.frames().any(is_passed_in))?;
    let place = sources.blame(call).or_else(|| Some(kernel.caller.as_ref()?.place.clone()));
    let message = format!("a closure in `{}` waits for other threads", kernel.title());
    let error = Diagnostic::error(message)
        .at(place, "this reaches a barrier or a warp operation")
        .note("threads run the closure different numbers of times, so they would not all arrive");
    Some(
        error.help("write a `#[kernel]`, or use `coalesced_threads()` for the lanes that are here"),
    )
}

/// Whether a function is the `Fn::call` of a named function, as in `map(warp::any)`.
fn calls_by_name(path: &str) -> bool {
    path.contains("ops::function::Fn") && !path.contains("{closure")
}
