//! Special registers.

use std::sync::LazyLock;
use std::time::Instant;

use crate::decode::Decoder;
use crate::error::{Result, bail};
use crate::exec::{Class, Cx, Kind, Reg, infallible};
use crate::syntax::Ty;

enum Special {
    Thread(usize),
    /// The same for a whole warp; takes the axis.
    Uniform(fn(&Cx<'_>, usize) -> u64),
    ByLane(fn(u32) -> u32),
    /// Nanoseconds, shifted down. A clock ticks once in each.
    Time(u32),
}

fn nanoseconds() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

/// Emits a read of a special register into a temporary.
pub(crate) fn special(
    d: &mut Decoder<'_>,
    name: &str,
    component: Option<&str>,
    ty: Ty,
) -> Result<Reg> {
    use Special::*;
    let axis = component.and_then(|component| ["x", "y", "z"].iter().position(|&a| a == component));
    let special = match (name, component, axis) {
        ("%tid", _, Some(axis)) => Thread(axis),
        ("%ntid", _, Some(_)) => Uniform(|cx, axis| cx.launch.block[axis].into()),
        ("%ctaid", _, Some(_)) => Uniform(|cx, axis| cx.block.index[axis].into()),
        ("%nctaid", _, Some(_)) => Uniform(|cx, axis| cx.launch.grid[axis].into()),
        ("%cluster_nctaid", _, Some(_)) => Uniform(|cx, axis| cx.launch.cluster[axis].into()),
        ("%nclusterid", _, Some(_)) => Uniform(|cx, axis| cx.launch.clusters[axis].into()),
        ("%cluster_ctaid", _, Some(_)) => {
            Uniform(|cx, axis| (cx.block.index[axis] % cx.launch.cluster[axis]).into())
        }
        ("%clusterid", _, Some(_)) => {
            Uniform(|cx, axis| (cx.block.index[axis] / cx.launch.cluster[axis]).into())
        }
        (_, Some(component), _) => bail!(Unsupported, "`{name}.{component}` is not known"),
        ("%laneid", ..) => ByLane(|lane| lane),
        ("%lanemask_eq", ..) => ByLane(|lane| 1 << lane),
        ("%lanemask_lt", ..) => ByLane(|lane| !(!0 << lane)),
        ("%lanemask_le", ..) => ByLane(|lane| !(!1 << lane)),
        ("%lanemask_gt", ..) => ByLane(|lane| !1 << lane),
        ("%lanemask_ge", ..) => ByLane(|lane| !0 << lane),
        ("%warpid", ..) => Uniform(|cx, _| cx.warp.index.into()),
        ("%nwarpid", ..) => {
            Uniform(|cx, _| (cx.properties().max_threads_per_multiprocessor / 32).into())
        }
        ("%smid", ..) => {
            Uniform(|cx, _| cx.block.number % u64::from(cx.properties().multiprocessors.max(1)))
        }
        ("%cluster_ctarank", ..) => Uniform(|cx, _| cx.block.rank.into()),
        ("%cluster_nctarank", ..) => Uniform(|cx, _| cx.launch.cluster_size().into()),
        ("%is_explicit_cluster", ..) => Uniform(|cx, _| cx.launch.has_clusters.into()),
        // The driver passes a cooperative grid's workspace in these.
        ("%envreg1", ..) => Uniform(|cx, _| cx.launch.workspace >> 32),
        ("%envreg2", ..) => Uniform(|cx, _| cx.launch.workspace & 0xffff_ffff),
        ("%nsmid", ..) => Uniform(|cx, _| cx.properties().multiprocessors.into()),
        ("%gridid", ..) => Uniform(|cx, _| cx.launch.id),
        ("%total_smem_size", ..) => Uniform(|cx, _| cx.launch.requested_shared().into()),
        ("%dynamic_smem_size", ..) => {
            Uniform(|cx, _| (cx.launch.requested_shared() - cx.launch.kernel.static_shared).into())
        }
        ("%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo", ..) => Time(0),
        ("%clock_hi" | "%globaltimer_hi", ..) => Time(32),
        _ => bail!(
            Unsupported,
            "`{name}` is not a declared register, or a special one that is known"
        ),
    };
    if name.contains("cluster") {
        super::availability::require(d, 90, &format!("`{name}`"))?;
    }
    let is_long = matches!(name, "%clock64" | "%globaltimer" | "%gridid");
    if (ty == Ty::Pred) != (name == "%is_explicit_cluster")
        || ty.bits() > if is_long { 64 } else { 32 }
    {
        bail!(InvalidPtx, "`{name}` is not a `.{}`", ty.name());
    }
    let axis = axis.unwrap_or(0);
    let run = infallible(move |cx, args, mask| match special {
        Thread(axis) => cx.write(args[0], mask, &cx.warp.thread[axis].map(u64::from)),
        Uniform(value) => cx.broadcast(args[0], mask, value(cx, axis)),
        ByLane(value) => {
            cx.write(args[0], mask, &std::array::from_fn(|lane| value(lane as u32).into()))
        }
        Time(shift) => {
            cx.block.activity.read_external = true;
            cx.broadcast(args[0], mask, nanoseconds() >> shift);
        }
    });
    let target = d.temporary(Class::of_bits(ty.bits()));
    d.emit(Kind::Pure, run, &[target], &[]);
    Ok(target)
}
