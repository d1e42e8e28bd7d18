//! A cluster's barrier, and the addresses of its blocks' shared memory.

use super::transfer::take_space;
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail};
use crate::exec::{RANK_STRIDE, action, per_lane};
use crate::memory::{SHARED_WINDOW, WINDOW_SIZE};
use crate::syntax::{Space, Ty};

pub(super) fn barrier(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["cluster"])?;
    d.flag("aligned");
    d.one_of(&["release", "relaxed", "acquire"]);
    let [] = d.exactly()?;
    let run = match d.mode(&["arrive", "wait"])? {
        "arrive" => action(|cx, _, mask| cx.arrive_at_cluster(mask)),
        _ => action(|cx, _, mask| cx.wait_for_cluster(mask)),
    };
    d.effect(run, &[], &[])
}

/// `mapa` and `getctarank`.
pub(super) fn address(d: &mut Decoder<'_>) -> Result<()> {
    let (base, ty) = match take_space(d) {
        Space::Generic => (SHARED_WINDOW, d.ty(&[Ty::U64])?),
        Space::Cluster => (0, d.ty(&[Ty::U32, Ty::U64])?),
        _ => return Err(bad_form()),
    };
    let (target, sources) = match (d.name, d.operands) {
        ("mapa", [target, address, rank]) => {
            (d.target(target, ty)?, vec![d.source(address, ty)?, d.source(rank, Ty::U32)?])
        }
        ("getctarank", [target, address]) => {
            (d.target(target, Ty::U32)?, vec![d.source(address, ty)?])
        }
        _ => return Err(bad_form()),
    };
    let run = per_lane(move |cx, args, lane| {
        let address = cx.get(args[1], lane);
        let offset = address.wrapping_sub(base);
        let value = match args.get(2).map(|&rank| cx.get(rank, lane)) {
            _ if offset >= WINDOW_SIZE => {
                bail!(IllegalAddress, "{address:#x} is not in shared memory")
            }
            // A rank that the cluster lacks is only a fault once the address is used.
            Some(rank) => base + (rank.min(254) + 1) * RANK_STRIDE + offset % RANK_STRIDE,
            None => cx.owner(offset),
        };
        cx.set(args[0], lane, value);
        Ok(())
    });
    d.effect(run, &[target], &sources)
}
