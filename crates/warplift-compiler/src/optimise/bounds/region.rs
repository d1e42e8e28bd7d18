//! The part of a function that gets an unchecked version, and the unknowns in its indices.

use std::collections::HashMap;

use crate::analysis::flow::{Flow, Loop};
use crate::analysis::polynomial::{Atom, Polynomial, Range};
use crate::llvm::{Block, Kind, Opcode, Slot, Value};
use crate::program::Program;

/// A guard may ask that an unknown be below this, so that its products can't overflow and so that
/// it fits in one register, even with one added.
pub const SMALL: i128 = i32::MAX as i128;

/// The longest chain of instructions that a guard repeats.
const DEEPEST: u32 = 16;

/// What an atom stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    /// A value that is not taken apart.
    Value(Value),
    /// A value plus a constant, wrapped to its width. Some branch compares it, so more may be known
    /// of it than of its parts.
    Compared { value: Value, offset: i64, signed: bool },
    /// An index or a size of the launch, by its intrinsic.
    Launch(&'static str),
    /// The turns that a loop has finished, by its header.
    Turn(Block),
    /// `max(a, 0) / max(b, 1)`, rounded down.
    Quotient(Polynomial, Polynomial),
}

pub struct Unknown {
    pub source: Source,
    pub range: Range,
    /// Facts bound an atom by those of lower rank. One that a guard can compute has none.
    pub rank: Option<usize>,
}

/// The instructions that a guard could repeat, with the length of the chain that leads to each.
pub type Repeatable = HashMap<Value, u32>;

pub struct Region<'a> {
    pub program: &'a Program<'a>,
    pub flow: &'a Flow,
    /// The loop, or else the whole function.
    pub within: Option<&'a Loop>,
    /// Whether all threads of a block must take the same version.
    pub shared: bool,
    /// The number of each instruction, in the order of the function's blocks.
    pub order: &'a HashMap<Value, usize>,
    pub repeatable: &'a Repeatable,
    pub atoms: Vec<Unknown>,
    pub numbers: HashMap<Source, Atom>,
}

impl<'a> Region<'a> {
    /// A whole function.
    pub fn new(
        program: &'a Program<'a>,
        flow: &'a Flow,
        order: &'a HashMap<Value, usize>,
        repeatable: &'a Repeatable,
    ) -> Self {
        let (atoms, numbers) = Default::default();
        Self { program, flow, within: None, shared: true, order, repeatable, atoms, numbers }
    }

    /// Its loops, outer ones first.
    pub fn loops(&self) -> Vec<&'a Loop> {
        let flow = self.flow;
        let headed = |&block| flow.innermost(block).filter(|it| it.header == block);
        self.blocks().iter().filter_map(headed).collect()
    }

    pub fn blocks(&self) -> &[Block] {
        self.within.map_or(&self.flow.blocks, |it| &it.blocks)
    }

    pub fn contains(&self, block: Block) -> bool {
        self.within.is_none_or(|it| it.contains(block))
    }

    /// Whether a guard can have the value, and it is the same all through the region.
    pub fn is_fixed(&self, value: Value) -> bool {
        is_given(self.within.filter(|_| !self.shared), value)
            || self.repeatable.contains_key(&value)
    }

    pub fn atom(&mut self, source: Source, range: Range, rank: Option<usize>) -> Polynomial {
        let atom = *self.numbers.entry(source.clone()).or_insert(self.atoms.len());
        if atom == self.atoms.len() {
            self.atoms.push(Unknown { source, range, rank });
        }
        Polynomial::atom(atom)
    }

    /// The atom for an index or a size of the launch, if that is what the intrinsic gives.
    pub fn launch_atom(&mut self, intrinsic: &str) -> Option<Polynomial> {
        let register = self.program.target.launch_register(intrinsic)?;
        let rank = (self.shared && register.below.is_some()).then_some(0);
        let range = (register.least.into(), register.most.into());
        Some(self.atom(Source::Launch(register.intrinsic), range, rank))
    }

    /// The atom of highest rank in a polynomial, unless all are fixed.
    pub fn leading(&self, polynomial: &Polynomial) -> Option<Atom> {
        let ranked = polynomial.atoms().filter_map(|atom| Some((self.atoms[atom].rank?, atom)));
        ranked.max().map(|(_, atom)| atom)
    }

    pub fn range(&self, polynomial: &Polynomial) -> Option<Range> {
        polynomial.range(|atom| self.atoms[atom].range)
    }

    /// Whether a guard would have to ask for an atom to be small.
    pub fn may_be_large(&self, atom: Atom) -> bool {
        self.atoms[atom].rank.is_none() && self.atoms[atom].range.1 >= SMALL
    }

    /// The range once it has, for each atom that `is_small` picks.
    pub fn range_if(&self, of: &Polynomial, is_small: impl Fn(Atom) -> bool) -> Option<Range> {
        of.range(|atom| self.range_of(atom, is_small(atom)))
    }

    pub fn range_of(&self, atom: Atom, is_small: bool) -> Range {
        let (low, high) = self.atoms[atom].range;
        (low, if is_small && self.may_be_large(atom) { SMALL - 1 } else { high })
    }
}

pub fn order(flow: &Flow) -> HashMap<Value, usize> {
    flow.blocks.iter().flat_map(|block| block.instructions()).zip(0..).collect()
}

/// Whether a value needs no instruction of a guard's: before a loop, for one thread, or else at the
/// start of a kernel, for all.
fn is_given(before: Option<&Loop>, value: Value) -> bool {
    value.kind() != Kind::Instruction || before.is_some_and(|it| !it.defines(value))
}

/// Finds what a guard could repeat before a loop, or else at the start of a kernel.
pub fn repeatable(program: &Program, flow: &Flow, before: Option<&Loop>) -> Repeatable {
    let mut found = Repeatable::new();
    let blocks = before.map_or(&flow.blocks, |it| &it.blocks);
    for instruction in blocks.iter().flat_map(|block| block.instructions()) {
        let depth = |it| if is_given(before, it) { Some(0) } else { found.get(&it).copied() };
        let deepest = || instruction.operands().try_fold(0, |most, it| Some(depth(it)?.max(most)));
        if is_harmless(program, instruction, before.is_some())
            && let Some(depth) = deepest().filter(|&depth| depth < DEEPEST)
        {
            found.insert(instruction, depth + 1);
        }
    }
    found
}

/// Whether an instruction can run early, and gives what depends only on its operands.
fn is_harmless(program: &Program, instruction: Value, in_one_thread: bool) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | ZExt | SExt | Trunc | ICmp => true,
        Select | ExtractValue | GetElementPtr => true,
        UDiv | SDiv | URem | SRem => instruction.operand(1).as_int().is_some_and(|it| it > 0),
        // A field of a kernel's parameter, such as what a closure captured.
        Load if !in_one_thread => {
            let (base, _) = instruction.operand(0).base_and_offset(program.module.layout());
            let mut params = instruction.function().params().into_iter();
            let slot = params.position(|it| it == base).map(Slot::Param);
            slot.is_some_and(|slot| instruction.function().has_attribute(slot, "byval"))
        }
        Call => instruction.callee_name().is_some_and(|name| {
            const PURE: [&str; 6] = [
                "llvm.umin.",
                "llvm.umax.",
                "llvm.smin.",
                "llvm.smax.",
                "llvm.usub.sat.",
                super::MARK,
            ];
            let register = program.target.launch_register(&name);
            register.is_some_and(|it| in_one_thread || it.below.is_none())
                || PURE.iter().any(|it| name.starts_with(it))
        }),
        _ => false,
    }
}
