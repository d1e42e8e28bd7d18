//! What passes need to know of a target. They read this table, and never test its name.

/// The launch's registers, from how each kind's name begins. Every target has CUDA's limits, which
/// the optimiser counts on and the drivers enforce.
macro_rules! launch_registers {
    (thread: $thread:literal, threads: $threads:literal, block: $block:literal, blocks: $blocks:literal) => {
        launch_registers!($thread $threads $block $blocks; "x" 1024 0x7fff_ffff, "y" 1024 0xffff, "z" 64 0xffff)
    };
    ($thread:literal $threads:literal $block:literal $blocks:literal; $($axis:literal $wide:literal $long:literal),*) => {
        &[$(
            Register { intrinsic: concat!($thread, $axis), least: 0, most: $wide - 1, below: Some(concat!($threads, $axis)), per_thread: true },
            Register { intrinsic: concat!($threads, $axis), least: 1, most: $wide, below: None, per_thread: false },
            Register { intrinsic: concat!($block, $axis), least: 0, most: $long - 1, below: Some(concat!($blocks, $axis)), per_thread: false },
            Register { intrinsic: concat!($blocks, $axis), least: 1, most: $long, below: None, per_thread: false },
        )*]
    };
}

pub mod amdgpu;
mod choice;
pub mod nvptx;
pub mod spirv;

use warplift_abi::arch::{Feature, Features, Needs};
use warplift_abi::descriptor::Bounds;
use warplift_abi::op::{CacheHint, Scalar};

pub use choice::{Arch, Choice};

use crate::diagnostic::Result;
use crate::llvm::{Machine, Opcode, Type, Value};

/// Every target.
pub const ALL: [&Target; 3] = [&nvptx::TARGET, &amdgpu::TARGET, &spirv::TARGET];

/// The back end of every target's [`optimiser`](Target::optimiser).
pub const OPTIMISING_BACK_END: &str = "NVPTX";

/// Begins the name of a function that stands for an operation until the target's `emit` supplies it.
pub const LATE: &str = "warplift.late.";

/// One vendor's GPUs, or one instruction set that several run.
pub struct Target {
    /// Its bit in a descriptor.
    pub bit: u32,
    /// Oldest first.
    pub processors: &'static [Processor],
    /// The machine that the shared passes run with. It lays values out as the host does, keeps the
    /// stack in the generic space, and knows that threads diverge.
    pub optimiser: fn(&Processor) -> Result<Machine>,
    /// The calling convention of an entry until `emit`.
    pub entry_convention: u32,
    /// Tells the back end what an entry promises of its launches.
    pub state_bounds: fn(Value, &Bounds),
    pub back_end: BackEnd,
    /// Whether its assembler makes a loop pay for the panics in it, unless their paths are shaped.
    pub shapes_panic_paths: bool,
    /// Whether its assembler gives a function registers on top of its callers', unless it recurses.
    pub stacks_registers: bool,
    pub assembly: Assembly,
    pub spaces: Spaces,
    /// For x, y and z: the thread's index, the block's size, the block's index and the grid's size.
    pub launch_registers: &'static [Register],
    /// The intrinsic that reads each of a predicate's `Size`s, if its kernels have variants and other
    /// loaders can run them.
    pub launch_sizes: &'static [&'static str],
    /// How the names of its own intrinsics begin.
    pub intrinsic_prefix: &'static str,
    /// What to replace in a block's barrier, so that threads may come to it from different places.
    pub unaligned_forms: &'static [(&'static str, &'static str)],
    /// The functions that the driver supplies.
    pub driver_functions: &'static [&'static str],
    /// What a thread calls to stop, when it has called a pointer to no function.
    pub unknown_function: &'static str,
    /// Whether its code is PTX, which CUDA C++ can be linked with.
    pub links_cuda: bool,
    /// Names that no global of ours may have.
    pub reserved_names: &'static [&'static str],
    /// How the names begin that its assembler keeps for itself.
    pub reserved_prefixes: &'static [&'static str],
    /// The intrinsic that tells whether a pointer is into the thread's stack.
    pub is_local: &'static str,
    /// LLVM's name for each `MemoryScope`, in order.
    pub scopes: [&'static str; 3],
    /// The size of the widest load or store.
    pub widest_access: u32,
    /// The most bytes of static shared memory in one kernel.
    pub shared_limit: fn(&Processor) -> u64,
    /// The most bytes of shared memory, static and dynamic, on every GPU that runs a processor's code.
    pub block_shared_limit: fn(&Processor) -> u64,
    /// The most bytes of constant memory in one module.
    pub constant_limit: u64,
    /// The most bytes of parameters in one launch.
    pub param_limit: u64,
}

