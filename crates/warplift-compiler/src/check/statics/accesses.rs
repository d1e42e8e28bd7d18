//! What the optimised kernels do to a static, and to whatever it points to.

use std::cell::OnceCell;

use crate::analysis::pointers::is_bulk;
use crate::analysis::points_to::{Pointee, PointsTo};
use crate::analysis::reach::Reach;
use crate::llvm::{Opcode, Scope, Update, Value};
use crate::program::Program;
use crate::source::{Author, standard_file};

/// What an atomic access is for, going by who wrote it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// A value that has its own initialiser, as a `LazyLock` does.
    Lazy,
    /// A cell that is given an initialiser where it is used, as a `OnceLock` is.
    Once,
    /// A dependency's own cache, in a static of its own.
    Cache,
    /// Anything else, such as a lock or a counter.
    State,
}

/// A kernel or an export, which is analysed when the first static asks.
pub struct Kernel<'a> {
    pub reach: Reach,
    pub points_to: OnceCell<PointsTo<'a>>,
}

pub struct Accesses {
    pub writes: bool,
    /// Those of the atomic ones, in order and once each.
    pub purposes: Vec<Purpose>,
}

/// The standard library's types that hold no cell, unless their arguments do.
const PLAIN: [&str; 9] = [
    "alloc::",
    "core::num::",
    "core::ops::range::",
    "core::option::",
    "core::result::",
    "half::",
    "std::collections::",
    "std::hash::",
    "std::sync::lazy_lock::",
];

impl Accesses {
    /// `is_users` says whether the user's own crate declares the static.
    pub fn of<'a>(
        program: &Program<'a>,
        variable: Value,
        kernels: &[&Kernel<'a>],
        is_users: bool,
    ) -> Self {
        let own = [Pointee::Object(variable), Pointee::Earlier(Some(variable))];
        let mut writes = false;
        let mut purposes = Vec::new();
        // The analysis does not tell a struct's fields apart, so these may be of something else.
        let mut doubtful = Vec::new();
        let mut lazies_are_plain = true;
        for Kernel { reach, points_to } in kernels {
            let points_to = points_to.get_or_init(|| PointsTo::new(program, reach));
            let touches = |address: &Value| {
                address.ty().is_pointer()
                    && points_to.of(*address).any(|pointee| own.contains(&pointee))
            };
            let is_elsewhere = |pointee: Pointee| match pointee {
                Pointee::Object(object) => object.is_global() && object != variable,
                _ => !own.contains(&pointee),
            };
            writes |= points_to.escaped().any(|pointee| pointee == Pointee::Object(variable));
            for instruction in reach.functions().flat_map(Value::instructions) {
                writes |= written(instruction).filter(touches).is_some();
                // An operation may be an atomic one.
                let is_operation = program
                    .operation(instruction)
                    .is_some_and(|operation| operation.name != "black_box");
                let (address, purpose) = match instruction.atomic_address().filter(touches) {
                    Some(address) => (Some(address), purpose(program, instruction, is_users)),
                    None if is_operation => {
                        (instruction.args().into_iter().find(touches), Some(Purpose::State))
                    }
                    None => continue,
                };
                let Some((address, purpose)) = address.zip(purpose) else { continue };
                writes |= is_operation;
                lazies_are_plain &= purpose != Purpose::Lazy || holds_plain_data(instruction);
                let is_doubtful =
                    purpose == Purpose::State && points_to.of(address).any(is_elsewhere);
                if is_doubtful { &mut doubtful } else { &mut purposes }.push(purpose);
            }
        }
        if !(purposes.contains(&Purpose::Lazy) && lazies_are_plain) {
            purposes.extend(doubtful);
        }
        purposes.sort_unstable();
        purposes.dedup();
        Self { writes, purposes }
    }
}

fn written(instruction: Value) -> Option<Value> {
    match instruction.opcode() {
        Opcode::Store => Some(instruction.operand(1)),
        Opcode::AtomicRmw | Opcode::CmpXchg => Some(instruction.operand(0)),
        Opcode::Call if is_bulk(instruction) => Some(instruction.operand(0)),
        _ => None,
    }
}

/// A standard function's file, or another's path, in lower case.
fn name_of(scope: Scope) -> String {
    let file = scope.file();
    standard_file(&file).map_or_else(|| scope.path(), str::to_owned).to_lowercase()
}

/// It has none if it only counts an `Arc`'s owners, or is the slow path that every `Once` shares.
fn purpose(program: &Program, access: Value, is_users: bool) -> Option<Purpose> {
    let scopes = access.frames().map(|frame| frame.scope);
    let scopes: Vec<_> = scopes.filter(|&scope| !name_of(scope).starts_with("core/")).collect();
    let Some(&innermost) = scopes.first() else { return Some(Purpose::State) };
    let has = |scope: Scope, words: &[&str]| words.iter().any(|word| name_of(scope).contains(word));
    let author = program.sources.author(innermost);
    if matches!(author, Author::User | Author::Warplift)
        || has(innermost, &["mutex", "rwlock", "condvar", "barrier", "mpmc"])
    {
        return Some(Purpose::State);
    }
    let cell: Vec<_> = scopes.iter().take_while(|&&scope| has(scope, &["once", "lazy"])).collect();
    let counts = access.opcode() == Opcode::AtomicRmw && access.update() != Update::Exchange;
    match author {
        _ if cell.iter().any(|&&scope| has(scope, &["lazy"])) => Some(Purpose::Lazy),
        _ if cell.iter().any(|&&scope| !name_of(scope).starts_with("std/src/sys/")) => {
            Some(Purpose::Once)
        }
        Author::Standard => None,
        _ if is_users || counts => Some(Purpose::State),
        _ => Some(Purpose::Cache),
    }
}

/// Whether an access is of a `LazyLock` whose type shows that nothing in it can change.
fn holds_plain_data(access: Value) -> bool {
    let mut paths = access.frames().map(|frame| frame.scope.path());
    let Some(force) = paths.find(|path| path.starts_with("<std::sync::lazy_lock::LazyLock<"))
    else {
        return false;
    };
    let ty = force.rsplit_once(">::").map_or(&*force, |(ty, _)| ty);
    let mut words = ty.split(|next: char| !next.is_alphanumeric() && !"_:".contains(next));
    !ty.contains('*')
        && words
            .all(|word| !word.contains("::") || PLAIN.iter().any(|start| word.starts_with(start)))
}
