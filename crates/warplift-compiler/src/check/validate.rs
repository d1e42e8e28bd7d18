//! The back end quietly emits a call of a function that is nowhere, and crashes on the host's
//! assembly. This reports every such thing first, at the user's own call, with the way there.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::analysis::graph::{Edge, Graph};
use crate::diagnostic::{Errors, Result};
use crate::llvm::{Frame, Kind, Value};
use crate::lower::operations::{DYNAMIC_SHARED, LACKING, SITE};
use crate::lower::tiles::TILE_MEMORY;
use crate::program::Program;
use crate::source::Author;
use crate::target::{self, LATE, Target};
use crate::{Diagnostic, symbol};

/// Something that the target can't do, and the way to it from some global.
#[derive(Clone)]
struct Obstacle {
    /// What it is, should the user's code name it directly.
    thing: String,
    /// Why it can't run.
    reason: String,
    /// The outermost function on the way that is not the user's.
    through: Option<String>,
    /// Whether some other target can do it.
    is_particular: bool,
}

pub fn run(program: &Program) -> Result {
    let graph = Graph::new(&program.module);
    let entries = program.roots();
    let ways: HashMap<_, _> =
        graph.search(&entries).into_iter().map(|edge| (edge.to, edge)).collect();

    // Each obstacle spreads outwards, to what refers to it, until it meets the user's code.
    let mut pending = VecDeque::new();
    let uses = |global, obstacle: Obstacle| {
        graph.to(global).iter().map(move |edge| (edge.from, edge.instruction, obstacle.clone()))
    };
    for global in program.module.globals() {
        pending.extend(obstacle(program, global).into_iter().flat_map(|own| uses(global, own)));
    }
    for call in program.module.instructions() {
        if call.callee().is_some_and(|callee| callee.kind() == Kind::Assembly)
            && program.operation(call).is_none()
        {
            let reason = "has assembly for the host's processor".to_owned();
            let obstacle =
                Obstacle { thing: "`asm!`".into(), reason, through: None, is_particular: false };
            pending.push_back((call.function(), Some(call), obstacle));
        }
    }
    let mut found = Vec::new();
    let mut blocked = HashSet::new();
    while let Some((global, instruction, mut obstacle)) = pending.pop_front() {
        let frames: Vec<_> = instruction.into_iter().flat_map(Value::frames).collect();
        let by =
            |author| frames.iter().position(|&frame| program.sources.is_line_of(author, frame));
        let is_entry = entries.contains(&global);
        let blamed = by(Author::User).or_else(|| by(Author::Dependency).filter(|_| is_entry));
        if let Some(frame) = frames[..blamed.unwrap_or(frames.len())].last() {
            obstacle.through = Some(frame.scope.path());
        }
        if blamed.is_some() || is_entry {
            found.push((global, frames[blamed.unwrap_or(0)..].to_vec(), obstacle));
        } else if blocked.insert(global) {
            pending.extend(uses(global, obstacle));
        }
    }

    // One error a line, for its first call. Dropping a file is no news to whoever opened one.
    let drops = |obstacle: &Obstacle| {
        obstacle.through.as_ref().is_some_and(|path| path.contains("drop_in_place"))
    };
    found.sort_by_key(|(_, frames, obstacle)| {
        (drops(obstacle), frames.first().map(|frame| frame.column))
    });
    let mut lines = HashSet::new();
    let mut functions = HashSet::new();
    found.retain(|(global, frames, obstacle)| {
        let first_here = functions.insert(frames.first().map(|frame| frame.scope.symbol()));
        let line = frames.first().map(|frame| (frame.scope.file(), frame.line));
        (first_here || !drops(obstacle)) && lines.insert(line.ok_or(*global))
    });
    let errors = found
        .iter()
        .map(|(global, frames, obstacle)| report(program, &ways, *global, frames, obstacle));
    Errors::check(errors.collect())
}

