//! AMD's GPUs.

use warplift_abi::arch::{Feature, Features};
use warplift_abi::descriptor::Bounds;
use warplift_abi::target;

use super::{Assembly, BackEnd, Processor, Register, Spaces, Target};
use crate::llvm::Value;

macro_rules! processors {
    ($($features:tt: $($name:ident)*;)*) => {
        &[$($(Processor {
            name: stringify!($name),
            features: processors!(@features $features),
            is_specific: true,
            version: 0,
        },)*)*]
    };
    (@features [$($feature:ident)*]) => { Features::NONE$(.with(Feature::$feature))* };
}

pub const TARGET: Target = Target {
    bit: target::AMDGPU,
    processors: processors![
        [Wave64 Mfma]: gfx90a gfx942 gfx950;
        [Wave32]: gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036;
        [Wave32 Wmma]: gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153;
        [Wave32]: gfx1200 gfx1201;
    ],
    optimiser: super::nvptx::any_gpu,
    // AMD's own convention forbids the parameters that the shared passes work with.
    entry_convention: 0,
    state_bounds,
    back_end: BackEnd::Amdgpu,
    shapes_panic_paths: false,
    stacks_registers: false,
    assembly: Assembly::none(|_| "v"),
    spaces: Spaces { global: 1, shared: 3, constant: 4 },
    launch_registers: launch_registers! {
        thread: "llvm.amdgcn.workitem.id.", threads: "warplift.late.threads.",
        block: "llvm.amdgcn.workgroup.id.", blocks: "warplift.late.blocks."
    },
    launch_sizes: &[],
    intrinsic_prefix: "llvm.amdgcn.",
    unaligned_forms: &[],
    driver_functions: &[],
    unknown_function: "llvm.trap",
    links_cuda: false,
    reserved_names: &["_DYNAMIC"],
    reserved_prefixes: &[],
    is_local: "llvm.amdgcn.is.private",
    scopes: ["workgroup", "agent", ""],
    widest_access: 16,
    shared_limit: |_| 64 * 1024,
    block_shared_limit: |_| 64 * 1024,
    constant_limit: u64::MAX,
    param_limit: 4096,
};

fn state_bounds(entry: Value, bounds: &Bounds) {
    let most =
        [bounds.block.iter().product(), bounds.max_threads].into_iter().find(|&count| count != 0);
    entry.add_tag("amdgpu-flat-work-group-size", &format!("1,{}", most.unwrap_or(1024)));
}
