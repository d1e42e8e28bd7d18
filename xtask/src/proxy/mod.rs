//! Counts the machine instructions of `bench/`'s kernels and of their twins, with no GPU.

pub mod flow;
mod hot;
mod iterators;
mod launches;
pub mod sass;
mod table;
mod whole;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use clap::Args;

use self::flow::Flow;
use self::hot::Iteration;
use self::launches::{Case, Launch};
use self::table::{HotLoop, Row};

/// The goals, each as Warplift's figure over nvcc's.
const MOST_MEAN: f64 = 1.00;
const MOST_FOR_ONE: f64 = 1.25;
const MOST_REGISTERS: f64 = 1.15;

#[derive(Args, Default)]
pub struct Options {
    /// Only the kernels whose names contain this
    #[arg(default_value = "", hide_default_value = true)]
    filter: String,
    /// Print that side's machine code, with how often each instruction runs
    #[arg(long, value_name = "SIDE", value_parser = ["rust", "cuda"], conflicts_with = "ptx")]
    sass: Option<String>,
    /// Print that side's PTX
    #[arg(long, value_name = "SIDE", value_parser = ["rust", "cuda"])]
    ptx: Option<String>,
    /// Fail on a regression
    #[arg(long)]
    check: bool,
    /// Set each kernel's ceilings a little above what it takes now
    #[arg(long)]
    bless: bool,
}

/// One side's figures for one row.
struct Measure {
    instructions: u64,
    ptx_instructions: u64,
    /// The most of any of its launches.
    registers: u32,
    local_bytes: u32,
    /// That of its longest launch.
    hot_loop: Option<LoopMeasure>,
}

struct LoopMeasure {
    /// The hot iteration of each pass.
    iterations: Vec<Iteration>,
    /// Instructions a unit of work, over all passes.
    cost: f64,
    /// The memory operations in the iterations, such as `16 LDG.32`.
    accesses: String,
}

/// A row of the table, with Warplift's figures and nvcc's.
struct Compared<'a> {
    row: &'a Row,
    ours: Measure,
    twin: Measure,
}

pub fn run(Options { filter, sass, ptx, check, bless }: &Options) -> Result<()> {
    let rows = table::read()?;
    let (cases, chains) = (launches::run("kernels", &[filter])?, iterators::run(&rows, filter)?);
    ensure!(!cases.is_empty() || !chains.is_empty(), "no kernel's name contains `{filter}`");
    if filter.is_empty() {
        launches::forget_other_listings(cases.iter().chain(&chains))?;
    }
    if let Some(side) = sass.as_ref().or(ptx.as_ref()) {
        let both = cases.iter().chain(&chains);
        for launch in both.flat_map(|case| if side == "rust" { &case.rust } else { &case.cuda }) {
            if sass.is_some() { print_sass(launch) } else { println!("{}", launch.ptx()) }
        }
        return Ok(());
    }
    let compare = |cases: &[Case]| -> Result<Vec<_>> {
        cases.iter().map(|case| Compared::new(case, &rows)).collect()
    };
    let (kernels, chains) = (compare(&cases)?, compare(&chains)?);
    println!("Counts, not times: sm_90 machine code, as Warplift's / nvcc's.\n");
    if !kernels.is_empty() {
        print_hot_loops(&kernels);
        print_whole_kernels(&kernels);
    }
    let mut faults = Vec::new();
    if !chains.is_empty() {
        faults = iterators::judge(&chains, &kernels)?;
    }
    for compared @ Compared { row, ours, .. } in kernels.iter().chain(&chains) {
        if *bless {
            let hot_cost = ours.hot_loop.as_ref().map_or(0.0, |hot_loop| hot_loop.cost);
            table::bless(&row.name, compared.ratio(), ours.registers, hot_cost)?;
        }
        faults.extend(compared.regressions());
    }
    ensure!(!check || faults.is_empty(), "the kernels have regressed:\n  {}", faults.join("\n  "));
    Ok(())
}

/// Fails if the kernels have got worse.
pub fn check() -> Result<()> {
    run(&Options { check: true, ..Options::default() })
}

fn print_sass(launch: &Launch) {
    println!("{}:\n{:>8} {:>5}", launch.entry, "runs", "line");
    for (instruction, runs) in launch.code().iter().zip(&launch.runs) {
        if instruction.text != "NOP" {
            println!("{runs:>8} {:>5}  {}", instruction.line, instruction.text);
        }
    }
}

fn print_hot_loops(all: &[Compared]) {
    println!(
        "{:<17}{:<13}{:^19}{:>6}  memory operations an iteration",
        "hot loop", "unit", "instructions a unit", "ratio"
    );
    let mut ratios = Vec::new();
    for Compared { row, ours, twin } in all {
        if let (Some(HotLoop { unit, .. }), Some(ours), Some(twin)) =
            (&row.hot_loop, &ours.hot_loop, &twin.hot_loop)
        {
            let (name, ratio) = (&row.name, ours.cost / twin.cost);
            let costs = format!("{:>8} / {:<8}", ours.shown_cost(), twin.shown_cost());
            println!(
                "{name:<17}{unit:<13}{costs}{ratio:>6.2}  {} / {}",
                ours.accesses, twin.accesses
            );
            ratios.push(ratio);
        }
    }
    println!("\nHot loops, geometric mean: {:.3} times nvcc's\n", geometric_mean(&ratios));
}