/// What a function with no body stands for, if only other targets have that.
pub(super) fn lacked(program: &Program, global: Value) -> Option<String> {
    let name = global.name();
    let operation = name.strip_prefix(LACKING).and_then(|rest| rest.rsplit_once(symbol::SUFFIX));
    let supplies = |target: &Target| target.driver_functions.contains(&&*name);
    let is_heap = global.is_declaration()
        && !crate::program::crosses(global)
        && !supplies(program.target)
        && target::ALL.into_iter().any(supplies);
    operation.map(|(operation, _)| format!("`{operation}`")).or(is_heap.then(|| "a heap".into()))
}

fn obstacle(program: &Program, global: Value) -> Option<Obstacle> {
    if let Some(thing) = lacked(program, global) {
        let reason = format!("needs {thing}, which {} lacks", program.target.name());
        return Some(Obstacle { thing, reason, through: None, is_particular: true });
    }
    let name = global.name();
    let path = symbol::path(&name);
    let reason = if global.is_thread_local() {
        "uses thread-local storage".to_owned()
    } else if !global.is_declaration()
        || [SITE, DYNAMIC_SHARED, TILE_MEMORY].contains(&&*name)
        || name.starts_with(LATE)
        || crate::program::crosses(global)
        || program.target.driver_functions.contains(&&*name)
    {
        return None;
    } else if crate::lower::is_host_intrinsic(&name) {
        format!("needs an instruction of the host's processor (`{name}`)")
    } else if global.is_intrinsic() {
        return None;
    } else {
        format!("needs `{path}`, which only the host has")
    };
    Some(Obstacle { thing: format!("`{path}`"), reason, through: None, is_particular: false })
}

/// The error for an obstacle at `frames`, innermost first, in a function that a kernel reaches.
fn report(
    program: &Program,
    ways: &HashMap<Value, Edge>,
    mut function: Value,
    frames: &[Frame],
    obstacle: &Obstacle,
) -> Diagnostic {
    let mut chain = frames.to_vec();
    while let Some(edge) = ways.get(&function) {
        chain.extend(edge.instruction.into_iter().flat_map(Value::frames));
        function = edge.from;
    }
    let kernel = program.kernel_of(function);
    chain.retain(|frame| kernel.is_none_or(|kernel| frame.scope.symbol() != kernel.symbol));
    let caller = kernel.and_then(|kernel| kernel.caller.as_ref());
    if caller.is_some() {
        let is_ours = |frame: &Frame| program.sources.is_library_scope(frame.scope);
        chain.truncate(chain.iter().rposition(|frame| !is_ours(frame)).map_or(0, |last| last + 1));
    }
    // The optimiser drops the place of an instruction that it merges or moves.
    let known = chain.iter().find(|frame| frame.line != 0).copied();
    let place = match (known, caller) {
        (Some(frame), None) => Some(program.sources.place(frame)),
        (Some(frame), _) if program.sources.author(frame.scope) == Author::User => {
            Some(program.sources.place(frame))
        }
        (_, Some(caller)) => Some(caller.place.clone()),
        (None, None) => program.sources.definition(function),
    };
    let line = |frame: &Frame| {
        let path = frame.scope.path();
        match program.sources.author(frame.scope) {
            Author::User if frame.line != 0 => {
                format!("\n  `{path}` at {}", program.sources.place(*frame))
            }
            _ => format!("\n  `{path}`"),
        }
    };
    let thing =
        obstacle.through.as_ref().map_or(obstacle.thing.clone(), |path| format!("`{path}`"));
    let export = program.exports.iter().find(|export| export.function == function.name());
    let other = export.map_or("a `#[constant]`".into(), |export| format!("`{}`", export.path()));
    let who = kernel.map_or(other, |kernel| format!("kernel `{}`", kernel.title()));
    let calls: String = chain.iter().rev().map(line).collect();
    let calls = if calls.is_empty() && caller.is_some() { format!("\n  {thing}") } else { calls };
    let (device, help) = match obstacle.is_particular {
        true => (
            program.target.name(),
            "branch on `target()`, or keep the kernel to others, as in `#[kernel(target = \"nvptx\")]`",
        ),
        false => ("a GPU", "code that only the host should run can go under `if !on_device()`"),
    };
    Diagnostic::error(format!("{who} reaches {thing}, which can't run on {device}"))
        .at(place, format!("this {}", obstacle.reason))
        .note(format!("the calls from the kernel:{calls}"))
        .help(help)
}
