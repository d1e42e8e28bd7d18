//! A module: its globals, reading it lazily from bitcode, and linking.

use std::ptr::{null, null_mut};

use super::api::*;
use super::{Layout, Type, Value, c_text, context, copy_text, list, take_errors, take_message};

/// An LLVM module.
pub struct Module(pub(super) Raw);

impl Module {
    /// An empty module.
    pub fn new(name: &str) -> Self {
        Self(LLVMModuleCreateWithNameInContext(c_text(name).as_ptr(), context()))
    }

    /// Reads the globals of a bitcode file. Function bodies wait for [`Self::materialise`].
    pub fn read_lazily(bitcode: &[u8]) -> Result<Self, String> {
        let buffer = memory_buffer(bitcode);
        let mut module = null_mut();
        // The module takes the buffer over, but only if it can be read.
        if LLVMGetBitcodeModuleInContext2(context(), buffer, &mut module) != 0 {
            LLVMDisposeMemoryBuffer(buffer);
            return Err(take_errors());
        }
        Ok(Self(module))
    }

    /// Parses textual IR. From then on, this thread's values keep their names.
    pub fn parse(text: &str) -> Result<Self, String> {
        LLVMContextSetDiscardValueNames(context(), 0);
        let buffer = memory_buffer(text.as_bytes());
        let (mut module, mut message) = (null_mut(), null());
        let failed = LLVMParseIRInContext2(context(), buffer, &mut module, &mut message) != 0;
        LLVMDisposeMemoryBuffer(buffer);
        if failed { Err(take_message(message)) } else { Ok(Self(module)) }
    }

    /// Reads one function's body. The C API has no call for it, but running no passes does it.
    pub fn materialise(&self, function: Value) {
        let manager = LLVMCreateFunctionPassManagerForModule(self.0);
        LLVMRunFunctionPassManager(manager, function.0);
        LLVMDisposePassManager(manager);
    }

    /// Moves in `other`'s external definitions, and whatever local ones they refer to.
    pub fn link(&self, other: Module) -> Result<(), String> {
        let other = std::mem::ManuallyDrop::new(other);
        if LLVMLinkModules2(self.0, other.0) == 0 { Ok(()) } else { Err(take_errors()) }
    }

    /// Runs LLVM's verifier.
    pub fn verify(&self) -> Result<(), String> {
        const RETURN_STATUS: i32 = 2;
        let mut message = null();
        let broken = LLVMVerifyModule(self.0, RETURN_STATUS, &mut message) != 0;
        let message = take_message(message);
        if broken { Err(message) } else { Ok(()) }
    }

    /// The name that rustc gave the codegen unit.
    pub fn source_name(&self) -> String {
        copy_text(|len| LLVMGetSourceFileName(self.0, len))
    }

    /// The sizes and offsets of types in this module.
    pub fn layout(&self) -> Layout {
        Layout(LLVMGetModuleDataLayout(self.0))
    }

    /// Drops the module-level assembly.
    pub fn clear_assembly(&self) {
        LLVMSetModuleInlineAsm2(self.0, c"".as_ptr(), 0);
    }

    /// Tells the back end a number.
    pub fn add_flag(&self, key: &str, number: u32) {
        const MUST_AGREE: i32 = 0;
        let value = LLVMValueAsMetadata(Type::int(32).constant(number.into()).0);
        LLVMAddModuleFlag(self.0, MUST_AGREE, key.as_ptr().cast(), key.len(), value);
    }

    /// Adds a node of constants and [texts](Value::metadata_text) to the metadata of this name.
    pub fn add_metadata(&self, name: &str, parts: &[Value]) {
        let parts = Vec::from_iter(parts.iter().map(|part| LLVMValueAsMetadata(part.0)));
        let node = LLVMMDNodeInContext2(context(), parts.as_ptr(), parts.len());
        let node = LLVMMetadataAsValue(context(), node);
        LLVMAddNamedMetadataOperand(self.0, c_text(name).as_ptr(), node);
    }

