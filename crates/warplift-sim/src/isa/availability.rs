//! Which instructions the older architectures lack, so that a module for one can't use them.

use crate::decode::Decoder;
use crate::error::{Result, bail};

/// The oldest architecture for instructions that have one of the names, if any are listed, and one
/// of the modifiers, if any are listed. Newest first.
const LEAST: [(u32, &[&str], &[&str]); 13] = [
    (90, &["elect", "getctarank", "mapa", "multimem", "stmatrix", "wgmma", "setmaxnreg"], &[]),
    (90, &[], &["cluster", "shared::cluster", "bulk", "try_wait", "expect_tx", "complete_tx"]),
    (90, &["fence", "prefetch"], &["async", "async::generic", "tensormap", "tensormap::generic"]),
    (90, &["add", "sub", "mul", "set", "setp", "atom", "red", "ex2", "tanh"], &["bf16", "bf16x2"]),
    (90, &["atom", "red"], &["b128", "v2", "v4", "v8"]),
    (90, &["add", "min", "max"], &["s16x2", "u16x2"]),
    (89, &[], &["e4m3", "e5m2", "e4m3x2", "e5m2x2"]),
    (86, &[], &["xorsign"]),
    (80, &["cp", "mbarrier", "redux"], &[]),
    (80, &[], &["bf16", "bf16x2", "tf32", "NaN", "relu", "L2::cache_hint", "L2::256B"]),
    (80, &["min", "max"], &["f16", "f16x2"]),
    (80, &["cvt"], &["f16x2"]),
    (80, &["mma"], &["m16n8k16", "m16n8k32", "m16n8k64", "f64"]),
];

/// Refuses the instruction in hand if it is newer than its module's `.target`, as `ptxas` would.
pub(crate) fn check_architecture(d: &Decoder<'_>) -> Result<()> {
    for &(least, names, modifiers) in LEAST.iter().take_while(|row| row.0 > d.program.target) {
        let modifier = modifiers.iter().find(|&&modifier| d.has(&[modifier]));
        if (names.is_empty() || names.contains(&d.name))
            && (modifiers.is_empty() || modifier.is_some())
        {
            let what = modifier.map_or(String::new(), |modifier| format!(" with `.{modifier}`"));
            return require(d, least, &format!("`{}`{what}", d.name));
        }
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
