//! Reads line tables: where in the source an instruction is, through inlining.

use std::path::PathBuf;
use std::ptr::null_mut;

use super::api::*;
use super::control::metadata_kind;
use super::{Module, Value, context, copy_text, list};

/// A function, or a block within one, in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope(Raw);

/// A place in one function's source.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub scope: Scope,
    /// From 1, or 0 where the optimiser merged several.
    pub line: u32,
    /// In characters from 1, or 0.
    pub column: u32,
    /// LLVM's own record of it, or null for a definition.
    pub(super) location: Raw,
}

impl Scope {
    /// Its source file.
    pub fn file(self) -> PathBuf {
        let file = LLVMDIScopeGetFile(self.0);
        if file.is_null() {
            return PathBuf::new();
        }
        PathBuf::from(copy_text(|len| LLVMDIFileGetDirectory(file, len)))
            .join(copy_text(|len| LLVMDIFileGetFilename(file, len)))
    }

    /// The name of the crate that defines it, which is its outermost namespace.
    pub fn crate_name(self) -> String {
        // Every scope's operands begin with its file and its parent, and a namespace's name is next.
        match super::control::operands(LLVMMetadataAsValue(context(), self.0))[..] {
            [_, parent, ..] if !parent.is_null() => Self(LLVMValueAsMetadata(parent)).crate_name(),
            [_, _, name, ..] if !name.is_null() => copy_text(|len| LLVMGetMDString(name, len)),
            _ => String::new(),
        }
    }

    /// The symbol of the function that it is, or lies in.
    pub fn symbol(self) -> String {
        // The C API has no accessors for these. A block's operands are its file and its parent; a
        // function's begin with its file, its parent, its name and its symbol.
        match super::control::operands(LLVMMetadataAsValue(context(), self.0))[..] {
            [_, parent] => Self(LLVMValueAsMetadata(parent)).symbol(),
            [_, _, name, symbol, ..] => [symbol, name]
                .into_iter()
                .find(|text| !text.is_null())
                .map_or_else(String::new, |text| copy_text(|len| LLVMGetMDString(text, len))),
            _ => String::new(),
        }
    }
}

impl Value {
    /// Where an instruction is, then where that function was inlined, and so on outwards.
    pub fn frames(self) -> impl Iterator<Item = Frame> {
        list(LLVMInstructionGetDebugLoc(self.0), LLVMDILocationGetInlinedAt).map(|location| Frame {
            scope: Scope(LLVMDILocationGetScope(location)),
            line: LLVMDILocationGetLine(location),
            column: LLVMDILocationGetColumn(location),
            location,
        })
    }

    /// Gives an instruction a label, which LLVM ignores and keeps in a copy of the module.
    pub fn add_label(self, name: &str) {
        let empty = LLVMMDNodeInContext2(context(), std::ptr::null(), 0);
        LLVMSetMetadata(self.0, metadata_kind(name), LLVMMetadataAsValue(context(), empty));
    }

    /// Takes a label from an instruction, if it has it.
    pub fn remove_label(self, name: &str) {
        LLVMSetMetadata(self.0, metadata_kind(name), std::ptr::null_mut());
    }

    /// Whether an instruction has a label.
    pub fn has_label(self, name: &str) -> bool {
        !LLVMGetMetadata(self.0, metadata_kind(name)).is_null()
    }

    /// Gives an instruction another's place.
    pub fn placed_as(self, other: Value) -> Self {
        LLVMInstructionSetDebugLoc(self.0, LLVMInstructionGetDebugLoc(other.0));
        self
    }

    /// Where a function is defined.
    pub fn definition_frame(self) -> Option<Frame> {
        let subprogram = LLVMGetSubprogram(self.0);
        (!subprogram.is_null()).then(|| Frame {
            scope: Scope(subprogram),
            line: LLVMDISubprogramGetLine(subprogram),
            column: 0,
            location: null_mut(),
        })
    }
}

impl Module {
    /// Replaces all debug information with a bare line number for each function and instruction,
    /// which the back end then states without any tables. `number` sees the old information.
    pub fn number_lines(&self, mut number: impl FnMut(Value) -> u32) {
        const DIRECTIVES_ONLY: i32 = 3;
        let mut numbered = |value: Value| (value, number(value));
        let lines = |function: Value| {
            (numbered(function), Vec::from_iter(function.instructions().map(&mut numbered)))
        };
        let functions: Vec<_> = self.definitions().map(lines).collect();
        self.strip_debug_info();
        let builder = LLVMCreateDIBuilder(self.0);
        let none = c"".as_ptr();
        let file = LLVMDIBuilderCreateFile(builder, c"lines".as_ptr(), 5, none, 0);
        #[rustfmt::skip]
        let _unit = LLVMDIBuilderCreateCompileUnit(
            builder, 1, file, none, 0, 1, none, 0, 0, none, 0, DIRECTIVES_ONLY, 0, 0, 0, none, 0, none, 0,
        );
        let ty = LLVMDIBuilderCreateSubroutineType(builder, file, null_mut(), 0, 0);
        for ((function, line), instructions) in functions {
            #[rustfmt::skip]
            let scope = LLVMDIBuilderCreateFunction(
                builder, file, none, 0, none, 0, file, line, ty, 0, 1, line, 0, 1,
            );
            LLVMSetSubprogram(function.0, scope);
            for (instruction, line) in instructions {
                let at = LLVMDIBuilderCreateDebugLocation(context(), line, 0, scope, null_mut());
                LLVMInstructionSetDebugLoc(instruction.0, at);
            }
        }
        LLVMDIBuilderFinalize(builder);
        LLVMDisposeDIBuilder(builder);
    }
}
