//! Hints for caches, or the overlap of launches. The simulator has no cache, and
//! starts a launch only when the one before it has ended, so most only check their operands.

use super::async_copy::literal;
use super::movement::copy;
use super::transfer::{Element, take_space};
use crate::decode::Decoder;
use crate::error::Result;
use crate::exec::{Access, Class, Flow, Kind, Reg, action, lanes};
use crate::memory::JUNK;
use crate::syntax::{Space, Ty};

const CACHE_LINE: u64 = 128;

/// Gives the profiler an op to count.
fn do_nothing(d: &mut Decoder<'_>) -> Result<()> {
    d.emit(Kind::Effect, action(|_, _, _| Ok(Flow::Next)), &[], &[]);
    Ok(())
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
    d.mode(&["launch_dependents", "wait"])?;
    let [] = d.exactly()?;
    do_nothing(d)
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
    let Some((target, sources)) = d.operands.split_first() else { return Err(d.bad_form()) };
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
        _ => return Err(d.bad_form()),
    }
    let (target, policy) = (d.target(target, Ty::B64)?, d.constant(Class::Long, 1 << 60));
    copy(d, target, policy);
    Ok(())
}

/// Takes the operands of an instruction that writes, or only names, one line of global memory.
fn take_line(d: &mut Decoder<'_>) -> Result<(Access, Reg)> {
    d.flag("global");
    let [address, size] = d.exactly()?;
    d.refuse_if(literal(d, size)? != CACHE_LINE)?;
    let (base, offset, space) = d.address(address, Space::Global)?;
    Ok((Access { space, offset, size: CACHE_LINE, writes: true, is_atomic: false }, base))
}

pub(super) fn apply_priority(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["L2::evict_normal"])?;
    take_line(d)?;
    do_nothing(d)
}

/// `discard` leaves a line with no value, which is like fresh memory.
pub(super) fn discard(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["L2"])?;
    let (access, base) = take_line(d)?;
    let run = action(move |cx, args, mask| {
        for lane in lanes(mask) {
            let line = cx.locate(&access, cx.address(&access, args[0], lane), lane)?;
            // SAFETY: `locate` checked the line.
            (0..CACHE_LINE as usize).for_each(|byte| unsafe { JUNK.write(line.add(byte)) });
        }
        cx.block.activity.changed = true;
        Ok(Flow::Next)
    });
    d.emit(Kind::Effect, run, &[], &[base]);
    Ok(())
}
