//! NVIDIA's GPUs, through PTX.

mod assembly;
mod needs;

use warplift_abi::arch::Feature::{self, *};
use warplift_abi::arch::{Features, Needs};
use warplift_abi::descriptor::Bounds;
use warplift_abi::{image, target};

pub use self::assembly::scope_of;
use super::{BackEnd, Processor, Register, Spaces, Target};
use crate::diagnostic::Result;
use crate::llvm::{Machine, Value};

/// The features that a processor has in common with all that are at least as new.
const LEVELS: [(u32, Feature); 5] = [(80, Sm80), (86, Sm86), (89, Sm89), (90, Sm90), (100, Sm100)];

/// Each row gives the oldest PTX version with all that we emit for it, so that old drivers load
/// the code. 7.1 is the first that can put a pointer at an odd offset in an initialiser.
macro_rules! processors {
    ($($level:literal $($suffix:ident [$($feature:ident)*])? => $ptx:literal),* $(,)?) => {
        &[$(Processor {
            name: concat!("sm_", $level $(, stringify!($suffix))?),
            features: up_to($level) $($(.with($feature))*)?,
            is_specific: !concat!("" $(, stringify!($suffix))?).is_empty(),
            version: $ptx,
        }),*]
    };
}

const fn up_to(level: u32) -> Features {
    let mut features = Features::NONE;
    let mut index = 0;
    while index < LEVELS.len() && LEVELS[index].0 <= level {
        features = features.with(LEVELS[index].1);
        index += 1;
    }
    features
}

pub const TARGET: Target = Target {
    bit: target::NVPTX,
    processors: processors![
        75 => 71, 80 => 71, 86 => 72, 87 => 74, 89 => 78,
        90 => 80, 90 a [SetMaxNReg Wgmma] => 80,
        100 => 86, 100 a [SetMaxNReg Blackwell Tcgen05] => 86,
        103 => 88, 103 a [SetMaxNReg Blackwell Tcgen05] => 88,
        110 => 90, 110 a [SetMaxNReg Blackwell Tcgen05] => 90,
        120 => 87, 120 a [SetMaxNReg Blackwell Fp4Mma] => 87,
        121 => 88, 121 a [SetMaxNReg Blackwell Fp4Mma] => 88,
    ],
    optimiser: |processor| machine(processor, 0),
    entry_convention: 71,
    state_bounds,
    back_end: BackEnd::Ptx,
    shapes_panic_paths: true,
    stacks_registers: true,
    assembly: assembly::PTX,
    spaces: Spaces { global: 1, shared: 3, constant: 4 },
    launch_registers: launch_registers! {
        thread: "llvm.nvvm.read.ptx.sreg.tid.", threads: "llvm.nvvm.read.ptx.sreg.ntid.",
        block: "llvm.nvvm.read.ptx.sreg.ctaid.", blocks: "llvm.nvvm.read.ptx.sreg.nctaid."
    },
    launch_sizes: &[
        "llvm.nvvm.read.ptx.sreg.nctaid.x",
        "llvm.nvvm.read.ptx.sreg.nctaid.y",
        "llvm.nvvm.read.ptx.sreg.nctaid.z",
        "llvm.nvvm.read.ptx.sreg.ntid.x",
        "llvm.nvvm.read.ptx.sreg.ntid.y",
        "llvm.nvvm.read.ptx.sreg.ntid.z",
        "llvm.nvvm.read.ptx.sreg.dynamic_smem_size",
    ],
    intrinsic_prefix: "llvm.nvvm.",
    unaligned_forms: &[(".sync.aligned.", ".sync."), ("bar.red.", "barrier.red.")],
    driver_functions: &["malloc", "free"],
    unknown_function: "llvm.trap",
    links_cuda: true,
    reserved_names: &[
        "_",
        "A7",
        "WARP_SZ",
        "function_name",
        "inlined_at",
        "malloc",
        "free",
        "vprintf",
        "__assertfail",
        image::IMPORTS_SYMBOL,
    ],
    reserved_prefixes: &["__cuda", "__nv_"],
    is_local: "llvm.nvvm.isspacep.local",
    scopes: ["block", "device", ""],
    widest_access: 16,
    shared_limit: |processor| match processor.is_specific {
        true => block_shared_limit(processor),
        false => 48 * 1024,
    },
    block_shared_limit,
    constant_limit: 64 * 1024,
    param_limit: 4096,
};

/// Code that is not for one architecture runs on sm_120 too.
fn block_shared_limit(processor: &Processor) -> u64 {
    match processor.features {
        features if !features.has(Sm80) => 64 * 1024,
        features if !processor.is_specific || features.has(Fp4Mma) => 99 * 1024,
        _ => 227 * 1024,
    }
}

/// LLVM's description of a processor, with at least that version of PTX.
pub fn machine(processor: &Processor, version: u32) -> Result<Machine> {
    let features = format!("+ptx{}", processor.version.max(version));
    Machine::new("nvptx64-nvidia-cuda", processor.name, &features)
}

/// The oldest version of PTX in which a processor has an operation.
pub fn version(processor: &Processor, needs: Needs) -> u32 {
    // The 8-bit floats came to sm_89 only in 8.1, after sm_90 had them.
    let is_late = needs.features.has(Sm89) && !processor.features.has(Sm90);
    processor.version.max(needs.version).max(if is_late { 81 } else { 0 })
}

/// Whether a processor runs PTX whose `.target` is that.
pub fn runs(processor: &Processor, target: &str) -> bool {
    let level = |name: &str| {
        let digits = name.trim_start_matches("sm_").trim_end_matches(['a', 'f']);
        digits.parse().unwrap_or(u32::MAX)
    };
    match target.ends_with(['a', 'f']) {
        true => processor.is_specific && level(processor.name) == level(target),
        false => level(processor.name) >= level(target),
    }
}

/// The oldest processor's machine, which suits the shared passes whatever they are compiling for.
pub fn any_gpu(_: &Processor) -> Result<Machine> {
    machine(&TARGET.processors[0], 0)
}

fn state_bounds(entry: Value, bounds: &Bounds) {
    let shape = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
    if bounds.block != [0; 3] {
        entry.add_tag("nvvm.reqntid", &shape(bounds.block));
    } else if bounds.max_threads != 0 {
        entry.add_tag("nvvm.maxntid", &shape([bounds.max_threads, 1, 1]));
    }
    if bounds.min_blocks != 0 {
        entry.add_tag("nvvm.minctasm", &bounds.min_blocks.to_string());
    }
    if bounds.cluster != [0; 3] {
        entry.add_tag("nvvm.cluster_dim", &shape(bounds.cluster));
    }
}
