//! `cp.async`. A copy spoils its target when it is issued and fills it only when it is waited for,
//! so that a use of the target in between shows.

use super::transfer::{take_hints, take_space};
use crate::decode::Decoder;
use crate::error::{Result, bail, error};
use crate::exec::{
    Access, Class, Cx, Event, Flow, Issued, Kind, Mbarrier, Reg, action, lanes, read_racing,
};
use crate::memory::JUNK;
use crate::syntax::{Operand, Space, Ty};

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["async"])?;
    match d.one_of(&["bulk", "commit_group", "wait_group", "wait_all", "mbarrier"]) {
        Some("bulk") => super::bulk::decode(d),
        Some("mbarrier") => arrive(d),
        Some("wait_group") => {
            let [spared] = d.exactly()?;
            group(d, false, Some(literal(d, spared)? as usize))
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

/// Ends a group if `commits`, and then waits for all but `spared` groups.
fn group(d: &mut Decoder<'_>, commits: bool, spared: Option<usize>) -> Result<()> {
    let run = action(move |cx, _, mask| {
        for lane in lanes(mask) {
            let thread = thread(cx, lane);
            if commits {
                // SAFETY: it holds no pointer.
                unsafe { cx.block.copies.issue(thread, Issued::Commit) };
            }
            spared.map_or(Ok(()), |spared| cx.block.copies.wait(thread, spared))?;
        }
        Ok(Flow::Next)
    });
    d.emit(Kind::Effect, run, &[], &[]);
    Ok(())
}

fn arrive(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["arrive"])?;
    d.ty(&[Ty::B64])?;
    let (increment, space, [address]) = (i64::from(!d.flag("noinc")), take_space(d), d.exactly()?);
    let (base, offset, space) = d.address(address, space)?;
    let access = Access { space, offset, size: 8, writes: true, is_atomic: false };
    let run = action(move |cx, args, mask| {
        for lane in lanes(mask) {
            let barrier = cx.locate_shared(&access, args[0], lane, false)?.cast();
            let thread = thread(cx, lane);
            // SAFETY: it lies in the block's own shared memory.
            unsafe {
                Mbarrier::update(barrier, |barrier| barrier.pending += increment)?;
                cx.block.copies.issue(thread, Issued::Arrive(barrier));
            }
        }
        Ok(Flow::Next)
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
    let run = action(move |cx, args, mask| {
        for lane in lanes(mask) {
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
        }
        Ok(Flow::Next)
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
