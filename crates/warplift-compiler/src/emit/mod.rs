//! Makes the checked program ready for a loader, and hands it to the target's back end.

mod amdgpu;
pub mod atomics;
pub mod dependent_launch;
mod exports;
pub mod function_pointers;
mod globals;
pub mod half_pairs;
pub mod halves;
mod hashes;
pub mod interface;
mod lines;
mod modules;
mod names;
pub mod narrow_indices;
pub mod predicates;
mod ptx;
pub mod short_panics;
pub mod sign_bits;
pub mod sites;
mod spirv;
mod standalone;
mod unique;
pub mod warp_reductions;

use warplift_abi::image::{Relocation, Site, Static};

pub use modules::Modules;
pub use spirv::Llc;
pub use unique::Names;

use crate::DebugInfo;
use crate::diagnostic::Result;
use crate::lift::Found;
use crate::llvm::Module;
use crate::options::Build;
use crate::program::{Kernel, Program};
use crate::target::Processor;

/// What the loader is told of the code.
pub struct Tables<'a> {
    /// As in [`Found`].
    pub left_out: &'a [(Kernel, String)],
    pub statics: Vec<Static>,
    pub sites: Vec<Site>,
    pub relocations: Vec<Relocation>,
}

/// What a back end makes one module of the image from.
pub struct Job<'a> {
    pub program: &'a Program<'a>,
    pub build: &'a Build<'a>,
    /// A copy of the program's, with only this processor's kernels. The entries are external, and so
    /// is each variable that the runtime may look for.
    pub module: Module,
    pub processor: &'static Processor,
}

pub fn run(
    program: &mut Program,
    build: &Build,
    found: &Found,
    interface: &mut interface::Interface,
    out: &mut Modules,
) -> Result {
    // These write assembly, which the checks would take for the host's.
    atomics::run(program)?;
    sign_bits::run(&program.module, program.target);
    half_pairs::run(program)?;
    halves::run(program, &program.module, &build.choice.processors)?;

    // The next two hash the final names.
    let statics = names::run(program, found)?;
    // cuda-gdb needs each function to be the one that its tables describe.
    if !(program.target.links_cuda && build.options.debug_info == DebugInfo::Full) {
        function_pointers::run(program, build.is_standalone() || !build.files.names().is_empty())?;
    }
    let sites = sites::run(program)?;
    short_panics::run(program)?;
    narrow_indices::run(&program.module);
    // It orders the variables, so it follows their naming.
    let relocations = globals::place(program)?;
    if build.is_standalone() {
        standalone::run(program, &relocations);
    }
    exports::finish(program);
    program.verify()?;
    build.dump(&program.module, "5-final")?;

    let tables = Tables { left_out: &found.left_out, statics, sites, relocations };
    if build.options.standalone {
        interface::describe(program, interface);
    }
    if build.is_standalone() && build.options.nvvm_ir {
        interface.nvvm_ir = Some(ptx::nvvm::write(program, build.choice, &tables.statics)?);
    }
    modules::run(program, build, &tables, out)
}
