//! `cp.async`. A copy fills its target with junk when it is issued, and with the data only when it
//! is waited for, so that a missing wait shows.

use super::transfer::{take_hints, take_space};
use crate::decode::Decoder;
use crate::error::{Result, bail, error};
use crate::exec::{Access, Class, Cx, Event, Issued, Kind, Mbarrier, Reg, per_lane, read_racing};
use crate::memory::JUNK;
use crate::syntax::{Operand, Space, Ty};

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["async"])?;
    match d.one_of(&["bulk", "commit_group", "wait_group", "wait_all", "mbarrier"]) {
        Some("bulk") => super::bulk::decode(d),
        Some("mbarrier") => arrive(d),
        Some("wait_group") => {
            let [max_pending] = d.exactly()?;
            group(d, false, Some(literal(d, max_pending)? as usize))
        }
        Some(name) => {
            let [] = d.exactly()?;
            group(d, true, (name == "wait_all").then_some(0))
        }
        None => copy(d),
    }
}

pub(super) fn literal(d: &Decoder<'_>, operand: &Operand<'_>) -> Result<u64> {
    let Operand::Constant(constant) = operand else { return Err(d.bad_form()) };
    constant.bits(Ty::U32).ok_or_else(|| d.bad_form())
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
    d.emit(Kind::Effect, run, &[], &[]);
    Ok(())
}

fn arrive(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["arrive"])?;
    d.ty(&[Ty::B64])?;
    let increment = i64::from(!d.flag("noinc"));
    let space = take_space(d);
    let [address] = d.exactly()?;
    let (base, offset, space) = d.address(address, space)?;
    let access = Access { space, offset, size: 8, writes: true, is_atomic: false };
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
    d.emit(Kind::Effect, run, &[], &[base]);
    Ok(())
}

fn copy(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["shared", "shared::cta"])?;
    d.mode(&["global"])?;
    let [to, from, size, rest @ ..] = take_hints(d) else { return Err(d.bad_form()) };
    let size @ (4 | 8 | 16) = literal(d, size)? else { return Err(d.bad_form()) };
    // The last operand is how many bytes to read, or a predicate that says to read none.
    let length = match rest {
        [] => d.constant(Class::Word, size),
        [length] => d.source(length, Ty::U32).or_else(|_| d.source(length, Ty::Pred))?,
        _ => return Err(d.bad_form()),
    };
    let (to, offset, space) = d.address(to, Space::Shared)?;
    let target = Access { space, offset, size, writes: true, is_atomic: false };
    let (from, offset, space) = d.address(from, Space::Global)?;
    let source = Access { offset, ..Access::read(space, size) };
    let run = per_lane(move |cx, args, lane| {
        cx.log(Event::Lane(lane));
        let length = match (args[2].class(), cx.get(args[2], lane)) {
            (Class::Pred, ignores) => (1 - ignores) * size,
            (_, length) => length,
        };
        let bytes = fetch(cx, &source, args[1], lane, length).map_err(|e| e.in_lane(lane))?;
        let (to, thread) = (cx.locate_shared(&target, args[0], lane, false)?, thread(cx, lane));
        // SAFETY: `size` bytes there lie in the block's own shared memory.
        unsafe {
            to.write_bytes(JUNK, size as usize);
            cx.block.copies.issue(thread, Issued::Copy { to, size: size as u8, bytes });
        }
        Ok(())
    });
    d.emit(Kind::Effect, run, &[], &[to, from, length]);
    Ok(())
}

/// The first `length` bytes of a copy's source, and then zeros. The rest need not exist.
fn fetch(cx: &mut Cx<'_>, source: &Access, reg: Reg, lane: usize, length: u64) -> Result<[u8; 16]> {
    let (address, size) = (cx.address(source, reg, lane), source.size);
    if length > size {
        bail!(IllegalAddress, "a copy of {size} bytes is told to read {length}");
    }
    if length > 0 && address % size != 0 {
        return Err(error!(MisalignedAddress, "misaligned copy of {size} bytes from {address:#x}"));
    }
    let mut bytes = [0; 16];
    if length > 0 {
        let from = cx.locate_span(source.space, address, length, false)?;
        // SAFETY: `locate_span` checked it. A copy of 8 bytes or more is aligned to 8.
        unsafe { read_racing(from, &mut bytes[..length as usize]) };
    }
    Ok(bytes)
}
