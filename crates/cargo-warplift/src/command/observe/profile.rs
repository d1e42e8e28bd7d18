//! `profile`: sums the simulator's counts by kernel and source line, and shows them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level};
use anyhow::Result;
use clap::{Args, value_parser};
use serde::Deserialize;
use serde_json::{Value, json};
use warplift_abi::observe::PROFILE;

use super::advice::{self, Advice};
use super::counts::{Counts, HEADINGS, Kernel, grouped};
use super::grids::{Grid, Work};
use super::source::{Location, renderer};
use super::tensor::Tensor;
use super::{BuildFlags, Code, JSON_VERSION, Launch, Subject, counted, page};
use crate::command::say;
use crate::{system, toolkit};

/// How many kernels the table has, and how many lines under each.
const KERNELS: usize = 12;
const LINES: usize = 3;

/// What the simulator writes.
#[derive(Deserialize)]
struct Seen {
    #[serde(default)]
    parameters: Vec<u8>,
    blocks_run: u64,
    distinct_sectors: u64,
    #[serde(default)]
    tensor: Vec<(String, u64)>,
    lines: Vec<(u32, Counts)>,
}

#[derive(Args)]
pub struct Flags {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Write a page too [default: target/warplift/profile.html]
    #[arg(long, value_name = "FILE")]
    html: Option<Option<PathBuf>>,
    /// Run only N blocks of each grid, and scale the counts
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    sample: Option<u64>,
    #[command(flatten)]
    build: BuildFlags,
}

pub fn run(Flags { json, html, sample, build }: Flags) -> Result<ExitCode> {
    let mut subject = Subject::new(build, json)?;
    let mut kernels = BTreeMap::new();
    let (status, launches) = subject.run((PROFILE, sample.unwrap_or(0)), |launch, code| {
        let key = (launch.kernel.clone(), launch.module.clone());
        let kernel = kernels.entry(key).or_insert_with(|| begin(&launch, code));
        add(kernel, &launch);
        if let Some(listed) = code.kernel(&launch.kernel) {
            kernel.choices.add(listed, &launch, &launch.seen.parameters);
        }
    })?;
    if launches == 0 {
        return Ok(system::pass_on(status));
    }
    let mut kernels: Vec<Kernel> = kernels.into_values().collect();
    kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.total.instructions));
    for kernel in &mut kernels {
        for (&line, counts) in &kernel.ptx_lines {
            kernel
                .lines
                .entry(kernel.ptx.source_line(line))
                .or_default()
                .add(counts, |count| count);
        }
    }
    if let Ok(ptxas) = toolkit::find("ptxas") {
        count_registers(&ptxas, &mut kernels);
    }
    let advice = advice::choose(&kernels);
    if subject.is_json {
        let kernels: Vec<_> = kernels.iter().map(describe).collect();
        let report = json!({ "version": JSON_VERSION, "kernels": kernels, "findings": advice });
        say(format_args!("{report:#}"));
    } else {
        eprintln!("\n{}", table(&kernels));
        for kernel in kernels.iter().take(KERNELS) {
            kernel.choices.explain(&kernel.entry).for_each(|reason| eprintln!("{reason}\n"));
            Tensor::of(kernel).inspect(|work| eprintln!("{}\n", work.explain(&kernel.path)));
        }
        advice.iter().for_each(|advice| eprintln!("{}\n", render(advice)));
        eprintln!("{}", caveats(&kernels).join("\n"));
    }
    if let Some(path) = html {
        let path = path.unwrap_or_else(|| subject.project.folder.join("profile.html"));
        system::write(&path, page::write(&kernels, &advice, &caveats(&kernels)))?;
        eprintln!("Wrote {}", path.display());
    }
    Ok(system::pass_on(status))
}

fn begin(launch: &Launch<Seen>, code: &Code) -> Kernel {
    Kernel {
        path: code.path_of(&launch.kernel),
        entry: launch.kernel.clone(),
        ptx: code.ptx.clone(),
        architecture: launch.architecture,
        ..Kernel::default()
    }
}

/// Adds a launch, scaled up to its whole grid if it was sampled.
fn add(kernel: &mut Kernel, launch: &Launch<Seen>) {
    let &Launch { grid, block, resident_warps, multiprocessors, ref seen, .. } = launch;
    let blocks: u64 = grid.iter().copied().map(u64::from).product();
    let scale = |count: u64| {
        let scaled = u128::from(count) * u128::from(blocks) / u128::from(seen.blocks_run.max(1));
        u64::try_from(scaled).unwrap_or(u64::MAX)
    };
    let before = kernel.total.instructions;
    for (line, counts) in &seen.lines {
        kernel.ptx_lines.entry(*line).or_default().add(counts, scale);
        kernel.total.add(counts, scale);
    }
    let warps = block.iter().product::<u32>().div_ceil(32);
    let grid =
        Grid { blocks, warps, resident_warps, multiprocessors: multiprocessors.unwrap_or(1) };
    let work = kernel.grids.entry(grid).or_default();
    work.launches += 1;
    work.instructions += kernel.total.instructions - before;
    for (input, count) in &seen.tensor {
        let total = work.tensor.entry(input.clone()).or_default();
        *total = total.saturating_add(scale(*count));
    }
    kernel.launches += 1;
    kernel.blocks = kernel.blocks.saturating_add(blocks);
    kernel.blocks_run += seen.blocks_run;
    kernel.distinct_sectors = kernel.distinct_sectors.saturating_add(scale(seen.distinct_sectors));
}

