//! A crate that asks which features the processor has keeps the answer in a static, so the optimiser
//! could never drop its paths for AVX. This fills those caches with "none", for good.
//!
//! Code that runs `cpuid` itself gets the same answer from the device library.

use crate::llvm::{Kind, Type, Value};
use crate::program::Program;
use crate::symbol;

/// The words behind `is_x86_feature_detected!`. The top bit of each says that it has been filled.
const STANDARD_CACHE: &str = "std_detect::detect::cache::CACHE";

pub fn run(program: &Program) {
    let variables: Vec<_> = program.module.variables().filter(|it| !it.is_declaration()).collect();
    for cache in variables {
        let (path, size) =
            (symbol::path(&cache.name()), program.module.layout().size(cache.content_type()));
        let contents = if path == STANDARD_CACHE {
            Value::constant_array(&vec![Type::int(64).constant(i64::MIN); size as usize / 8])
        } else if size == 1 && is_of_cpufeatures(cache, &path) {
            Type::int(8).zero()
        } else {
            continue;
        };
        let filled = program.module.add_variable("", contents.ty(), 0).aligned(cache.alignment());
        filled.set_initialiser(contents);
        filled.set_read_only(true);
        cache.supplant_with(filled, filled);
    }
}

/// Whether `cpufeatures::new!` declared a static, which it does in a module of the caller's crate.
fn is_of_cpufeatures(cache: Value, path: &str) -> bool {
    let Some(module) = path.strip_suffix("STORAGE") else { return false };
    let readers = [format!("{module}init_get"), format!("<{module}InitToken>::get")];
    let users = cache.users().into_iter().filter(|user| user.kind() == Kind::Instruction);
    users.flat_map(Value::frames).any(|it| readers.contains(&symbol::path(&it.scope.symbol())))
}
