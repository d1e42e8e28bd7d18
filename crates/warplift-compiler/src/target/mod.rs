//! What passes need to know of a GPU family. They read this table, and never test its name.

mod nvptx;
mod nvptx_lines;

use crate::lines::Line;
use crate::llvm::{Machine, Opcode, Type, Value};
use warplift_abi::arch;
use warplift_abi::descriptor::Bounds;

/// Every target.
pub const ALL: [&Target; 1] = [&nvptx::TARGET];

/// One family of GPUs.
pub struct Target {
    /// LLVM's name for the back end.
    pub back_end: &'static str,
    pub triple: &'static str,
    /// Oldest first.
    pub processors: &'static [Processor],
    /// What a version of the instruction set follows, in LLVM's features.
    pub version_feature: &'static str,
    /// The calling convention of an entry.
    pub entry_convention: u32,
    /// Tells the back end what an entry promises of its launches.
    pub state_bounds: fn(Value, &Bounds),
    /// Takes out of the back end's output what depends on a function's place in the module.
    pub tidy: fn(Vec<u8>) -> Vec<u8>,
    /// Replaces the numbers that [`crate::lines`] gave with their chains.
    pub spell_lines: SpellLines,
    /// The oldest version of the instruction set that can state them.
    pub lines_version: u32,
    /// Corrects the back end's output where it has a debugger's tables.
    pub mend_tables: fn(Vec<u8>) -> Vec<u8>,
    /// Whether assembly declares a name outside a scope of its own, and so must not be repeated.
    pub declares_names: fn(&str) -> bool,
    pub spaces: Spaces,
    pub launch_registers: &'static [Register],
    /// How the names of its own intrinsics begin.
    pub intrinsic_prefix: &'static str,
    /// The functions that the driver supplies.
    pub driver_functions: &'static [&'static str],
    /// Names that no global of ours may have.
    pub reserved_names: &'static [&'static str],
    /// The assembly constraint of a register that holds a pointer.
    pub pointer_constraint: &'static str,
    /// The intrinsic that tells whether a pointer is into the thread's stack.
    pub is_local: &'static str,
    /// LLVM's name for the scope of each `Reach`, in order.
    pub scopes: [&'static str; 3],
    /// The text and constraints of an atomic read-modify-write in an address space, if it takes one
    /// instruction. A subtraction is given its operand negated.
    pub update_assembly: fn(Value, u32) -> Option<(String, String)>,
    /// Those of flipping a float's sign bit, or else of clearing it.
    pub sign_assembly: fn(Type, bool) -> Option<(&'static str, &'static str)>,
    /// Those of arithmetic on two `f16`s that are held as integers.
    pub half_assembly: fn(Opcode) -> Option<(&'static str, &'static str)>,
    /// Those of the 64-bit product of two 32-bit numbers, signed or not. The back end
    /// finds that instruction only if no other pass has moved or merged the extension.
    pub wide_product_assembly: fn(bool) -> Option<(&'static str, &'static str)>,
    /// The size of the widest load or store.
    pub widest_access: u32,
    /// The most bytes of static shared memory in one kernel.
    pub shared_limit: fn(&Processor) -> u64,
    /// The most bytes of constant memory in one module.
    pub constant_limit: u64,
    /// The most bytes of parameters in one launch.
    pub param_limit: u64,
}

type SpellLines = fn(Vec<u8>, &[Vec<Line>]) -> Vec<u8>;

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
    /// For a thread's index, the intrinsic of the size that it is below. All others are the same
    /// throughout a block.
    pub below: Option<&'static str>,
}

/// One architecture.
#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: &'static str,
    /// What an operation's least architecture is compared with.
    pub level: u32,
    /// Its bit among an operation's families, if its code runs on nothing else.
    pub family: u32,
    /// The oldest version of the instruction set that has it.
    pub version: u32,
}

impl Processor {
    /// Whether it has an operation with this `least_arch`.
    pub fn has(&self, needs: u32) -> bool {
        let families = arch::families(needs);
        self.level >= arch::level(needs) && (families == 0 || families & self.family != 0)
    }
}

impl Target {
    /// The index or size that an intrinsic gives, if any.
    pub fn launch_register(&self, intrinsic: &str) -> Option<&'static Register> {
        self.launch_registers.iter().find(|it| it.intrinsic == intrinsic)
    }

    /// LLVM's description of one of its processors, with at least that version of its instructions.
    pub fn machine(
        &self,
        processor: &Processor,
        version: u32,
    ) -> Result<Machine, crate::Diagnostic> {
        let features = format!("{}{}", self.version_feature, processor.version.max(version));
        Machine::new(self.triple, processor.name, &features).map_err(crate::Diagnostic::bug)
    }
}

/// A GPU architecture, such as `sm_90a`. The default runs on every supported GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arch {
    /// An index into [`ALL`].
    target: usize,
    chosen: Option<&'static Processor>,
}

impl Arch {
    pub(crate) fn target(&self) -> &'static Target {
        ALL[self.target]
    }

    /// The processor that was asked for, or else the oldest.
    pub(crate) fn processor(&self) -> &'static Processor {
        self.chosen.unwrap_or(&self.target().processors[0])
    }

    /// The processors that code may be made for, oldest first.
    pub(crate) fn candidates(&self) -> &'static [Processor] {
        self.chosen.map_or(self.target().processors, std::slice::from_ref)
    }
}

impl std::str::FromStr for Arch {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let all = || (0..).zip(ALL).flat_map(|(n, it)| it.processors.iter().map(move |it| (n, it)));
        let (target, processor) = all().find(|(_, it)| it.name == name).ok_or_else(|| {
            let known: Vec<_> = all().map(|(_, processor)| processor.name).collect();
            format!("`{name}` is not a supported architecture; choose from {}", known.join(", "))
        })?;
        Ok(Self { target, chosen: Some(processor) })
    }
}

impl std::fmt::Display for Arch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.processor().name)
    }
}
