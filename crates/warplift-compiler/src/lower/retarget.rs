//! The host's IR unwinds, names its processor, and lets LLVM copy a barrier into the arms of a
//! branch. This drops the first two, and marks everything `convergent` before any pass can do so.

use crate::diagnostic::Result;
use crate::llvm::{Kind, Slot};
use crate::program::{PREBUILT, Program};

const HOST_ATTRIBUTES: &[&str] = &[
    "uwtable",
    "nonlazybind",
    "noredzone",
    "minsize",
    "optsize",
    "optnone",
    "ssp",
    "sspreq",
    "sspstrong",
];

/// A prebuilt function of more instructions than this stays a call. Its authors' own inliner left
/// it one, and formatting code would otherwise be copied into every caller.
const LARGEST_INLINED_PREBUILT: usize = 60;

pub fn run(program: &Program) -> Result {
    program.run("function(lower-invoke,unreachableblockelim)")?;
    for function in program.module.functions().filter(|function| !function.is_intrinsic()) {
        let large = || function.instructions().nth(LARGEST_INLINED_PREBUILT).is_some();
        if function.has_tag(PREBUILT) && large() {
            function.remove_attributes(Slot::Function, &["alwaysinline"]);
            function.mark(&["noinline"]);
        }
        function.clear_tags();
        function.remove_attributes(Slot::Function, HOST_ATTRIBUTES);
        function.mark(&["nounwind"]);
        // LLVM removes this again from the functions that it can show to have no need of it.
        function.mark(&["convergent"]);
        function.set_convention(0);
    }
    for call in program.module.instructions() {
        let Some(callee) = call.callee().filter(|callee| !callee.is_intrinsic()) else { continue };
        call.set_convention(0);
        call.mark(&["nounwind"]);
        // Only the callee says whether to inline, and it may be a substitute that says otherwise.
        call.remove_attributes(Slot::Function, &["noinline"]);
        if callee.kind() != Kind::Function {
            call.mark(&["convergent"]);
        }
    }
    Ok(())
}
