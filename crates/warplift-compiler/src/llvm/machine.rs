//! A target machine, which runs LLVM's passes and its back end.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use super::api::*;
use super::{Module, Value, c_text, copy_bytes, copy_c_text, take_message};
use crate::Diagnostic;
use crate::diagnostic::Result;

/// One GPU architecture, as LLVM knows it.
///
/// Its divergence information is what keeps LLVM from unswitching a loop around a barrier.
pub struct Machine {
    raw: Raw,
    triple: CString,
    options: Raw,
}

impl Machine {
    /// The machine for a processor of a registered back end.
    pub fn new(triple: &str, processor: &str, features: &str) -> Result<Self> {
        const AGGRESSIVE: i32 = 3;
        let triple = c_text(triple);
        let (mut target, mut message) = (null_mut(), null());
        if LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message) != 0 {
            return Err(Diagnostic::bug(take_message(message)).into());
        }
        let owned = [processor, features].map(c_text);
        let [cpu, features] = owned.each_ref().map(|text| text.as_ptr());
        let raw = LLVMCreateTargetMachine(target, triple.as_ptr(), cpu, features, AGGRESSIVE, 0, 0);
        // A GPU's threads are its vector lanes. Wide memory accesses come from the back end.
        let options = LLVMCreatePassBuilderOptions();
        LLVMPassBuilderOptionsSetLoopVectorization(options, 0);
        LLVMPassBuilderOptionsSetLoopInterleaving(options, 0);
        LLVMPassBuilderOptionsSetSLPVectorization(options, 0);
        Ok(Self { raw, triple, options })
    }

    /// Gives a module this machine's triple and data layout.
    pub fn adopt(&self, module: &Module) {
        LLVMSetTarget(module.0, self.triple.as_ptr());
        let layout = LLVMCreateTargetDataLayout(self.raw);
        LLVMSetModuleDataLayout(module.0, layout);
        LLVMDisposeTargetData(layout);
    }

    /// Runs a pipeline, written as `opt -passes` takes it.
    pub fn run(&self, module: &Module, passes: &str) -> Result {
        outcome(LLVMRunPasses(module.0, c_text(passes).as_ptr(), self.raw, self.options))
    }

    /// Runs a pipeline as if no branch could diverge.
    pub fn run_ignoring_divergence(&self, module: &Module, passes: &str) -> Result {
        outcome(LLVMRunPasses(module.0, c_text(passes).as_ptr(), null_mut(), self.options))
    }

    /// Runs a pipeline of function passes on one function.
    pub fn run_on(&self, function: Value, passes: &str) -> Result {
        let passes = c_text(passes);
        outcome(LLVMRunPassesOnFunction(function.0, passes.as_ptr(), self.raw, self.options))
    }

    /// Compiles a module to assembly.
    pub fn emit_assembly(&self, module: &Module) -> Result<Vec<u8>> {
        self.emit(module, 0)
    }

    /// Compiles a module to an object file.
    pub fn emit_object(&self, module: &Module) -> Result<Vec<u8>> {
        self.emit(module, 1)
    }

    fn emit(&self, module: &Module, kind: i32) -> Result<Vec<u8>> {
        let (mut message, mut buffer) = (null(), null_mut());
        if LLVMTargetMachineEmitToMemoryBuffer(self.raw, module.0, kind, &mut message, &mut buffer)
            != 0
        {
            return Err(Diagnostic::bug(take_message(message)).into());
        }
        let code = copy_bytes(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
        LLVMDisposeMemoryBuffer(buffer);
        Ok(code)
    }
}

fn outcome(error: Raw) -> Result {
    if error.is_null() {
        return Ok(());
    }
    let message = LLVMGetErrorMessage(error);
    let text = copy_c_text(message);
    LLVMDisposeErrorMessage(message);
    Err(Diagnostic::bug(text).into())
}

impl Drop for Machine {
    fn drop(&mut self) {
        LLVMDisposePassBuilderOptions(self.options);
        LLVMDisposeTargetMachine(self.raw);
    }
}
