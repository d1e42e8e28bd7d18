//! The linker leaves functions, and each one's list of uses, in an order that depends on all the
//! kernels there are, and LLVM's choices follow that order. This replaces it by one that depends
//! on their paths alone.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::llvm::{Kind, Module, Value};
use crate::symbol;

/// The version of each crate, by the hash in its symbols.
pub type Versions = HashMap<String, String>;

pub fn run(module: &mut Module, versions: &Versions) {
    let mut functions: Vec<_> = module.definitions().collect();
    functions.sort_by_cached_key(|&function| rank(versions, function, &function.name()));
    functions.into_iter().for_each(|function| _ = function.move_to_end(module));
    // A copy's uses are listed in the order in which its instructions were made.
    *module = module.clone();
}

/// What orders globals of one path wherever the project lies: their crates' versions, then where
/// they are defined.
pub fn rank(
    versions: &Versions,
    global: Value,
    name: &str,
) -> (String, Option<(PathBuf, u32)>, String) {
    let with_hashes = symbol::path_with_hashes(name);
    let version = |part: &str| versions.get(&format!("{part:0>16}")).or(versions.get(part));
    let found: Vec<_> = with_hashes.split(['[', ']']).filter_map(version).cloned().collect();
    let frame = (global.kind() == Kind::Function).then(|| global.definition_frame()).flatten();
    let place = frame.map(|frame| (frame.scope.file(), frame.line));
    (format!("{} {}", symbol::path(name), found.join(" ")), place, name.to_owned())
}
