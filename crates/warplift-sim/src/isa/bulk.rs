//! `cp.async.bulk` and `cp.reduce`: copies of bytes or of a tensor's tile, and the waits for them.

use std::rc::Rc;

use super::async_copy::{literal, thread};
use super::atomic::Reduction;
use super::tile::Tile;
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail};
use crate::exec::{
    Access, Action, BulkLoad, BulkStore, Cx, Event, RANK_STRIDE, Reg, infallible, lanes, per_lane,
    read_racing,
};
use crate::syntax::{Operand, Space, Ty};

const SPACES: [(&str, Space); 3] = [
    ("shared::cluster", Space::Cluster),
    ("shared::cta", Space::Shared),
    ("global", Space::Global),
];
const RANKS: [(&str, usize); 5] = [("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)];

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    let run = match d.one_of(&["commit_group", "wait_group", "prefetch"]) {
        Some("commit_group") => {
            let [] = d.exactly()?;
            infallible(|cx, _, mask| {
                lanes(mask).for_each(|lane| cx.commit_stores(thread(cx, lane)))
            })
        }
        Some("wait_group") => {
            let only_reads = d.flag("read");
            let [max_pending] = d.exactly()?;
            let max_pending = literal(max_pending)? as usize;
            per_lane(move |cx, _, lane| cx.await_stores(thread(cx, lane), max_pending, only_reads))
        }
        // It only warms a cache.
        Some(_) => {
            take_rank(d)?;
            d.flag("L2::cache_hint");
            return d.mode(&["L2"]).and(d.mode(&["global"])).map(drop);
        }
        None => return copy(d),
    };
    d.effect(run, &[], &[])
}

/// The number of a tensor's axes, or 0 for a copy of plain bytes.
fn take_rank(d: &mut Decoder<'_>) -> Result<usize> {
    if !d.flag("tensor") {
        return Ok(0);
    }
    d.flag("tile");
    d.choice(&RANKS).ok_or_else(bad_form)
}

/// An address operand: which argument is its base, and what is added to that.
#[derive(Clone, Copy)]
struct Place {
    argument: usize,
    access: Access,
}

/// Its arguments are the size or the coordinates, the addresses, and last any mask of blocks.
struct Copy {
    rank: usize,
    /// The side that is in shared memory, which is the target if both are.
    near: Place,
    /// The other side, or its tensor map.
    far: Place,
    /// What a load completes on. A store has none.
    barrier: Option<Place>,
    is_multicast: bool,
    reduction: Option<Reduction>,
}

fn copy(d: &mut Decoder<'_>) -> Result<()> {
    let rank = take_rank(d)?;
    let (Some(to), Some(from)) = (d.first_choice(&SPACES), d.first_choice(&SPACES)) else {
        return Err(bad_form());
    };
    let is_load = to != Space::Global;
    d.mode(&[if is_load { "mbarrier::complete_tx::bytes" } else { "bulk_group" }])?;
    let is_multicast = is_load && d.flag("multicast::cluster");
    let mut reduction = d.flag("reduce").then(|| Reduction::take(d)).transpose()?;
    if let (Some(untyped), 0) = (reduction, rank) {
        use Ty::*;
        let ty = d.ty(&[F16, Bf16, B32, U32, S32, B64, U64, S64, F32, F64])?;
        d.flag("noftz");
        reduction = Some(untyped.of(ty).ok_or_else(bad_form)?);
    }
    let is_known = match from {
        Space::Global => is_load && reduction.is_none(),
        Space::Shared => !is_load || (to == Space::Cluster && rank == 0),
        _ => false,
    };
    let (near, far, mut rest) = match (is_known, is_load, super::transfer::take_hints(d)) {
        (true, true, [target, source, rest @ ..]) => ((target, to), (source, from), rest),
        (true, false, [target, source, rest @ ..]) => ((source, from), (target, to), rest),
        _ => return Err(bad_form()),
    };
    let (far, numbers) = match far.0 {
        Operand::Indexed(map, coordinates) if coordinates.len() == rank && rank > 0 => {
            ((&**map, Space::Generic), &coordinates[..])
        }
        _ if rank == 0 => (far, rest.split_off(..1).ok_or_else(bad_form)?),
        _ => return Err(bad_form()),
    };
    d.refuse_if(rest.len() != usize::from(is_load) + usize::from(is_multicast))?;
    let sources = numbers.iter().map(|number| d.source(number, Ty::B32));
    let mut sources = sources.collect::<Result<Vec<_>>>()?;
    let mut place = |(operand, space)| -> Result<Place> {
        let (base, access) = d.access(operand, space, 8, false)?;
        sources.push(base);
        Ok(Place { argument: sources.len() - 1, access })
    };
    let (near, far) = (place(near)?, place(far)?);
    let barrier = rest.first().map(|barrier| place((barrier, to))).transpose()?;
    if let Some(blocks) = rest.get(1) {
        sources.push(d.loose_source(blocks, Ty::B16)?);
    }
    let copy = Copy { rank, near, far, barrier, is_multicast, reduction };
    d.effect(async_per_lane(move |cx, args, lane| copy.issue(cx, args, lane)), &[], &sources)
}

/// An op in which each lane issues work of its own, which an observer must tell apart.
pub(super) fn async_per_lane(
    issue: impl Fn(&mut Cx<'_>, &[Reg], usize) -> Result<()> + Send + Sync + 'static,
) -> Box<dyn Action> {
    per_lane(move |cx, args, lane| {
        cx.log(Event::Lane(lane));
        issue(cx, args, lane)
    })
}

impl Copy {
    fn issue(&self, cx: &mut Cx<'_>, args: &[Reg], lane: usize) -> Result<()> {
        let address = |place: Place| cx.address(&place.access, args[place.argument], lane);
        let (near, far) = (address(self.near), address(self.far));
        let barrier = self.barrier.map(address);
        let (near_space, far_space) = (self.near.access.space, self.far.access.space);
        let numbers = args[..self.rank.max(1)].iter().map(|&reg| cx.get(reg, lane) as u32);
        let numbers: Vec<_> = numbers.collect();
        let (tile, far_space) = match self.rank {
            0 => (Tile::of_bytes(far, near, numbers[0])?, far_space),
            _ => (Tile::of_tensor(cx, far_space, far, near, &numbers)?, Space::Global),
        };
        let Some(barrier) = barrier else {
            tile.check_store()?;
            let Tile { size, swizzle, runs, ty, .. } = tile;
            // Only a reduction of plain bytes has this type.
            let ty = ty.filter(|&ty| ty != Ty::F64);
            let reduction = match self.reduction {
                Some(untyped) if self.rank > 0 => match ty.and_then(|ty| untyped.of(ty)) {
                    None => bail!(Unsupported, "that reduction is not known for the tensor's type"),
                    typed => typed,
                },
                reduction => reduction,
            };
            let from = cx.locate_span(near_space, near, size as u64, false)?;
            for run in &runs {
                cx.locate_span(far_space, run.address, run.within.len() as u64, true)?;
            }
            let store = BulkStore { from, size, swizzle, runs, reduction };
            // SAFETY: it lies in the block's own shared memory.
            unsafe { cx.store_in_bulk(thread(cx, lane), store) };
            return Ok(());
        };

        let mut bytes = tile.blank();
        for run in &tile.runs {
            let from = cx.locate_span(far_space, run.address, run.within.len() as u64, false)?;
            // SAFETY: `locate_span` checked it, and a run starts at a multiple of 16 bytes.
            unsafe { read_racing(from, &mut bytes[run.within.clone()]) };
        }
        tile.arrange(&mut bytes);
        let bytes: Rc<[u8]> = bytes.into();
        for (space, near, barrier) in self.targets(cx, args, lane, near, barrier)? {
            let to = cx.locate_span(space, near, bytes.len() as u64, true)?;
            let access = Access { writes: true, ..Access::read(space, 8) };
            let barrier = cx.locate(&access, barrier, lane)?.cast();
            let load = BulkLoad { to, bytes: bytes.clone(), barrier, reduction: self.reduction };
            // SAFETY: both were checked and are aligned, in a space that is shared memory.
            unsafe { cx.load_in_bulk(load) }?;
        }
        Ok(())
    }

    /// The space, the address and the mbarrier of each target of a load.
    fn targets(
        &self,
        cx: &Cx<'_>,
        args: &[Reg],
        lane: usize,
        near: u64,
        barrier: u64,
    ) -> Result<Vec<(Space, u64, u64)>> {
        if self.is_multicast {
            let blocks = u32::from(cx.get(args[args.len() - 1], lane) as u16);
            let at = |rank: usize, address| (rank as u64 + 1) * RANK_STRIDE + address % RANK_STRIDE;
            let each = |rank| (Space::Cluster, at(rank, near), at(rank, barrier));
            return Ok(lanes(blocks).map(each).collect());
        }
        if cx.owner(near) != cx.owner(barrier) {
            bail!(BarrierMisuse, "a bulk copy's mbarrier is not in the block that it copies to");
        }
        let space =
            if cx.owner(near) == cx.owner(0) { Space::Shared } else { self.near.access.space };
        Ok(vec![(space, near, barrier)])
    }
}
