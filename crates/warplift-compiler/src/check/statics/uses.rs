//! The places in unoptimised code that name a static, and what each does with it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::analysis::pointers::{Role, Walk, roles};
use crate::diagnostic::Result;
use crate::llvm::{Block, Kind, Layout, Opcode, Slot, Value};
use crate::source::{Author, Sources};
use crate::traverse::closure;
use crate::{Place, symbol};

/// Where code runs, which decides the branches on `on_device()`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

/// An instruction that names a static, or a constant that points to it.
#[derive(Clone, Copy)]
pub struct Mention {
    pub instruction: Value,
    pub is_direct: bool,
}

/// What one mention does.
pub struct Use {
    /// The path of the function in the source.
    pub function: String,
    pub place: Option<Place>,
    pub only_reads: bool,
    /// Whether it hands over something that depends on its function's arguments.
    pub is_given_values: bool,
    /// Whether it runs a once-cell's initialiser, as `get_or_init` does.
    pub initialises: bool,
    /// Whether it is a once-cell's `set`, or only names a constant that points to the static.
    pub may_set: bool,
    /// The functions that it hands the static to, and those that it hands over with it.
    pub callees: Vec<String>,
}

/// The variables and instructions of its own module that use a global, where they can run.
pub fn users(global: Value, side: Side) -> Vec<Value> {
    let mut found = Vec::new();
    let mut live = HashMap::new();
    let mut pending = global.users();
    while let Some(user) = pending.pop() {
        match user.kind() {
            Kind::Instruction => {
                let blocks = live
                    .entry(user.function())
                    .or_insert_with(|| live_blocks(user.function(), side));
                found.extend(blocks.contains(&user.block()).then_some(user));
            }
            Kind::Variable => found.push(user),
            _ => pending.extend(user.users()),
        }
    }
    found
}

fn live_blocks(function: Value, side: Side) -> IndexSet<Block> {
    let next = |block: Block| match block.choice() {
        Some((condition, [then, otherwise])) if asks_for_side(condition) => {
            vec![if side == Side::Device { then } else { otherwise }]
        }
        _ => block.successors().collect(),
    };
    closure(function.blocks().next(), next)
}

/// Lifting has replaced the device's with the function that is always true.
fn asks_for_side(condition: Value) -> bool {
    let names = ["warplift_device::substitute::on_device", "warplift_device::substitute::always"];
    condition.callee_name().is_some_and(|name| names.contains(&&*symbol::path(&name)))
}

/// The mentions of a static, given the `users` of any global.
pub fn find(
    variable: Value,
    mut users: impl FnMut(Value) -> Result<Vec<Value>>,
) -> Result<Vec<Mention>> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![variable];
    while let Some(global) = pending.pop() {
        for user in users(global)?.into_iter().filter(|&user| seen.insert(user)) {
            match user.kind() {
                Kind::Variable => pending.push(user),
                _ => found.push(Mention { instruction: user, is_direct: global == variable }),
            }
        }
    }
    Ok(found)
}

impl Use {
    pub fn new(sources: Sources, layout: Layout, variable: Value, mention: Mention) -> Self {
        let Mention { instruction, is_direct } = mention;
        let name = variable.name();
        let leads_to_static = |&operand: &Value| {
            let mut found = false;
            operand.for_each_global(&mut |global| {
                found |=
                    if is_direct { global.name() == name } else { global.kind() == Kind::Variable }
            });
            found
        };
        let addresses = instruction.operands().filter(leads_to_static);
        let sinks: Vec<_> =
            addresses.flat_map(|address| sinks(instruction, address, layout)).collect();
        let acting = sinks.iter().filter(|&&sink| !reads(sink));
        let mut callees = Vec::new();
        let mut is_given_values = false;
        for &sink in acting.clone() {
            let operands =
                if sink.callee().is_some() { sink.args() } else { sink.operands().collect() };
            let slots = (0..).map(Slot::Param).zip(operands);
            let is_result = |slot| sink.callee().is_some() && sink.has_attribute(slot, "sret");
            for (_, operand) in slots.filter(|&(slot, _)| !is_result(slot)) {
                is_given_values |= may_store(sources, sink) && varies(operand, layout);
                callees.extend(functions_in(operand));
            }
            callees.extend(sink.callee().map(Value::path));
        }

        // rustc may have inlined other crates' code into the function that names the static.
        let owner = crate_of(&symbol::path(&name)).to_owned();
        let paths: Vec<_> = instruction.frames().map(|frame| frame.scope.path()).collect();
        let mut frames = instruction.frames().zip(&paths);
        let own = paths.iter().find(|path| crate_of(path) == owner);
        let any = frames.find(|(frame, _)| sources.author(frame.scope) != Author::Standard);
        let function = own.or(any.map(|(_, path)| path)).cloned();
        let called = paths.iter().chain(&callees).filter(|path| crate_of(path) != owner);
        let is_of_cell =
            |path: &&String| ["once", "lazy"].iter().any(|word| path.to_lowercase().contains(word));
        let methods: Vec<_> = called.filter(is_of_cell).collect();
        // Only a method that takes an initialiser has generic arguments of its own.
        let initialises =
            methods.iter().any(|path| path.ends_with('>') || path.ends_with("Once>::call"));
        let sets = |path: &&String| path.ends_with(">::set") || path.contains("try_insert");
        Self {
            initialises,
            may_set: !is_direct || methods.iter().any(sets),
            function: function.unwrap_or_else(|| symbol::path(&instruction.function().name())),
            place: sources.blame(instruction),
            only_reads: is_direct && acting.count() == 0,
            is_given_values,
            callees,
        }
    }
}

