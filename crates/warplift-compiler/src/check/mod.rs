//! Refuses what a GPU can't run, or would run wrongly.
//!
//! The checks come after optimisation, so that dead code is no error. Only `tiles` and `barriers` come sooner, and
//! the second says why. They change nothing, except that `launches` names kernels, and takes some out.

pub mod advice;
pub mod barriers;
mod copy_sources;
mod imports;
pub mod launches;
pub mod shared_limit;
pub mod statics;
pub mod tiles;
pub mod validate;

use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::options::Build;
use crate::program::Program;

pub fn run(
    program: &Program,
    build: &Build,
    lifted: &statics::Lifted,
    warnings: &mut Vec<Diagnostic>,
) -> Result {
    let options = build.options;
    // With libNVVM's IR, NVIDIA's linker may supply them.
    if !(options.nvvm_ir && program.target.links_cuda) {
        imports::run(program, &build.files)?;
    }
    // The others assume that every function which is called has a body, or is known.
    validate::run(program)?;

    statics::check(program, lifted, build.toolchain, &options.separate_statics)?;
    if options.advise {
        warnings.extend(advice::run(program));
    }
    copy_sources::run(program)?;
    shared_limit::run(program, &build.choice.processors)
}