fn print_whole_kernels(all: &[Compared]) {
    println!(
        "{:<17}{:^19}{:>6}{:>8}  {:^9} {:^9}",
        "whole kernel", "instructions run", "ratio", "in PTX", "registers", "local"
    );
    for compared @ Compared { row, ours, twin } in all {
        println!(
            "{:<17}{:>8} / {:<8}{:>6.2}{:>8.2}  {:>3} / {:<3} {:>3} / {:<3}",
            row.name,
            ours.instructions,
            twin.instructions,
            compared.ratio(),
            ours.ptx_instructions as f64 / twin.ptx_instructions as f64,
            ours.registers,
            twin.registers,
            ours.local_bytes,
            twin.local_bytes,
        );
    }
    let mean = geometric_mean(&Vec::from_iter(all.iter().map(Compared::ratio)));
    let registers = |Compared { ours, twin, .. }: &Compared| {
        f64::from(ours.registers) / f64::from(twin.registers)
    };
    let registers = all.iter().map(registers).sum::<f64>() / all.len() as f64;
    println!("\nWhole kernels, geometric mean: {mean:.3} times nvcc's");
    println!("Registers, average: {registers:.3} times nvcc's");
    let past = all.iter().filter(|compared| compared.ratio() > MOST_FOR_ONE);
    let past = Vec::from_iter(past.map(|compared| &*compared.row.name)).join(", ");
    let goals = [
        (mean <= MOST_MEAN, format!("the mean is past {MOST_MEAN:.2}")),
        (registers <= MOST_REGISTERS, format!("registers average more than {MOST_REGISTERS}")),
        (past.is_empty(), format!("these are past {MOST_FOR_ONE}: {past}")),
    ];
    for (_, how) in goals.iter().filter(|(is_met, _)| !is_met) {
        println!("A goal is not met: {how}");
    }
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len().max(1) as f64).exp()
}

impl<'a> Compared<'a> {
    fn new(Case { name, rust, cuda }: &Case, rows: &'a [Row]) -> Result<Self> {
        let row = rows.iter().find(|row| row.name == *name);
        let row =
            row.with_context(|| format!("bench/proxy.txt needs a line `{name} 0 0`, to bless"))?;
        let ours = Measure::new(rust, row).with_context(|| format!("`{name}` in Rust"))?;
        let twin = Measure::new(cuda, row).with_context(|| format!("`{name}` in CUDA C++"))?;
        Ok(Self { row, ours, twin })
    }

    fn ratio(&self) -> f64 {
        self.ours.instructions as f64 / self.twin.instructions as f64
    }

    fn regressions(&self) -> Vec<String> {
        let Self { row: Row { name, most, most_registers, hot_loop }, ours, twin } = self;
        let mut tests = vec![
            (self.ratio() > *most, format!("is past its ceiling of {most} times its twin")),
            (
                ours.registers > *most_registers,
                format!("is past its ceiling of {most_registers} registers"),
            ),
            (ours.local_bytes > 0 && twin.local_bytes == 0, "uses local memory".into()),
        ];
        if let Some((HotLoop { most, .. }, measured)) =
            hot_loop.as_ref().zip(ours.hot_loop.as_ref())
        {
            tests.push((
                measured.cost > *most,
                format!("is past its ceiling of {most} instructions a unit"),
            ));
            tests.push((
                measured.undercounts(),
                "has a loop on its hot path that is not counted".into(),
            ));
        }
        tests
            .iter()
            .filter(|(is_bad, _)| *is_bad)
            .map(|(_, how)| format!("`{name}` {how}"))
            .collect()
    }
}

impl Measure {
    fn new(launches: &[Launch], row: &Row) -> Result<Self> {
        let most = |words| {
            launches
                .iter()
                .try_fold(0, |most, launch| launch.resource(words).map(|used| used.max(most)))
        };
        let longest = launches.iter().max_by_key(|launch| launch.instructions());
        let hot_loop = row.hot_loop.as_ref().zip(longest);
        Ok(Self {
            instructions: launches.iter().map(Launch::instructions).sum(),
            ptx_instructions: launches.iter().map(|launch| launch.ptx_instructions).sum(),
            registers: most(" registers")?,
            local_bytes: most(" bytes stack frame")?,
            hot_loop: hot_loop.map(|(rule, launch)| LoopMeasure::new(launch, rule)).transpose()?,
        })
    }
}

impl LoopMeasure {
    fn new(launch: &Launch, HotLoop { scope, markers, .. }: &HotLoop) -> Result<Self> {
        let code = launch.code();
        let flow = Flow::new(code, 0)?;
        let iterations = markers.iter().map(|marker| flow.hottest(*scope, marker));
        let iterations: Vec<Iteration> = iterations.collect::<Result<_>>()?;
        let mut counts = BTreeMap::<_, u32>::new();
        for &at in iterations.iter().flat_map(|iteration| &iteration.path) {
            if let Some(bits) = code[at].bits() {
                *counts.entry((code[at].name(), bits)).or_default() += 1;
            }
        }
        let accesses = counts.iter().map(|((name, bits), count)| format!("{count} {name}.{bits}"));
        let accesses = accesses.reduce(|all, one| format!("{all}, {one}")).unwrap_or("none".into());
        let cost =
            iterations.iter().map(|iteration| iteration.path.len() as f64 / iteration.units).sum();
        Ok(Self { iterations, cost, accesses })
    }

    fn undercounts(&self) -> bool {
        self.iterations.iter().any(|iteration| iteration.undercounts)
    }

    fn shown_cost(&self) -> String {
        format!("{}{:.2}", if self.undercounts() { ">" } else { "" }, self.cost)
    }
}
