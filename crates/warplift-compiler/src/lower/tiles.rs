//! A pipeline of tiles needs more shared memory than a static array may have, and how many of its stages
//! fit depends on the processor and on the rest of the kernel. This lays the tile library's scopes out as
//! a stack, and answers its questions with constants.
//!
//! It first inlines all that reaches a tile. A call would put accumulators in local memory, and a
//! function with two callers would have no one place in the stack.

use std::collections::{HashMap, HashSet};

use warplift_abi::op::TileOp;

use super::operations::DYNAMIC_SHARED;
use crate::analysis::graph::Graph;
use crate::diagnostic::{Errors, Result};
use crate::llvm::{Type, Value};
use crate::program::{Kernel, Program, TIDY, tile_request};
use crate::target::Processor;
use crate::{Diagnostic, symbol};

/// The dynamic shared memory of a kernel whose tiles do not fit in a static array.
pub const TILE_MEMORY: &str = "__tile_smem";

/// The period of the widest swizzle.
const ALIGNMENT: u64 = 1024;
/// A driver has always taken this much static shared memory. More is dynamic, even on sm_90a.
const MOST_STATIC: u64 = 48 * 1024;
/// How deep calls are inlined, which ends a recursion.
const DEEPEST: usize = 32;

const REQUESTS: [TileOp; 5] =
    [TileOp::Together, TileOp::Threads, TileOp::Open, TileOp::Stages, TileOp::Close];

/// Leaves only the calls that `check::tiles` reads.
pub fn run(program: &mut Program, processors: &[&Processor], is_standalone: bool) -> Result {
    if requests(program).is_empty() {
        return Ok(());
    }
    inline(program)?;
    let limit = processors.iter().copied().map(program.target.block_shared_limit).min();
    let graph = Graph::new(&program.module);
    let users: HashSet<_> = requests(program).into_iter().map(Value::function).collect();
    let mut errors = Vec::new();
    let mut dynamic = HashMap::new();
    for kernel in &program.kernels {
        let entry = program.named(&kernel.function);
        if !users.contains(&entry) {
            continue;
        }
        match place(program, &graph, kernel, limit.unwrap_or(0), is_standalone) {
            Ok(bytes) => _ = dynamic.insert(kernel.key, bytes),
            Err(error) => errors.push(*error),
        }
    }
    Errors::check(errors)?;
    program
        .kernels
        .iter_mut()
        .for_each(|kernel| kernel.tile_bytes = dynamic.get(&kernel.key).copied());
    // A loop over a tile's registers keeps all that lies beside them in memory, where the check can't see it.
    let unroll = format!("{TIDY},loop(loop-rotate,indvars,loop-deletion,loop-unroll-full)");
    let passes = format!("{unroll},{unroll},{TIDY},{TIDY}");
    users.into_iter().try_for_each(|entry| program.run_on(entry, &passes))
}

fn requests(program: &Program) -> Vec<Value> {
    REQUESTS.iter().flat_map(|&request| program.module.calls_of(&tile_request(request))).collect()
}

fn request_of(call: Value) -> Option<TileOp> {
    let name = call.callee_name().filter(|name| name.starts_with("warplift.tile."))?;
    REQUESTS.into_iter().find(|&request| tile_request(request) == name)
}

fn inline(program: &Program) -> Result {
    for _ in 0..DEEPEST {
        let graph = Graph::new(&program.module);
        let reaching = graph.users(requests(program).into_iter().map(Value::function));
        let recursive = graph.recursive();
        let is_in_the_way = |call: &Value| {
            let callee = call.defined_callee();
            callee.is_some_and(|callee| reaching.contains(&callee) && !recursive.contains(&callee))
        };
        let entries = program.entries().into_iter().filter(|entry| reaching.contains(entry));
        let calls = Vec::from_iter(entries.flat_map(Value::instructions).filter(is_in_the_way));
        if !program.inline(&calls)? {
            break;
        }
    }
    program.prune()?;
    let entries = program.entries();
    let Some(call) = requests(program).into_iter().find(|call| !entries.contains(&call.function()))
    else {
        return Ok(());
    };
    let error = Diagnostic::error("tiles are used in a function that can't be inlined".into())
        .at(program.sources.blame(call), "used here")
        .note("it is recursive, or is called through a pointer, a trait object or CUDA C++");
    Err(error.into())
}

/// One use of shared memory, from its `Open` to its `Close`.
struct Scope {
    open: Value,
    parent: Option<usize>,
    /// The calls that ask for its stages.
    questions: Vec<Value>,
}

impl Scope {
    /// The bytes of a stage, the most stages, and the bytes after them.
    fn asks(&self) -> [u64; 3] {
        [1, 2, 3].map(|index| self.open.operand(index).as_int().unwrap_or(0) as u64)
    }

    fn bytes(&self, stages: u64) -> u64 {
        let [stage, _, extra] = self.asks();
        (stage * stages + extra).next_multiple_of(ALIGNMENT)
    }
}