fn crate_of(path: &str) -> &str {
    path.trim_start_matches('<').split("::").next().unwrap_or_default()
}

/// The instructions that do something with an address that `user` has, beyond making another of it.
fn sinks(user: Value, address: Value, layout: Layout) -> Vec<Value> {
    let own = roles(address, user, layout).into_iter().map(|role| (user, role));
    let is_derived = own.clone().any(|(_, role)| matches!(role, Role::Derived(_)));
    let later = is_derived.then(|| Walk::new(user, layout)).into_iter().flatten();
    let acts = |&(user, role): &(Value, Role)| match role {
        Role::Derived(_) | Role::Compared => false,
        // A debug build keeps each variable where a debugger can see it.
        Role::Stored => user.opcode() != Opcode::Store || !is_never_read(user.operand(1)),
        _ => true,
    };
    own.chain(later.map(|used| (used.user, used.role))).filter(acts).map(|(user, _)| user).collect()
}

fn is_never_read(slot: Value) -> bool {
    let writes = |user: &Value| user.opcode() == Opcode::Store && user.operand(0) != slot;
    slot.opcode() == Opcode::Alloca && slot.users().iter().all(writes)
}

/// Whether an instruction may put its other operands in the static. A dependency hands out the
/// address of what it has cached, and stores only through atomics and once-cells.
fn may_store(sources: Sources, sink: Value) -> bool {
    let is_users = sources.caller(sink) == Some(Author::User);
    let is_cell = |path: String| ["atomic", "once", "lazy"].iter().any(|word| path.contains(word));
    sink.atomic_address().is_some()
        || sink.callee().is_some_and(|callee| is_users || is_cell(callee.path().to_lowercase()))
}

fn reads(sink: Value) -> bool {
    let is_atomic_load = |path: String| {
        path.trim_start_matches('<').starts_with("core::sync::atomic::")
            && (path.ends_with("::load") || path.contains("::atomic_load::<"))
    };
    sink.opcode() == Opcode::Load || sink.callee().map(Value::path).is_some_and(is_atomic_load)
}

/// Whether a value, or what it points to on the stack, depends on its function's parameters.
fn varies(value: Value, layout: Layout) -> bool {
    let sources = |value: Value| match value.kind() {
        Kind::Instruction if value.opcode() == Opcode::Alloca => written_to(value, layout),
        Kind::Instruction => value.operands().collect(),
        _ => Vec::new(),
    };
    let is_given =
        |source: Value| source.kind() == Kind::Parameter && !source.is_param_with("sret");
    closure([value], sources).into_iter().any(is_given)
}

/// The operands of whatever may write to a stack slot.
fn written_to(slot: Value, layout: Layout) -> Vec<Value> {
    // A call's result is its first argument.
    let writes = Walk::new(slot, layout);
    let writes = writes.filter(|used| matches!(used.role, Role::Written | Role::Argument(0)));
    writes.flat_map(|used| used.user.operands()).collect()
}

/// The functions that an operand is, or that it holds as a vtable does.
fn functions_in(operand: Value) -> Vec<String> {
    let mut found = Vec::new();
    let is_table = operand.kind() == Kind::Variable && operand.is_read_only();
    let holder = operand.initialiser().filter(|_| is_table).unwrap_or(operand);
    holder.for_each_global(&mut |global| {
        found.extend((global.kind() == Kind::Function).then(|| global.path()));
    });
    found
}
