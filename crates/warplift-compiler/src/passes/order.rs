//! The linker leaves functions, and each one's list of uses, in an order that depends on all the
//! kernels there are, and LLVM's choices follow that order. This replaces it by one that depends
//! on their paths alone.

use super::names::rank;
use crate::program::Program;

pub fn run(program: &mut Program) {
    let mut functions: Vec<_> = program.module.definitions().collect();
    functions.sort_by_cached_key(|&function| rank(program, function, &function.name()));
    functions.into_iter().for_each(|function| _ = function.move_to_end(&program.module));
    // A copy's uses are listed in the order in which its instructions were made.
    program.module = program.module.clone();
}
