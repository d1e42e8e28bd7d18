//! `cp.async`. A copy fills its target with junk when it is issued, and with the data only when it
//! is waited for, so that a missing wait shows.

use super::transfer::{take_hints, take_space};
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail};
use crate::exec::{Access, Class, Cx, Issued, Mbarrier, Reg, per_lane, read_racing};
use crate::memory::JUNK;
use crate::syntax::{Operand, Space, Ty};

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["async"])?;
    match d.one_of(&["bulk", "commit_group", "wait_group", "wait_all", "mbarrier"]) {
        Some("bulk") => super::bulk::decode(d),
        Some("mbarrier") => arrive(d),
        Some("wait_group") => {
            let [max_pending] = d.exactly()?;
            group(d, false, Some(literal(max_pending)? as usize))
        }
        Some(name) => {
            let [] = d.exactly()?;
            group(d, true, (name == "wait_all").then_some(0))
        }
        None => copy(d),
    }
}

pub(super) fn literal(operand: &Operand<'_>) -> Result<u64> {
    let Operand::Constant(constant) = operand else { return Err(bad_form()) };
    constant.bits(Ty::U32).ok_or_else(bad_form)
}

pub(super) fn thread(cx: &Cx<'_>, lane: usize) -> usize {
    cx.warp.index as usize * 32 + lane
}

/// Ends a group if `commits`, and then waits for all but `max_pending` groups.
fn group(d: &mut Decoder<'_>, commits: bool, max_pending: Option<usize>) -> Result<()> {
    let run = per_lane(move |cx, _, lane| {
        let thread = thread(cx, lane);
        if commits {
            // SAFETY: it holds no pointer.
            unsafe { cx.block.copies.issue(thread, Issued::Commit) };
        }
        max_pending.map_or(Ok(()), |max_pending| cx.block.copies.wait(thread, max_pending))
    });
    d.effect(run, &[], &[])
}

fn arrive(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["arrive"])?;
    d.ty(&[Ty::B64])?;
    let increment = i64::from(!d.flag("noinc"));
    let space = take_space(d);
    let [address] = d.exactly()?;
    let (base, access) = d.access(address, space, 8, true)?;
    let run = per_lane(move |cx, args, lane| {
        let barrier = cx.locate_shared(&access, args[0], lane, false)?.cast();
        let thread = thread(cx, lane);
        // SAFETY: it lies in the block's own shared memory.
        unsafe {
            Mbarrier::update(barrier, |barrier| barrier.pending += increment)?;
            cx.block.copies.issue(thread, Issued::Arrive(barrier));
        }
        Ok(())
    });
    d.effect(run, &[], &[base])
}

fn copy(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["shared", "shared::cta"])?;
    d.mode(&["global"])?;
    let [to, from, size, rest @ ..] = take_hints(d) else { return Err(bad_form()) };
    let size @ (4 | 8 | 16) = literal(size)? else { return Err(bad_form()) };
    // The last operand is how many bytes to read, or a predicate that says to read none.
    let length = match rest {
        [] => d.constant(Class::Word, size),
        [length] => d.source(length, Ty::U32).or_else(|_| d.source(length, Ty::Pred))?,
        _ => return Err(bad_form()),
    };
    let (to, target) = d.access(to, Space::Shared, size, true)?;
    let (from, source) = d.access(from, Space::Global, size, false)?;
    let run = super::bulk::async_per_lane(move |cx, args, lane| {
        let length = match (args[2].class(), cx.get(args[2], lane)) {
            (Class::Pred, ignores) => (1 - ignores) * size,
            (_, length) => length,
        };
        let bytes = fetch(cx, &source, args[1], lane, length)?;
        let (to, thread) = (cx.locate_shared(&target, args[0], lane, false)?, thread(cx, lane));
        // SAFETY: `size` bytes there lie in the block's own shared memory.
        unsafe {
            to.write_bytes(JUNK, size as usize);
            cx.block.copies.issue(thread, Issued::Copy { to, size: size as u8, bytes });
        }
        Ok(())
    });
    d.effect(run, &[], &[to, from, length])
}

/// The first `length` bytes of a copy's source, and then zeros. The rest need not exist.
fn fetch(cx: &mut Cx<'_>, source: &Access, reg: Reg, lane: usize, length: u64) -> Result<[u8; 16]> {
    let (address, size) = (cx.address(source, reg, lane), source.size);
    if length > size {
        bail!(IllegalAddress, "a copy of {size} bytes is told to read {length}");
    }
    let mut bytes = [0; 16];
    if length > 0 {
        if address % size != 0 {
            bail!(MisalignedAddress, "misaligned copy of {size} bytes from {address:#x}");
        }
        let from = cx.locate_span(source.space, address, length, false)?;
        // SAFETY: `locate_span` checked it. A copy of 8 bytes or more is aligned to 8.
        unsafe { read_racing(from, &mut bytes[..length as usize]) };
    }
    Ok(bytes)
}
