//! `atom` and `red`. In global memory each is a sequentially consistent atomic of the host, which
//! satisfies every scope and order.

use super::float::{Floats, choose};
use super::movement::words;
use super::transfer::{
    self, Element, SCOPES, elements, lock_wide_accesses, take_elements, take_hints, take_space,
};
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{Access, Action, Cx, Flow, Pointers, Reg, Step, lanes};
use crate::memory::{SHARED_WINDOW, WINDOW_SIZE};
use crate::softfloat::Rounding;
use crate::syntax::Ty::{self, *};
use crate::syntax::{Operand, Space};

#[derive(Clone, Copy, PartialEq, Hash)]
enum Operation {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    Exchange,
    CompareAndSwap,
}

use Operation::*;

const OPERATIONS: [(&str, (Operation, &[Ty])); 10] = [
    ("add", (Add, &[U32, S32, U64, F32, F64, F16, F16x2, Bf16, Bf16x2])),
    ("min", (Min, &[U32, S32, U64, S64, F16, F16x2, Bf16, Bf16x2])),
    ("max", (Max, &[U32, S32, U64, S64, F16, F16x2, Bf16, Bf16x2])),
    ("and", (And, &[B32, B64])),
    ("or", (Or, &[B32, B64])),
    ("xor", (Xor, &[B32, B64])),
    ("inc", (Increment, &[U32])),
    ("dec", (Decrement, &[U32])),
    ("exch", (Exchange, &[B32, B64, B128])),
    ("cas", (CompareAndSwap, &[B16, B32, B64, B128])),
];

/// Its arguments are the results, the operands, the replacements of a compare-and-swap, and the
/// address.
struct Atomic {
    access: Access,
    reduction: Reduction,
    /// How many registers the value takes.
    count: usize,
}

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    let (operation, types) = d.choice(&OPERATIONS).ok_or_else(bad_form)?;
    let ty = d.ty(types)?;
    if matches!(ty, F16 | F16x2 | Bf16 | Bf16x2) {
        d.mode(&["noftz"])?;
    }
    d.one_of(&["relaxed", "acquire", "release", "acq_rel"]);
    d.one_of(&SCOPES);
    let space = take_space(d);
    let (target, address, operands) = match (d.name, take_hints(d), operation) {
        ("atom", [target, address, operands @ ..], _) => (Some(target), address, operands),
        (_, _, Exchange | CompareAndSwap) => return Err(bad_form()),
        (_, [address, operands @ ..], _) => (None, address, operands),
        _ => return Err(bad_form()),
    };
    d.refuse_if(operands.len() != 1 + usize::from(operation == CompareAndSwap))?;
    let length = take_elements(d, &operands[0])?.len();
    let size = u64::from(ty.bytes()) * length as u64;
    let is_float = !ty.is_integer() && !ty.is_bits();
    let mismatched =
        target.into_iter().chain(operands).any(|operand| elements(operand).len() != length);
    d.refuse_if(mismatched || size > 16 || (length > 1 && !is_float))?;

    let (mut targets, mut sources) = (Vec::new(), Vec::new());
    for operand in operands.iter().flat_map(elements) {
        sources.extend(words(d.source(operand, ty)?, ty));
    }
    for index in 0..length {
        let operand = target.map_or(&Operand::Name("_"), |t| &elements(t)[index]);
        targets.extend(words(d.target(operand, ty)?, ty));
    }
    let (base, access) = d.access(address, space, size, true)?;
    sources.push(base);
    let access = Access { is_atomic: true, ..access };
    let atomic = Atomic { access, reduction: Reduction { operation, ty }, count: targets.len() };
    d.effect(Box::new(atomic), &targets, &sources)
}

impl Action for Atomic {
    fn access(&self) -> Option<Access> {
        Some(self.access)
    }

    fn run(&self, cx: &mut Cx<'_>, args: &[Reg], mask: u32) -> Step {
        let (targets, sources) = args.split_at(self.count);
        let Reduction { operation, ty } = self.reduction;
        let mut pointers = Pointers::default();
        cx.resolve(&self.access, sources[sources.len() - 1], mask, &mut pointers)?;
        let mut changed = false;
        for lane in lanes(mask) {
            let pointer = pointers.get(lane);
            let is_global = match self.access.space {
                Space::Generic => {
                    let address = cx.address(&self.access, sources[sources.len() - 1], lane);
                    address.wrapping_sub(SHARED_WINDOW) >= WINDOW_SIZE
                }
                space => space == Space::Global,
            };
            let operand = |index: usize| cx.get(sources[index], lane);
            let mut olds = [0; 8];
            // SAFETY: `resolve` checked all the elements.
            let differs = unsafe {
                if ty == B128 {
                    let new = if operation == Exchange { 0 } else { 2 };
                    let expected = (new != 0).then(|| [operand(0), operand(1)]);
                    swap_128(pointer, expected, [operand(new), operand(new + 1)], &mut olds)
                } else {
                    (0..self.count).fold(false, |differs, index| {
                        let (b, c) = (operand(index), operand(index + 1));
                        let pointer = pointer.add(index * ty.bytes() as usize);
                        let (old, new) = self.reduction.update(pointer, is_global, b, c);
                        olds[index] = old;
                        differs | (old != new)
                    })
                }
            };
            targets.iter().zip(olds).for_each(|(&target, old)| cx.set(target, lane, old));
            changed |= differs;
            cx.block.activity.changed |= differs && is_global;
        }
        if !changed {
            cx.poll();
        }
        Ok(Flow::Next)
    }
}

