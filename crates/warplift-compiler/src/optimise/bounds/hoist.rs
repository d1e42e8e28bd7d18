//! Finds the instructions that a guard can run ahead of its region.

use crate::analysis::flow::{Flow, Loop};
use crate::analysis::symbolic::{Hoistable, is_available};
use crate::analysis::uniformity::Effect;
use crate::llvm::{Opcode, Value};
use crate::program::{Program, Scope};

/// The longest chain of instructions that a guard repeats.
const LONGEST_CHAIN: u32 = 16;

const PURE: [&str; 6] =
    ["llvm.umin.", "llvm.umax.", "llvm.smin.", "llvm.smax.", "llvm.usub.sat.", super::MARK];

/// Those that one thread can run before a loop. With no loop, those that can run at the start of a
/// kernel and are uniform across its block.
pub fn find(program: &Program, flow: &Flow, before: Option<&Loop>) -> Hoistable {
    let mut found = Hoistable::new();
    let blocks = before.map_or(&flow.blocks, |lp| &lp.blocks);
    for instruction in blocks.iter().flat_map(|block| block.instructions()) {
        let deeper = |most: u32, operand| match is_available(before, operand) {
            true => Some(most),
            false => Some(most.max(*found.get(&operand)?)),
        };
        if is_speculatable(program, instruction, before.is_none())
            && let Some(depth @ ..LONGEST_CHAIN) = instruction.operands().try_fold(0, deeper)
        {
            found.insert(instruction, depth + 1);
        }
    }
    found
}

/// Whether an instruction can run early, and gives what depends only on its operands, and on the
/// thread unless it must be `uniform`.
fn is_speculatable(program: &Program, instruction: Value, uniform: bool) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | ZExt | SExt | Trunc | ICmp => true,
        Select | ExtractValue | GetElementPtr => true,
        UDiv | SDiv | URem | SRem => instruction.operand(1).as_int() > Some(0),
        // A field of a kernel's parameter, such as what a closure captured.
        Load if uniform => {
            instruction.operand(0).base_and_offset(program.module.layout()).0.is_param_with("byval")
        }
        Call => {
            let name = instruction.callee_name().unwrap_or_default();
            let differs = Effect::of(program, instruction) == Effect::Index(Scope::Thread);
            program.target.launch_register(&name).is_some() && !(uniform && differs)
                || instruction.calls_any(&PURE)
        }
        _ => false,
    }
}
