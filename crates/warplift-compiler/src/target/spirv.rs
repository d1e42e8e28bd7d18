//! OpenCL devices.

use warplift_abi::descriptor::OpKind;
use warplift_abi::target;

use super::{BackEnd, Processor, Target, nvptx};

/// Stands for a trap that has a fault of its own.
pub const UNKNOWN_FUNCTION: &str = "warplift.unknown_function";

pub const TARGET: Target = Target {
    family: target::SPIRV,
    processors: &[Processor { name: "spirv", level: 0, family: 0, version: 0, own_version: 0 }],
    optimiser: nvptx::any_gpu,
    entry_convention: 0,
    // They go in the bundle, and the loader holds launches to them.
    state_bounds: |_, _| {},
    back_end: BackEnd::Spirv,
    has_operation,
    shapes_panic_paths: false,
    stacks_registers: false,
    declares_names: |_| false,
    driver_functions: &[],
    unknown_function: UNKNOWN_FUNCTION,
    links_cuda: false,
    reserved_names: &[],
    reserved_prefixes: &[],
    update_assembly: None,
    sign_assembly: |_, _| None,
    half_assembly: |_| None,
    wide_product_assembly: |_| None,
    // A device's own limits are checked at each launch.
    shared_limit: |_| 64 * 1024,
    constant_limit: u64::MAX,
    ..nvptx::TARGET
};

fn has_operation(kind: OpKind, text: &str) -> bool {
    let is_borrowed = [TARGET.barrier, "llvm.nvvm.read.ptx.sreg.dynamic_smem_size"].contains(&text)
        || TARGET.launch_register(text).is_some();
    is_borrowed || super::is_intrinsic_of("llvm.spv.", kind, text)
}