/// An entry's scopes, each after the one that holds it.
fn scopes(entry: Value) -> Vec<Scope> {
    let mut scopes = Vec::<Scope>::new();
    let mut seen = HashSet::from([entry.first_block()]);
    let mut pending = vec![(entry.first_block(), None::<usize>)];
    while let Some((block, mut within)) = pending.pop() {
        for call in block.instructions() {
            match (request_of(call), within) {
                (Some(TileOp::Open), parent) => {
                    within = Some(scopes.len());
                    scopes.push(Scope { open: call, parent, questions: Vec::new() });
                }
                (Some(TileOp::Stages), Some(scope)) => scopes[scope].questions.push(call),
                (Some(TileOp::Close), Some(scope)) => within = scopes[scope].parent,
                _ => {}
            }
        }
        pending.extend(
            block.successors().filter(|&next| seen.insert(next)).map(|next| (next, within)),
        );
    }
    scopes
}

/// Answers a kernel's requests, and gives the bytes of dynamic shared memory that it needs.
fn place(
    program: &Program,
    graph: &Graph,
    kernel: &Kernel,
    limit: u64,
    is_standalone: bool,
) -> std::result::Result<u32, Box<Diagnostic>> {
    let entry = program.named(&kernel.function);
    let own =
        Vec::from_iter(entry.instructions().filter_map(|call| Some((call, request_of(call)?))));
    let refuse = |why: String, at: Value| {
        let message = format!("kernel `{}` {why}", kernel.title());
        Diagnostic::error(message).at(program.sources.blame(at), "tiles are used here")
    };
    let arrays = graph.reach(entry).into_iter();
    let arrays =
        Vec::from_iter(arrays.filter(|any| any.address_space() == program.target.spaces.shared));
    if arrays.iter().any(|array| array.name() == DYNAMIC_SHARED) {
        let error = refuse("uses both tiles and dynamic shared memory".into(), own[0].0);
        return Err(error.help("declare the memory with `shared!`").into());
    }
    let size = |array: &Value| {
        let bytes = program.module.layout().size(array.content_type());
        bytes.next_multiple_of(array.alignment().max(16).into())
    };
    let others = arrays.iter().map(size).sum::<u64>().next_multiple_of(ALIGNMENT);

    // What each scope's inner ones take, with one stage each.
    let scopes = scopes(entry);
    let mut inner = vec![0; scopes.len()];
    for (index, scope) in scopes.iter().enumerate().rev() {
        if let Some(parent) = scope.parent {
            inner[parent] = (inner[index] + scope.bytes(1)).max(inner[parent]);
        }
    }
    let mut ranges = Vec::<(u64, u64)>::new();
    for (scope, inner) in scopes.iter().zip(inner) {
        let start = scope.parent.map_or(0, |parent| ranges[parent].1);
        let total = |stages| others + start + scope.bytes(stages) + inner;
        let Some(stages) = (1..=scope.asks()[1]).rfind(|&stages| total(stages) <= limit) else {
            let why =
                format!("needs {} bytes of shared memory, and the limit is {limit}", total(1));
            let note =
                "code for sm_90a may have 227 KiB, and code for any other GPU with tensor cores 99";
            return Err(refuse(why, scope.open).note(note).help("use smaller tiles").into());
        };
        ranges.push((start, start + scope.bytes(stages)));
        scope
            .questions
            .iter()
            .for_each(|call| call.replace_with(call.ty().constant(stages as i64)));
    }

    let bytes = ranges.iter().map(|&(_, end)| end).max().unwrap_or(0);
    let is_dynamic = others + bytes > MOST_STATIC && program.target.links_cuda;
    if is_dynamic && is_standalone {
        let error = refuse("can't be exported, as it uses tiles".into(), own[0].0);
        return Err(error.note("only Warplift's own launches give tiles their memory").into());
    }
    let memory = (bytes != 0).then(|| memory(program, entry, (!is_dynamic).then_some(bytes)));
    for (scope, (start, _)) in scopes.iter().zip(ranges) {
        let memory = memory.expect("a scope takes some");
        scope.open.replace_with(memory.to_generic().plus_bytes(start as i64));
    }
    // The check refuses a kernel that does not state its block.
    let threads = kernel.contract.bounds.block[0].max(128);
    for (call, request) in own {
        match request {
            TileOp::Threads => call.replace_with(call.ty().constant(threads.into())),
            TileOp::Close => call.erase(),
            _ => {}
        }
    }
    Ok(if is_dynamic { bytes as u32 } else { 0 })
}

/// An entry's own static array, or else the dynamic memory.
fn memory(program: &Program, entry: Value, static_bytes: Option<u64>) -> Value {
    let add = |name: &str, ty| {
        program
            .module
            .add_variable(name, ty, program.target.spaces.shared)
            .aligned(ALIGNMENT as u32)
    };
    let Some(bytes) = static_bytes else {
        return program
            .module
            .global(TILE_MEMORY)
            .unwrap_or_else(|| add(TILE_MEMORY, Type::bytes(0)));
    };
    let name = format!("{}{}tiles", symbol::bare(&entry.name()), symbol::SUFFIX);
    let array = add(&name, Type::bytes(bytes));
    array.set_initialiser(Type::bytes(bytes).undefined());
    array
}
