//! Hints for caches, or the overlap of launches. The simulator has no cache, and
//! starts a launch only when the one before it has ended, so most only check their operands.

use super::async_copy::literal;
use super::movement::copy;
use super::transfer::{Element, take_space};
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{Access, Class, Reg, infallible, per_lane};
use crate::memory::JUNK;
use crate::syntax::{Space, Ty};

const CACHE_LINE: u64 = 128;

/// Gives the profiler an op to count.
fn do_nothing(d: &mut Decoder<'_>) -> Result<()> {
    d.effect(infallible(|_, _, _| {}), &[], &[])
}

pub(super) fn prefetch(d: &mut Decoder<'_>) -> Result<()> {
    let space = take_space(d);
    d.mode(&["L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"])?;
    let [address] = d.exactly()?;
    d.address(address, space)?;
    do_nothing(d)
}

/// `griddepcontrol`.
pub(super) fn dependent_launch(d: &mut Decoder<'_>) -> Result<()> {
    let waits = d.mode(&["launch_dependents", "wait"])? == "wait";
    let [] = d.exactly()?;
    d.has_dependency_wait |= waits;
    d.effect(infallible(move |cx, _, _| cx.warp.is_early &= !waits), &[], &[])
}

/// `pmevent`, which there is no hardware counter for.
pub(super) fn profiler_event(d: &mut Decoder<'_>) -> Result<()> {
    d.flag("mask");
    let [event] = d.exactly()?;
    d.source(event, Ty::U32)?;
    do_nothing(d)
}

/// `createpolicy`. A policy is opaque, and those that take one ignore it.
pub(super) fn create_policy(d: &mut Decoder<'_>) -> Result<()> {
    d.ty(&[Ty::B64])?;
    let form = d.mode(&["fractional", "range", "cvt"])?;
    if form == "cvt" {
        d.mode(&["L2"])?;
    } else {
        d.mode(&["L2::evict_last", "L2::evict_normal", "L2::evict_first", "L2::evict_unchanged"])?;
        d.one_of(&["L2::evict_first", "L2::evict_unchanged"]);
    }
    let Some((target, sources)) = d.operands.split_first() else { return Err(bad_form()) };
    match (form, sources) {
        ("fractional", []) => {}
        ("fractional", [fraction]) => drop(d.source(fraction, Ty::F32)?),
        ("cvt", [property]) => drop(d.source(property, Ty::B64)?),
        ("range", [address, primary_size, total_size]) => {
            d.flag("global");
            d.address(address, Space::Global)?;
            d.source(primary_size, Ty::U32)?;
            d.source(total_size, Ty::U32)?;
        }
        _ => return Err(bad_form()),
    }
    let (target, policy) = (d.target(target, Ty::B64)?, d.constant(Class::Long, 1 << 60));
    copy(d, target, policy);
    Ok(())
}

/// Takes the operands of an instruction that writes, or only names, one line of global memory.
fn take_line(d: &mut Decoder<'_>) -> Result<(Reg, Access)> {
    d.flag("global");
    let [address, size] = d.exactly()?;
    d.refuse_if(literal(size)? != CACHE_LINE)?;
    d.access(address, Space::Global, CACHE_LINE, true)
}

pub(super) fn apply_priority(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["L2::evict_normal"])?;
    take_line(d)?;
    do_nothing(d)
}

/// `discard` leaves a line with no value, which is like fresh memory.
pub(super) fn discard(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["L2"])?;
    let (base, access) = take_line(d)?;
    let run = per_lane(move |cx, args, lane| {
        let line = cx.locate(&access, cx.address(&access, args[0], lane), lane)?;
        // SAFETY: `locate` checked the line.
        (0..CACHE_LINE as usize).for_each(|byte| unsafe { JUNK.write(line.add(byte)) });
        cx.block.activity.changed = true;
        Ok(())
    });
    d.effect(run, &[], &[base])
}