/// What an atomic, or an asynchronous reduction, does to each element.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Reduction {
    operation: Operation,
    ty: Ty,
}

impl Reduction {
    /// Takes the operation of a `cp.reduce` or `red.async`. [`of`](Self::of) gives it a type.
    pub(super) fn take(d: &mut Decoder<'_>) -> Result<Self> {
        match d.choice(&OPERATIONS) {
            None | Some((Exchange | CompareAndSwap, _)) => Err(bad_form()),
            Some((operation, _)) => Ok(Self { operation, ty: B8 }),
        }
    }

    /// The reduction of elements of `ty`, if the operation has one.
    pub(super) fn of(self, ty: Ty) -> Option<Self> {
        let (_, (_, types)) = OPERATIONS.iter().find(|(_, row)| row.0 == self.operation)?;
        let same = |known: Ty| known.is_bits() && ty.is_integer() && known.bits() == ty.bits();
        types.iter().any(|&known| known == ty || same(known)).then_some(Self { ty, ..self })
    }

    /// Combines `bytes` with those at `to`, and says whether they changed.
    ///
    /// # Safety
    /// `to` must be aligned for the type, and good for as many bytes.
    pub unsafe fn apply(self, to: *mut u8, bytes: &[u8]) -> bool {
        let size = self.ty.bytes() as usize;
        bytes.chunks(size).enumerate().fold(false, |changed, (index, element)| {
            let value = element.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
            // SAFETY: the caller's promise.
            let (old, new) = unsafe { self.update(to.add(size * index), true, value, 0) };
            changed | (old != new)
        })
    }
}

/// Swaps 128 bits if they are as expected, and says whether they changed.
///
/// # Safety
/// `pointer` must be aligned and valid for 16 bytes.
unsafe fn swap_128(
    pointer: *mut u8,
    expected: Option<[u64; 2]>,
    new: [u64; 2],
    old: &mut [u64],
) -> bool {
    let _indivisible = lock_wide_accesses();
    let halves = [pointer, pointer.wrapping_add(8)];
    // SAFETY: the caller's promise.
    let found = halves.map(|half| unsafe { u64::read(half) });
    old[..2].copy_from_slice(&found);
    let swaps = found != new && expected.is_none_or(|expected| expected == found);
    if swaps {
        // SAFETY: the caller's promise.
        halves.into_iter().zip(new).for_each(|(half, value)| unsafe { value.write(half) });
    }
    swaps
}

impl Reduction {
    /// Updates one element, and gives its old and new values.
    ///
    /// # Safety
    /// `pointer` must be aligned and valid for an element.
    unsafe fn update(&self, pointer: *mut u8, is_global: bool, b: u64, c: u64) -> (u64, u64) {
        let width = self.ty.bytes();
        let ones = u64::MAX >> (64 - self.ty.bits());
        let replace = |old| self.combine(old, b & ones, c, is_global) & ones;
        // SAFETY: the caller's promise. Only this host thread reaches the cluster's shared memory.
        unsafe {
            if is_global {
                return transfer::update(pointer, width, replace);
            }
            let old = transfer::read(pointer, width);
            let new = replace(old);
            transfer::write(pointer, width, new);
            (old, new)
        }
    }

    fn combine(&self, old: u64, b: u64, c: u64, is_global: bool) -> u64 {
        let ty = self.ty;
        match self.operation {
            Add | Min | Max if !ty.is_integer() => self.combine_floats(old, b, is_global),
            Add => old.wrapping_add(b),
            Min => ty.number(old).min(ty.number(b)) as u64,
            Max => ty.number(old).max(ty.number(b)) as u64,
            And => old & b,
            Or => old | b,
            Xor => old ^ b,
            Increment if old >= b => 0,
            Increment => old + 1,
            Decrement if old == 0 || old > b => b,
            Decrement => old - 1,
            Exchange => b,
            CompareAndSwap if old == b => c,
            CompareAndSwap => old,
        }
    }

    fn combine_floats(&self, old: u64, b: u64, is_global: bool) -> u64 {
        // A GPU's `f32` atomics flush subnormals in global memory, and not in shared.
        let floats = Floats { flushes: self.ty == F32 && is_global, ..Floats::plain(self.ty) };
        let format = floats.format;
        let element = |shift: u32| {
            let (a, b) = (floats.input(old >> shift), floats.input(b >> shift));
            let nearest = Rounding::NearestEven;
            floats.output(match self.operation {
                Add => format.round(format.unpack(a).sum(format.unpack(b), nearest), nearest),
                operation => choose(format, a, b, operation == Max, false),
            })
        };
        if floats.is_packed() { element(0) | element(16) << 16 } else { element(0) }
    }
}
