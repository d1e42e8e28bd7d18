//! The device library's functions that passes insert calls of, and that must be lifted beforehand.

use crate::lift::Helpers;
use crate::lower::{aarch64, operations, x86};
use crate::optimise::{intrinsics, library_calls, panic_messages};

pub const ALL: Helpers = Helpers {
    for_function: panic_messages::helpers,
    for_instruction: |instruction, layout| {
        let library = library_calls::helpers(instruction).iter().map(|&name| name.to_owned());
        let others = [intrinsics::helpers, x86::helpers, aarch64::helpers];
        let others = others.into_iter().flat_map(|helpers| helpers(instruction));
        library.chain(others).chain(operations::helper(instruction, layout)).collect()
    },
};