    /// Lists globals in `llvm.used`, so that no optimiser or linker deletes them.
    pub fn keep_used(&self, globals: &[Value]) {
        const APPENDING: i32 = 7;
        let pointers = Vec::from_iter(globals.iter().map(|global| global.to_generic().0));
        let list =
            Value(LLVMConstArray2(Type::pointer().0, pointers.as_ptr(), pointers.len() as _));
        let used = self.define_variable("llvm.used", list, 0);
        LLVMSetLinkage(used.0, APPENDING);
        LLVMSetSection(used.0, c"llvm.metadata".as_ptr());
    }

    /// Replaces the data layout.
    pub fn set_layout(&self, layout: &str) {
        LLVMSetDataLayout(self.0, c_text(layout).as_ptr());
    }

    /// Drops all debug information.
    pub fn strip_debug_info(&self) {
        LLVMStripModuleDebugInfo(self.0);
    }

    /// Its functions, declared or defined.
    pub fn functions(&self) -> impl Iterator<Item = Value> + use<> {
        list(LLVMGetFirstFunction(self.0), LLVMGetNextFunction).map(Value)
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = Value> + use<> {
        self.functions().filter(|function| !function.is_declaration())
    }

    /// Every instruction. The current one may be erased.
    pub fn instructions(&self) -> impl Iterator<Item = Value> + use<> {
        self.functions().flat_map(Value::instructions)
    }

    /// Its global variables, declared or defined.
    pub fn variables(&self) -> impl Iterator<Item = Value> + use<> {
        list(LLVMGetFirstGlobal(self.0), LLVMGetNextGlobal).map(Value)
    }

    /// Its functions, variables and aliases.
    pub fn globals(&self) -> impl Iterator<Item = Value> + use<> {
        let aliases = list(LLVMGetFirstGlobalAlias(self.0), LLVMGetNextGlobalAlias).map(Value);
        self.functions().chain(self.variables()).chain(aliases)
    }

    /// Those of them that it defines.
    pub fn defined_globals(&self) -> impl Iterator<Item = Value> + use<> {
        self.globals().filter(|global| !global.is_declaration())
    }

    /// The function, variable or alias of this name.
    pub fn global(&self, name: &str) -> Option<Value> {
        [LLVMGetNamedFunctionWithLength, LLVMGetNamedGlobalWithLength, LLVMGetNamedGlobalAlias]
            .iter()
            .find_map(|find| Value::new(find(self.0, name.as_ptr().cast(), name.len())))
    }

    /// The calls of the function of this name, if there is one.
    pub fn calls_of(&self, name: &str) -> Vec<Value> {
        self.global(name).map_or_else(Vec::new, Value::calls)
    }

    /// Declares a new function, under a variation of `name` if that is taken.
    pub fn add_function(&self, name: &str, ty: Type) -> Value {
        Value(LLVMAddFunction(self.0, c_text(name).as_ptr(), ty.0))
    }

    /// The function of this name, which is declared if there is none.
    pub fn declare(&self, name: &str, ty: Type) -> Value {
        self.global(name).unwrap_or_else(|| self.add_function(name, ty))
    }

    /// Defines a new variable in an address space.
    pub fn define_variable(&self, name: &str, initialiser: Value, space: u32) -> Value {
        let variable = self.add_variable(name, initialiser.ty(), space);
        variable.set_initialiser(initialiser);
        variable
    }

    /// Declares a new variable in an address space.
    pub fn add_variable(&self, name: &str, ty: Type, space: u32) -> Value {
        Value(LLVMAddGlobalInAddressSpace(self.0, ty.0, c_text(name).as_ptr(), space))
    }

    /// Names the target, for a back end that this process does not have.
    pub fn set_triple(&self, triple: &str) {
        LLVMSetTarget(self.0, c_text(triple).as_ptr());
    }
}

fn memory_buffer(bytes: &[u8]) -> Raw {
    LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), c"input".as_ptr())
}

impl Clone for Module {
    fn clone(&self) -> Self {
        Self(LLVMCloneModule(self.0))
    }
}

impl std::fmt::Display for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&take_message(LLVMPrintModuleToString(self.0)))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        LLVMDisposeModule(self.0);
    }
}
