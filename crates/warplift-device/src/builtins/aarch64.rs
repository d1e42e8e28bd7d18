//! The integer instructions of AArch64 that crates ask for in assembly, and its hints and barriers.
//!
//! Only the zero and carry flags are kept, so the conditions that read others have no row.

use core::sync::atomic::{Ordering, fence};

/// A row is the names of an instruction, and its result from some operands and the width of the first.
macro_rules! rows {
    ($($($name:expr),+ => |$($operand:tt),*; $bits:tt| $result:expr;)*) => {$(
        const _: () = {
            #[inline(always)]
            fn run(x: u64, y: u64, z: u64, $bits: u32) -> u64 {
                let [$($operand,)* ..] = [x, y, z];
                let result = $result;
                result as _
            }
            const _: warplift_abi::aarch64::Row = run;
            substitute! { $(concat!("aarch64 ", $name) => run;)+ }
        };
    )*};
}
pub(super) use rows;

const ZERO: u64 = 1;
const CARRY: u64 = 2;

#[inline(always)]
fn barrier() -> u64 {
    fence(Ordering::SeqCst);
    0
}

rows! {
    "nop", "yield", "hint", "csdb", "sb", "isb", "isb.sy" => |_; _| 0;
    // The bit that asks for data-independent timing stays clear.
    "mrs.dit", "msr.dit" => |_; _| 0;
    "dmb", "dmb.sy", "dmb.ish", "dsb", "dsb.sy", "dsb.ish", "dsb.nsh" => |_; _| barrier();
    "mov" => |x; _| x;
    "mvn" => |x; _| !x;
    "neg" => |x; _| x.wrapping_neg();
    "add" => |x, y; _| x.wrapping_add(y);
    "sub" => |x, y; _| x.wrapping_sub(y);
    "and", "v.and" => |x, y; _| x & y;
    "bic" => |x, y; _| x & !y;
    "orr", "v.orr" => |x, y; _| x | y;
    "eor", "v.eor" => |x, y; _| x ^ y;
    "mul" => |x, y; _| x.wrapping_mul(y);
    "madd", "umaddl" => |x, y, z; _| x.wrapping_mul(y).wrapping_add(z);
    "umulh" => |x, y; _| x.carrying_mul(y, 0).1;
    "v.cmeq" => |x, y; _| u64::from(x == y).wrapping_neg();
    "v.shrn" => |x, count; _| x >> count;
    "cmp" => |x, y; _| u64::from(x == y) * ZERO + u64::from(x >= y) * CARRY;
    "tst" => |x, y; _| u64::from(x & y == 0) * ZERO;
}

macro_rules! conditions {
    ($($($code:literal)+ => |$flags:ident| $holds:expr;)*) => {
        rows! {$(
            $(concat!("csel.", $code)),+ => |x, y, $flags; _| if $holds { x } else { y };
            $(concat!("cset.", $code)),+ => |$flags; _| u64::from($holds);
            $(concat!("csetm.", $code)),+ => |$flags; _| u64::from($holds).wrapping_neg();
        )*}
    };
}

conditions! {
    "eq" => |flags| flags & ZERO != 0;
    "ne" => |flags| flags & ZERO == 0;
    "cs" "hs" => |flags| flags & CARRY != 0;
    "cc" "lo" => |flags| flags & CARRY == 0;
    "hi" => |flags| flags == CARRY;
    "ls" => |flags| flags != CARRY;
}

/// A processor with no optional features.
extern "C" fn capabilities(_kind: u64) -> u64 {
    0
}

substitute! {
    "getauxval" => capabilities;
}