/// Asks `ptxas`, once for each module. The kernels of one that it refuses are left with no count.
fn count_registers(ptxas: &Path, kernels: &mut [Kernel]) {
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for kernel in kernels {
        modules.entry(std::rc::Rc::as_ptr(&kernel.ptx)).or_default().push(kernel);
    }
    for kernels in modules.into_values() {
        let Kernel { ptx, architecture, .. } = &*kernels[0];
        let exact = ptx.target().filter(|target| target.ends_with(['a', 'f']));
        let arch = exact.map_or(format!("sm_{architecture}"), String::from);
        let entries = kernels.iter().map(|kernel| &*kernel.entry).collect::<Vec<_>>().join(",");
        let assembled = toolkit::assemble(ptxas, ptx.text.as_bytes(), &arch, &["-e", &entries]);
        let Ok(assembled) = assembled else { continue };
        for kernel in kernels {
            kernel.registers = assembled.figure(&kernel.entry, " registers");
        }
    }
}

fn describe(kernel: &Kernel) -> Value {
    let line = |(at, counts): (&Location, _)| json!({ "file": at.file, "line": at.line, "counts": counts });
    let grid = |(grid, work): (&Grid, &Work)| {
        json!({
            "blocks": grid.blocks, "launches": work.launches, "multiprocessors": grid.multiprocessors,
            "wave": grid.wave(kernel.registers), "balance": grid.balance(),
        })
    };
    json!({
        "kernel": kernel.path, "entry": kernel.entry, "architecture": kernel.architecture,
        "launches": kernel.launches, "blocks": kernel.blocks, "blocks_run": kernel.blocks_run,
        "registers": kernel.registers, "occupancy": kernel.occupancy(),
        "distinct_sectors": kernel.distinct_sectors, "counts": kernel.total,
        "condition": kernel.choices.condition, "passed_over": kernel.choices.passed_over(),
        "grids": kernel.grids.iter().map(grid).collect::<Vec<_>>(), "tensor": Tensor::of(kernel),
        "lines": kernel.lines.iter().map(line).collect::<Vec<_>>(),
    })
}

/// A kernel's launches, a grid that is too small, and its registers and occupancy, in words.
pub(super) fn summary(kernel: &Kernel) -> String {
    let resources = kernel.registers.zip(kernel.occupancy());
    let resources = resources
        .map(|(count, share)| format!(", {count} registers, {:.0}% occupancy", 100.0 * share));
    let shortage = kernel.largest().and_then(Grid::shortage).map(|size| format!(", {size}"));
    counted(kernel.launches, "launch")
        + &shortage.unwrap_or_default()
        + &resources.unwrap_or_default()
}

fn table(kernels: &[Kernel]) -> String {
    let mut rows = vec![(HEADINGS.map(String::from), "kernel, and its busiest lines".to_owned())];
    for kernel in kernels.iter().take(KERNELS) {
        let variant = kernel.choices.condition.as_ref().map(|_| format!(", as `{}`", kernel.entry));
        let title = format!("{} ({}){}", kernel.path, summary(kernel), variant.unwrap_or_default());
        rows.push((kernel.total.cells("0"), title));
        let mut lines: Vec<_> = kernel.lines.iter().collect();
        let cost = |counts: &Counts| {
            counts.instructions.saturating_add(counts.sectors).saturating_add(counts.bank_conflicts)
        };
        lines.sort_by_key(|(_, counts)| std::cmp::Reverse(cost(counts)));
        for (at, counts) in lines.into_iter().take(LINES) {
            rows.push((counts.cells("."), format!("  {at}")));
        }
    }
    let width = |column: usize| rows.iter().map(|row| row.0[column].len()).max().unwrap_or(0);
    let row = |(cells, name): &([String; 8], String)| {
        let cells =
            cells.iter().enumerate().map(|(column, cell)| format!("{cell:>0$}  ", width(column)));
        format!("{}{name}\n", cells.collect::<String>())
    };
    let rest = kernels.len().saturating_sub(KERNELS) as u64;
    let more = (rest > 0)
        .then(|| format!("`--html` and `--json` have {}.\n", counted(rest, "smaller kernel")));
    rows.iter().map(row).chain(more).collect()
}

fn render(advice: &Advice) -> String {
    let group = Group::with_title(Level::WARNING.primary_title(&advice.message).id(advice.kind))
        .elements(
            advice.location.annotated(AnnotationKind::Primary, format!("in `{}`", advice.kernel)),
        )
        .element(Level::HELP.message(advice.help));
    renderer().render(&[group])
}

/// What a reader must know of the figures.
fn caveats(kernels: &[Kernel]) -> Vec<String> {
    let mut all = vec!["These are counts from the simulator, not times on a GPU.".to_owned()];
    let sum = |of: fn(&Kernel) -> u64| kernels.iter().map(of).fold(0, u64::saturating_add);
    let (run, blocks) = (sum(|kernel| kernel.blocks_run), sum(|kernel| kernel.blocks));
    if run < blocks {
        all.push(format!(
            "They are scaled up from {} of {} blocks. The others did not run, so the program's results are incomplete.",
            grouped(run),
            grouped(blocks)
        ));
    }
    if kernels.iter().any(|kernel| kernel.registers.is_none()) {
        all.push("Registers and occupancy need a `ptxas` that accepts the kernel, on the path or under CUDA_HOME.".into());
    }
    all
}
