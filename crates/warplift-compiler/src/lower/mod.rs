//! Turns the host's IR into the device's.

pub mod aarch64;
pub mod aliasing;
pub mod barriers;
mod black_box;
pub mod calls;
pub mod constants;
mod cpu_features;
mod entries;
pub mod features;
mod futexes;
pub mod operations;
mod retarget;
mod shared;
pub mod tiles;
pub mod x86;

use crate::diagnostic::Result;
use crate::options::Build;
use crate::program::Program;

/// Whether a function's name is that of an instruction of the host's processor.
pub fn is_host_intrinsic(name: &str) -> bool {
    ["llvm.x86.", "llvm.aarch64."].iter().any(|prefix| name.starts_with(prefix))
}

/// Gives the names of the statics that may be caches of the processor's features.
pub fn run(program: &mut Program, build: &Build) -> Result<Vec<String>> {
    // First, since it makes every function `convergent` before LLVM can copy a barrier.
    retarget::run(program)?;

    calls::build(program, &build.files)?;
    operations::expand(program)?;
    futexes::run(&program.module, program.sources, &build.toolchain.target);
    // Whatever assembly these leave, and is no operation, is the host's and is emulated.
    black_box::run(program);
    aarch64::run(program);
    x86::run(program);
    let caches = cpu_features::fill(program);

    // These need the operations: a kernel aligns the dynamic shared memory that they declare.
    entries::build(program)?;
    shared::place(program)?;
    constants::place(program)?;
    // It must see every barrier, and come before any of LLVM's passes that read the promises.
    aliasing::run(program);

    program.verify()?;
    build.dump(&program.module, "2-lowered")?;
    Ok(caches)
}