/// What passes need in order to write a target's inline assembly, or to read the user's.
pub struct Assembly {
    /// The constraint of an operand.
    pub constraint: fn(Scalar) -> &'static str,
    /// What the user's assembly needs, going by its text.
    pub needs: fn(&str) -> Needs,
    /// Whether it declares a name outside a scope of its own, and so must not be repeated.
    pub declares_names: fn(&str) -> bool,
    /// An atomic read-modify-write in an address space, if it takes one instruction. A subtraction is
    /// given its operand negated. A back end that orders them itself has none.
    pub update: Option<Update>,
    /// A load from global memory, or else a store, of so many bits, with a hint. Its operands are
    /// registers of 32 bits, or one of 16. A back end that reads LLVM's `nontemporal` has none.
    pub hinted: Option<Hinted>,
    /// Flips a float's sign bit, or else clears it.
    pub sign: fn(Type, bool) -> Option<Template>,
    pub narrow_floats: &'static [NarrowFloat],
    pub warp_reductions: Option<WarpReductions>,
    /// Waits until the kernel before this one has finished and its writes are visible, and then lets
    /// the next one start. It needs this feature.
    pub dependent_launch: Option<(Feature, Template)>,
    /// The 64-bit product of two 32-bit numbers, signed or not. The back end finds that instruction
    /// only if no other pass has moved or merged the extension.
    pub wide_product: fn(bool) -> Option<Template>,
}

/// The instructions for a 16-bit float that is held as an integer.
pub struct NarrowFloat {
    /// The device library's conversions from `f32` and to it, which any processor runs.
    pub narrow: &'static str,
    pub widen: &'static str,
    pub needs: Option<Feature>,
    /// From `f32`.
    pub conversion: &'static str,
    pub arithmetic: [(Opcode, &'static str); 3],
}

/// The instructions that combine an integer from each lane of a warp.
pub struct WarpReductions {
    pub needs: Feature,
    /// The butterfly shuffle, which takes a mask, a value, the bits to flip and the last lane.
    pub shuffle: &'static str,
    /// The reduction by an instruction's operator, which takes a value and a mask.
    pub intrinsic: fn(Value) -> Option<&'static str>,
}

/// The text of some assembly, and its constraints.
type Template<Text = &'static str> = (Text, Text);
type Hinted = fn(CacheHint, bool, u32) -> Option<Template<String>>;
type Update = fn(Value, u32) -> Option<Template<String>>;

impl Assembly {
    /// For a target whose only assembly is `black_box`, which takes a pointer in such a register.
    const fn none(constraint: fn(Scalar) -> &'static str) -> Self {
        Self {
            constraint,
            needs: |_| Needs::default(),
            declares_names: |_| false,
            update: None,
            hinted: None,
            sign: |_, _| None,
            narrow_floats: &[],
            warp_reductions: None,
            dependent_launch: None,
            wide_product: |_| None,
        }
    }
}

/// What makes a target's code. Only `emit` asks.
pub enum BackEnd {
    Ptx,
    Amdgpu,
    Spirv,
}

/// A target's numbers for its address spaces.
pub struct Spaces {
    pub global: u32,
    pub shared: u32,
    pub constant: u32,
}

/// An index or a size of a launch, along one axis.
pub struct Register {
    pub intrinsic: &'static str,
    pub least: u32,
    pub most: u32,
    /// For an index, the intrinsic of the size that it is below.
    pub below: Option<&'static str>,
    /// Whether it differs between the threads of a block.
    pub per_thread: bool,
}

/// One architecture.
#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: &'static str,
    pub features: Features,
    /// Whether its code runs on no later processor, as that of sm_90a does not.
    pub is_specific: bool,
    /// The oldest version of the instruction set that has it, or 0.
    pub version: u32,
}

impl Processor {
    /// The features of `asked` that it has.
    fn answers(&self, asked: Features) -> Features {
        Features(self.features.0 & asked.0)
    }

    /// The most particular of some features that it lacks.
    pub fn lacks(&self, needs: Needs) -> Option<Feature> {
        needs.features.iter().filter(|&feature| !self.features.has(feature)).last()
    }
}

impl Target {
    /// The index or size that an intrinsic gives, if any.
    pub fn launch_register(&self, intrinsic: &str) -> Option<&'static Register> {
        self.launch_registers.iter().find(|register| register.intrinsic == intrinsic)
    }

    /// Its name in `#[kernel(target = ..)]`.
    pub fn name(&self) -> &'static str {
        warplift_abi::target::names(self.bit).next().expect("every target has a name")
    }
}
