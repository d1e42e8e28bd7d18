//! What the user's inline PTX needs, going by its opcodes. The device library's rows can't say, as
//! they have only some instructions, and each in only some forms.

use warplift_abi::arch::Feature::{self, *};
use warplift_abi::arch::{Features, Needs};

/// Parts of opcodes that some GPUs lack. `--arch` covers what is not listed.
#[rustfmt::skip]
const FEATURES: [(Feature, &[&str]); 8] = [
    (Tcgen05, &["tcgen05"]),
    (Sm100, &["clusterlaunchcontrol"]),
    (Wgmma, &["wgmma"]),
    (SetMaxNReg, &["setmaxnreg"]),
    (Sm90, &[
        "bulk", "cluster", "elect", "griddepcontrol", "mapa", "multimem", "stmatrix", "try_wait",
        "st.async", "red.async",
    ]),
    (Sm89, &["e4m3", "e4m3x2", "e5m2", "e5m2x2"]),
    (Sm86, &["xorsign"]),
    (Sm80, &[
        "NaN", "async", "bf16", "bf16x2", "m16n8k16", "m16n8k32", "mbarrier", "redux", "relu", "tf32",
        "createpolicy", "applypriority", "discard", "cache_hint", "256B", "L2.evict_last",
        "L2.evict_normal",
    ]),
];

/// Parts of opcodes that came in a later version of PTX than their architecture did, newest first.
#[rustfmt::skip]
const VERSIONS: [(u32, &[&str]); 2] = [
    (81, &["multimem", "st.async", "red.async"]),
    (74, &[
        "createpolicy", "applypriority", "discard", "cache_hint", "64B", "128B", "256B", "evict_first",
        "evict_last", "evict_normal", "evict_unchanged", "no_allocate",
    ]),
];

pub fn of_assembly(template: &str) -> Needs {
    let template = template.replace("::", ".");
    let words = template.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
    let opcodes = String::from_iter(
        words.filter(|word| word.contains('.')).flat_map(|opcode| [".", opcode, ". "]),
    );
    let has = |parts: &[&str]| parts.iter().any(|part| opcodes.contains(&format!(".{part}.")));
    Needs {
        features: Features::from_iter(FEATURES.iter().filter(|row| has(row.1)).map(|row| row.0)),
        version: VERSIONS.iter().find(|row| has(row.1)).map_or(0, |row| row.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opcodes_give_a_feature_and_a_version() {
        for (template, feature, version) in [
            ("mov.u32 discard, %laneid;", None, 0),
            ("ld.global.L1::evict_last.u32 $0, [$1];", None, 74),
            ("createpolicy.fractional.L2::evict_first.b64 $0;", Some(Sm80), 74),
            ("cp.async.cg.shared.global.L2::128B [$0], [$1], 16;", Some(Sm80), 74),
            ("griddepcontrol.wait;", Some(Sm90), 0),
            ("st.async.mbarrier::complete_tx::bytes.u32 [$0], $1, [$2];", Some(Sm90), 81),
            ("wgmma.fence.sync.aligned; multimem.st.u32 [$0], $1;", Some(Wgmma), 81),
        ] {
            let needs = of_assembly(template);
            assert_eq!(
                (needs.features.iter().last(), needs.version),
                (feature, version),
                "{template}"
            );
        }
    }
}
