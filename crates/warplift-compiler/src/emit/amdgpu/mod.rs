//! AMD's back end, which gives code objects for HIP.
//!
//! The shared passes leave code that suits any GPU. The files here make it AMD's, and only then does
//! LLVM learn which processor it is for.

mod entries;
mod layout;
mod link;
mod miscompiles;
mod panics;
mod registers;
mod stack;

use warplift_abi::image;

use super::Job;
use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::llvm::{self, Machine, Value};
use crate::target::amdgpu::TARGET;

/// The address space of a thread's stack.
const PRIVATE: u32 = 5;

/// The oldest that has the sizes of a launch among its hidden arguments. ROCm loads it from 5.7.
const CODE_OBJECT_VERSION: u32 = 500;

/// Resolves what the new address spaces allow, and finds which registers each kernel can do without.
const SETTLE: &str = "always-inline,globaldce,\
    function(sroa,early-cse<memssa>,infer-address-spaces,amdgpu-promote-alloca-to-vector,sroa,\
    instcombine<no-verify-fixpoint>,simplifycfg),amdgpu-attributor";

pub fn emit(Job { program, build, module, processor }: Job, out: &mut image::Module) -> Result {
    // Even a comment in assembly must be parsed on its way to an object.
    llvm::enable_back_end("AMDGPU", &["AsmParser"]).map_err(|error| {
        Diagnostic::unsupported(format!("this toolchain's LLVM can't compile for AMD: {error}"))
            .help("use a toolchain from rustup")
    })?;
    let machine = Machine::new("amdgcn-amd-amdhsa", processor.name, miscompiles::FEATURES)?;
    layout::change(&module, &machine)?;
    module.add_flag("amdhsa_code_object_version", CODE_OBJECT_VERSION);
    panics::flatten(program, &module);
    entries::convert(&module, &out.kernels);
    stack::place(&module);
    registers::supply(&module);
    module.defined_globals().filter(|global| !global.is_local()).for_each(Value::protect);
    let broken = |why| Diagnostic::bug(format!("a pass left AMD's code malformed: {why}"));
    module.verify().map_err(broken)?;
    machine.run(&module, SETTLE)?;
    miscompiles::avoid(&module);

    if build.options.keep_assembly {
        let text = machine.emit_assembly(&module.clone())?;
        out.assembly = String::from_utf8_lossy(&text).into();
    }
    let object = machine.emit_object(&module)?;
    out.code = link::code_object(&build.toolchain.linker()?, &object)?;
    Ok(())
}
