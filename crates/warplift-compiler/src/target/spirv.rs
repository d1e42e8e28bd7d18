//! OpenCL devices.

use warplift_abi::arch::Features;
use warplift_abi::target;

use super::{Assembly, BackEnd, LATE, Processor, Register, Spaces, Target, nvptx};

/// Stands for a trap that has a fault of its own.
pub const UNKNOWN_FUNCTION: &str = "warplift.unknown_function";

pub const TARGET: Target = Target {
    bit: target::SPIRV,
    processors: &[Processor {
        name: "spirv",
        features: Features::NONE,
        is_specific: false,
        version: 0,
    }],
    optimiser: nvptx::any_gpu,
    entry_convention: 0,
    // They go in the bundle, and the loader holds launches to them.
    state_bounds: |_, _| {},
    back_end: BackEnd::Spirv,
    shapes_panic_paths: false,
    stacks_registers: false,
    assembly: Assembly::none(|_| "r"),
    spaces: Spaces { global: 1, shared: 3, constant: 4 },
    launch_registers: launch_registers! {
        thread: "warplift.late.thread.", threads: "warplift.late.threads.",
        block: "warplift.late.block.", blocks: "warplift.late.blocks."
    },
    launch_sizes: &[],
    intrinsic_prefix: LATE,
    unaligned_forms: &[],
    driver_functions: &[],
    unknown_function: UNKNOWN_FUNCTION,
    links_cuda: false,
    reserved_names: &[],
    reserved_prefixes: &[],
    is_local: "warplift.late.is_private",
    scopes: ["block", "device", ""],
    widest_access: 16,
    // A device's own limits are checked at each launch.
    shared_limit: |_| 64 * 1024,
    block_shared_limit: |_| 64 * 1024,
    constant_limit: u64::MAX,
    param_limit: 4096,
};
