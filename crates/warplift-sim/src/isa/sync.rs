//! Block barriers, fences and sleeps.

use std::sync::atomic::{self, Ordering};

use super::transfer::SCOPES;
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail};
use crate::exec::{Arrival, BARRIERS, Class, Cx, Kind, Reg, action, infallible};
use crate::syntax::Ty;

/// The modifiers that restrict what a fence orders.
const RESTRICTIONS: [&str; 3] =
    ["mbarrier_init", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"];

pub(super) fn barrier(d: &mut Decoder<'_>) -> Result<()> {
    d.flag("cta");
    let aligned = d.name == "bar" || d.flag("aligned");
    let mode = d.mode(&["sync", "arrive", "red"])?;
    let (reduction, operands, votes) = match (mode, d.operands) {
        ("red", [target, operands @ .., votes]) => {
            let name = d.mode(&["popc", "and", "or"])?;
            let ty = d.ty(&[if name == "popc" { Ty::U32 } else { Ty::Pred }])?;
            (Some((name, d.target(target, ty)?)), operands, d.source(votes, Ty::Pred)?)
        }
        ("red", _) => return Err(bad_form()),
        (_, operands) => (None, operands, d.constant(Class::Pred, 0)),
    };
    d.refuse_if(!matches!((mode, operands.len()), (_, 2) | ("sync" | "red", 1)))?;
    let mut sources = vec![votes];
    for operand in operands {
        sources.push(d.source(operand, Ty::U32)?);
    }
    let (function, line, waits, reduces) = (d.index, d.line, mode != "arrive", reduction.is_some());
    let run = action(move |cx, args, mask| {
        let (barrier, warps) = operands_of(cx, &args[1..], mask)?;
        let site = (function, cx.pc);
        let thread = cx.warp.index * 32 + mask.trailing_zeros();
        let arrival = Arrival { barrier, warps, waits, aligned, reduces, site, line, thread };
        cx.arrive(arrival, mask, cx.predicate(args[0]))
    });
    d.emit(Kind::Effect, run, &[], &sources);

    let Some((name, target)) = reduction else { return Ok(()) };
    let run = infallible(move |cx, args, mask| {
        let tally = cx.warp.barriers.tally;
        let value = match name {
            "popc" => tally.yes,
            "and" => (tally.yes == tally.threads).into(),
            _ => (tally.yes > 0).into(),
        };
        cx.broadcast(args[0], mask, value.into());
    });
    d.effect(run, &[target], &[])
}

/// A barrier's number, and its count in warps if it has one.
fn operands_of(cx: &Cx<'_>, args: &[Reg], mask: u32) -> Result<(usize, Option<u32>)> {
    let uniform = |reg: Reg| match cx.uniform(reg, mask) {
        Some(value) => Ok(value as u32),
        None => bail!(BarrierMisuse, "the lanes of a warp give a barrier different operands"),
    };
    let barrier = uniform(args[0])? as usize;
    if barrier >= BARRIERS {
        bail!(BarrierMisuse, "there is no barrier {barrier}: a block has {BARRIERS}");
    }
    match args.get(1).copied().map(uniform).transpose()? {
        Some(count) if count == 0 || count % 32 != 0 || count / 32 > cx.launch.warps => {
            bail!(
                BarrierMisuse,
                "a barrier's count of {count} is not a multiple of 32 that the block has"
            )
        }
        count => Ok((barrier, count.map(|count| count / 32))),
    }
}

pub(super) fn fence(d: &mut Decoder<'_>) -> Result<()> {
    if d.flag("proxy") {
        // Every proxy reaches the same bytes here, so ordering them takes nothing.
        let proxy = d.mode(&["alias", "async", "async::generic", "tensormap::generic"])?;
        if proxy == "async" {
            d.one_of(&["global", "shared::cta", "shared::cluster"]);
        }
        let has_operands = proxy == "tensormap::generic" && d.has(&["acquire"]);
        d.one_of(&["acquire", "release"]);
        d.one_of(&RESTRICTIONS);
        d.one_of(&SCOPES);
        return if has_operands { d.exactly::<2>().map(drop) } else { d.exactly::<0>().map(drop) };
    }
    if d.name == "fence" {
        d.one_of(&RESTRICTIONS);
        d.one_of(&["sc", "acq_rel", "acquire", "release"]);
        d.mode(&SCOPES)?;
    } else {
        d.mode(&["cta", "gl", "sys"])?;
    }
    let [] = d.exactly()?;
    let run = infallible(|cx, _, _| {
        atomic::fence(Ordering::SeqCst);
        cx.poll();
    });
    d.effect(run, &[], &[])
}

/// PTX allows a sleep to take no time, so it only lets other threads run.
pub(super) fn sleep(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&[Ty::U32])?;
    let [duration] = d.exactly()?;
    d.source(duration, ty)?;
    d.effect(infallible(|cx, _, _| cx.poll()), &[], &[])
}
