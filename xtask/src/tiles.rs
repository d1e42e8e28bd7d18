//! Checks the machine code of kernels on tiles, which no run on the simulator can judge.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use warplift_abi::image::{Kernel, Module};
use warplift_test_support::{Artifact, nvidia};

use crate::assemble::Share;
use crate::proxy::flow::{Flow, Loop};
use crate::proxy::sass::{self, Instruction};
use crate::suite::image;

/// The examples that use tiles. Each has a kernel of its own name.
pub const EXAMPLES: [&str; 2] = ["attention", "linear"];

/// An architecture, and its instructions that multiply and that load.
const ARCHS: [(&str, [&str; 2], &str); 2] =
    [("sm_80", ["HMMA", "IMMA"], "LDGSTS"), ("sm_90a", ["HGMMA", "IGMMA"], "UTMALDG")];

/// The end of a kernel's path, and for each of [`ARCHS`] the most instructions on the shortest way round a
/// main loop, and in a whole one. docs/reference/figures.md says what they are compared with.
const CEILINGS: [(&str, [[usize; 2]; 2]); 5] = [
    ("::linear", [[272, 272], [78, 107]]),
    ("::attention", [[845, 845], [556, 995]]),
    ("bf16, warplift_algo::gemm::epilogue::Plain, 128, 64, 256, 4>", [[326, 326], [52, 88]]),
    ("f16, 128, 128, 64>", [[895, 895], [556, 995]]),
    ("f16, 128, 128, 128>", [[1135, 1135], [656, 1205]]),
];

pub fn check_example(example: &Artifact) -> Result<()> {
    check(&example.file, 1, |kernel| kernel.entry == example.name)
}

/// Checks the kernels that have ceilings, or with [`Share::All`] every one.
pub fn check_suite(executable: &Path, share: Share) -> Result<()> {
    let has_tiles =
        |kernel: &Kernel| ["gemm_", "attention_"].iter().any(|name| kernel.entry.starts_with(name));
    check(executable, 3, |kernel| {
        ceilings(kernel).is_some() || share == Share::All && has_tiles(kernel)
    })
}

fn ceilings(kernel: &Kernel) -> Option<[[usize; 2]; 2]> {
    Some(CEILINGS.iter().find(|(end, _)| kernel.path.ends_with(end))?.1)
}

fn check(
    executable: &Path,
    with_ceilings: usize,
    is_chosen: impl Fn(&Kernel) -> bool,
) -> Result<()> {
    let modules = image(executable)?.modules;
    for (index, (arch, ..)) in ARCHS.iter().enumerate() {
        let module = modules.iter().find(|module| module.arch == *arch);
        let module = module.with_context(|| format!("there is no code for {arch}"))?;
        let mut compared = 0;
        for kernel in module.kernels.iter().filter(|kernel| is_chosen(kernel)) {
            let name = format!("`{}` for {arch}", kernel.path);
            let loops = main_loops(module, kernel, index).with_context(|| name.clone())?;
            eprintln!("{name} has main loops of {loops:?} instructions, at the least and in all");
            if let Some([least, all]) = ceilings(kernel).map(|both| both[index]) {
                let is_within = loops.iter().all(|own| own[0] <= least && own[1] <= all);
                ensure!(is_within, "those of {name} must be within {least} and {all}");
                compared += 1;
            }
        }
        ensure!(compared == with_ceilings, "{compared} kernels for {arch} have a ceiling");
    }
    Ok(())
}

/// The shortest way round each innermost loop that multiplies, and its whole length. Each must load too.
fn main_loops(module: &Module, kernel: &Kernel, arch: usize) -> Result<Vec<[usize; 2]>> {
    let (arch, multiplies, load) = ARCHS[arch];
    let part = module.parts.iter().find(|part| part.defines.contains(&kernel.entry));
    let ptx = part.and_then(|part| module.text_of(part)).context("the image is damaged")?;
    let listing = nvidia::listing_by_line(str::from_utf8(&ptx)?, arch);
    let complaint =
        listing.lines().find(|line| line.contains("Performance Loss") || line.contains("injected"));
    ensure!(complaint.is_none(), "ptxas says: {}", complaint.unwrap_or_default());
    let code = sass::entries(&listing).remove(&kernel.entry).context("it has no machine code")?;
    ensure!(!code.iter().any(|any| any.is("LDL") || any.is("STL")), "it uses local memory");

    let flow = Flow::new(&code, 0)?;
    let is_multiply = |instruction: &Instruction| multiplies.contains(&instruction.name());
    let all = flow.loops.iter().filter(|lp| lp.body.iter().any(|&at| is_multiply(&code[at])));
    let innermost = all
        .clone()
        .filter(|lp| all.clone().filter(|other| lp.body.contains(&other.head)).count() == 1);
    let mut lengths = Vec::new();
    for lp in innermost {
        let body = || lp.body.iter().map(|&at| &code[at]);
        ensure!(body().any(|any| any.is(load)), "a main loop has no {load}");
        // Serialised, each multiply would have its own wait.
        let waits = body().filter(|any| any.is("WARPGROUP.DEPBAR")).count();
        ensure!(
            4 * waits <= body().filter(|any| is_multiply(any)).count(),
            "a loop waits {waits} times"
        );
        lengths.push([shortest_way(&flow, lp), lp.body.len()]);
    }
    ensure!(!lengths.is_empty(), "no loop has {}", multiplies[0]);
    lengths.sort_unstable();
    Ok(lengths)
}

/// What a warp runs in a step that needs no mask, if it is not the one that issues bulk copies.
fn shortest_way(flow: &Flow, lp: &Loop) -> usize {
    // A wait that fails may go back to the head too, by a shorter way.
    let latches = flow.order.iter().copied().filter(|at| lp.latches.contains(at));
    let last = latches.min_by_key(|&at| !flow.code[at].is_conditional());
    let mut to_latch = BTreeMap::new();
    for &at in flow.order.iter().filter(|at| lp.body.contains(at)) {
        let onward = flow.forward[at].iter().filter_map(|next| to_latch.get(next).copied());
        let rest = onward.chain((Some(at) == last).then_some(0)).min();
        to_latch.extend(rest.map(|rest: usize| (at, rest + 1)));
    }
    to_latch[&lp.head]
}
