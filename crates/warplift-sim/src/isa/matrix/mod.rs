//! The instructions of the tensor cores, which a whole warp executes on matrices in its registers.

mod arithmetic;
mod descriptor;
mod fragment;
mod sparse;
pub(super) mod tiles;
pub(super) mod warp;
pub(super) mod warp_group;

use super::transfer::elements;
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail, error};
use crate::exec::{Class, Collective, Cx, Flow, Kind, Lanes, Reg, Step, action};
use crate::syntax::{Operand, Ty};
use fragment::{ELEMENTS, Element};

/// Emits `run` for a whole warp at once, after a wait for its lanes to converge.
fn emit_converged(
    d: &mut Decoder<'_>,
    name: &'static str,
    (targets, sources): (&[Reg], &[Reg]),
    run: impl Fn(&mut Cx<'_>, &[Reg]) -> Step + Send + Sync + 'static,
) -> Result<()> {
    d.mode(&["sync"])?;
    d.mode(&["aligned"])?;
    let collective = Collective { name, form: 0, complete: |_, _| {} };
    let join = action(move |cx, args, mask| match mask {
        u32::MAX => Ok(Flow::Next),
        // The lanes that came earlier must catch up before the next op.
        _ => cx.join_collective(collective, mask, args[0], &[]).map(|_| Flow::Pause),
    });
    let everyone = d.constant(Class::Word, u32::MAX.into());
    d.emit(Kind::Effect, join, &[], &[everyone]);
    let run = action(move |cx, args, mask| {
        if mask != u32::MAX {
            bail!(InvalidWarpMask, "`{name}` needs all 32 lanes, and has only {mask:#010x}");
        }
        run(cx, args)
    });
    d.effect(run, targets, sources)
}

/// The `count` registers of an operand.
fn registers<'a>(
    d: &mut Decoder<'a>,
    operand: &'a Operand<'a>,
    (count, ty): (usize, Ty),
    is_written: bool,
) -> Result<Vec<Reg>> {
    d.refuse_if(elements(operand).len() != count)?;
    let register = |part| match part {
        _ if is_written => d.target(part, ty),
        // nvcc writes an accumulator's zero as an integer or as a float.
        &Operand::Constant(_) if ty == Ty::F32 => {
            d.source(part, Ty::B32).or_else(|_| d.source(part, ty))
        }
        _ => d.source(part, ty),
    };
    elements(operand).iter().map(register).collect()
}

fn read(cx: &Cx<'_>, registers: &[Reg]) -> Vec<Lanes<u64>> {
    let mut all = vec![[0; 32]; registers.len()];
    all.iter_mut().zip(registers).for_each(|(values, &reg)| cx.read(reg, values));
    all
}

fn write(cx: &mut Cx<'_>, registers: &[Reg], all: &[Lanes<u64>]) -> Step {
    registers.iter().zip(all).for_each(|(&reg, values)| cx.write(reg, u32::MAX, values));
    Ok(Flow::Next)
}

fn constant(operand: &Operand) -> Result<i64> {
    super::async_copy::literal(operand).map(|bits| bits as i64)
}

/// Takes a modifier such as `.m16n8k16`.
fn take_shape(d: &mut Decoder<'_>) -> Result<[usize; 3]> {
    let shape = d.take_with(|modifier| {
        let (m, rest) = modifier.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        match [m, n, k].map(|size| size.parse().ok()) {
            [Some(m @ (8 | 16 | 32 | 64)), Some(n @ 8..=256), Some(k @ 4..=256)] if n % 8 == 0 => {
                Some([m, n, k])
            }
            _ => None,
        }
    });
    shape.ok_or_else(bad_form)
}

/// Takes all the types, in the order in which they are written.
fn take_elements(d: &mut Decoder<'_>) -> Vec<Element> {
    std::iter::from_fn(|| d.first_choice(&ELEMENTS)).collect()
}

/// Takes the operation of a 1-bit MMA, and says whether it is `xor` and not `and`.
fn take_xor(d: &mut Decoder<'_>, element: Element) -> Result<bool> {
    Ok(element.bits() == 1 && d.mode(&["popc"]).and(d.mode(&["xor", "and"]))? == "xor")
}

/// The value of an operand that must be warp-uniform.
fn uniform_operand(cx: &Cx<'_>, reg: Reg, what: &str) -> Result<u64> {
    cx.uniform(reg, u32::MAX).ok_or_else(|| {
        error!(MatrixMisuse, "the lanes of a warp give a matrix instruction different {what}")
    })
}
