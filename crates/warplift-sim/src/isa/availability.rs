//! Which instructions the older architectures and versions of PTX lack, so that a module for one
//! can't use them.

use crate::decode::Decoder;
use crate::error::{Result, bail};

/// A number, and the instructions that have one of the names, if any are listed, and one of the
/// modifiers, if any are listed.
type Row = (u32, &'static [&'static str], &'static [&'static str]);

/// The oldest architecture that has each. Newest first.
const ARCHITECTURES: &[Row] = &[
    (100, &[], &["f32x2"]),
    (90, &["min", "max"], &["relu"]),
    (90, &["griddepcontrol"], &[]),
    (90, &["st", "red"], &["async"]),
    (90, &["elect", "getctarank", "mapa", "multimem", "stmatrix", "wgmma", "setmaxnreg"], &[]),
    (90, &[], &["cluster", "shared::cluster", "bulk", "try_wait", "expect_tx", "complete_tx"]),
    (90, &["fence", "prefetch"], &["async", "async::generic", "tensormap", "tensormap::generic"]),
    (90, &["add", "sub", "mul", "set", "setp", "atom", "red", "ex2", "tanh"], &["bf16", "bf16x2"]),
    (90, &["atom", "red"], &["b128", "v2", "v4", "v8"]),
    (90, &["add", "min", "max"], &["s16x2", "u16x2"]),
    (89, &[], &["e4m3", "e5m2", "e4m3x2", "e5m2x2"]),
    (86, &[], &["xorsign"]),
    (80, &["cp", "mbarrier", "redux", "createpolicy", "applypriority", "discard"], &[]),
    (80, &[], &["bf16", "bf16x2", "tf32", "NaN", "relu", "L2::cache_hint", "L2::256B"]),
    (80, &["min", "max"], &["f16", "f16x2"]),
    (80, &["cvt"], &["f16x2"]),
    (80, &["mma"], &["m16n8k16", "m16n8k32", "m16n8k64", "f64"]),
];

/// The oldest version of PTX, for those that came later than their architecture. Newest first.
const VERSIONS: &[Row] = &[
    (81, &["st", "red"], &["async"]),
    (81, &["multimem"], &[]),
    (74, &["createpolicy", "applypriority", "discard"], &[]),
    (74, &[], &["L2::cache_hint", "L2::64B", "L2::128B", "L2::256B"]),
    (74, &[], &["L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last"]),
    (74, &[], &["L1::no_allocate", "L2::evict_normal", "L2::evict_last"]),
];

/// The first row that the current instruction is in and whose number is over `reached`: that
/// number, and what the row says of the instruction.
fn unmet(d: &Decoder<'_>, rows: &[Row], reached: u32) -> Option<(u32, String)> {
    let named = |(_, names, _): &&Row| names.is_empty() || names.contains(&d.name);
    rows.iter().take_while(|row| row.0 > reached).filter(named).find_map(
        |&(least, _, modifiers)| match modifiers.iter().find(|&&modifier| d.has(&[modifier])) {
            Some(modifier) => Some((least, format!("`{}` with `.{modifier}`", d.name))),
            None => modifiers.is_empty().then(|| (least, format!("`{}`", d.name))),
        },
    )
}

/// Refuses the current instruction if it is newer than its module's `.target` or `.version`, as
/// `ptxas` would.
pub(crate) fn check_availability(d: &Decoder<'_>) -> Result<()> {
    if let Some((least, what)) = unmet(d, ARCHITECTURES, d.program.target) {
        return require(d, least, &what);
    }
    if let Some((least, what)) = unmet(d, VERSIONS, d.program.version) {
        let [least, ours] = [least, d.program.version].map(|tenths| f64::from(tenths) / 10.0);
        bail!(InvalidPtx, "{what} needs PTX {least:.1}, and the module is of version {ours:.1}");
    }
    Ok(())
}

pub(super) fn require(d: &Decoder<'_>, least: u32, what: &str) -> Result<()> {
    let target = d.program.target;
    if target < least {
        bail!(InvalidPtx, "{what} needs sm_{least}, and the PTX is for sm_{target}");
    }
    Ok(())
}
