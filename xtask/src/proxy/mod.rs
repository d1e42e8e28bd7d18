//! Counts the machine instructions of `bench/`'s kernels and of their twins, with no GPU.

mod hot;
mod sass;
mod table;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;
use warplift_test_support::nvidia;

use self::hot::{Flow, Iteration};
use self::sass::Instruction;
use self::table::Row;
use crate::{benchmark, suite};

/// The goals, each as Warplift's figure over nvcc's.
const MOST_MEAN: f64 = 1.10;
const MOST_FOR_ONE: f64 = 1.5;
const MOST_REGISTERS: f64 = 1.15;

/// One compiler's kernels.
struct Side {
    ptx: String,
    /// What `ptxas -v` said.
    log: String,
    entries: BTreeMap<String, Vec<Instruction>>,
}

/// One kernel's figures.
struct Measure {
    /// The hot iteration of each pass.
    iterations: Vec<Iteration>,
    /// Instructions a unit of work, over all passes.
    cost: f64,
    registers: u32,
    local_bytes: u32,
    /// The memory operations in the iterations, such as `16 LDG.32`.
    accesses: String,
}

#[derive(Args)]
pub struct Options {
    /// Only the kernels whose names contain this
    #[arg(default_value = "", hide_default_value = true)]
    filter: String,
    /// Print that side's machine code, with `*` beside the hot path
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

pub fn run(Options { filter, sass, ptx, check, bless }: &Options) -> Result<()> {
    let mut rows = table::read()?;
    rows.retain(|row| row.name.contains(filter));
    ensure!(!rows.is_empty(), "no kernel's name contains `{filter}`");
    if let Some(side) = sass.as_ref().or(ptx.as_ref()) {
        let side = if side == "rust" { Side::rust(&rows) } else { Side::cuda() }?;
        let print = if sass.is_some() { Side::print_sass } else { Side::print_ptx };
        return rows.iter().try_for_each(|row| print(&side, row));
    }
    let faults = compare(&rows, *bless)?;
    if *check { refuse(&faults) } else { Ok(()) }
}

/// Fails if the kernels have got worse.
pub fn check() -> Result<()> {
    refuse(&compare(&table::read()?, false)?)
}

fn refuse(faults: &[String]) -> Result<()> {
    ensure!(faults.is_empty(), "the kernels have regressed:\n  {}", faults.join("\n  "));
    Ok(())
}

/// Prints the table, and gives the regressions.
fn compare(rows: &[Row], bless: bool) -> Result<Vec<String>> {
    let (rust, cuda) = (Side::rust(rows)?, Side::cuda()?);
    println!("A proxy, not a time: sm_90 machine code, as Warplift's / nvcc's.\n");
    println!(
        "{:<17}{:<13}{:^19}{:>6}  {:^9} {:^9} {:^19}  memory operations per iteration",
        "kernel",
        "unit",
        "instructions a unit",
        "ratio",
        "registers",
        "local",
        "units per iteration"
    );
    let mut faults = Vec::new();
    let mut unmet = Vec::new();
    let mut logs = 0.0;
    let mut registers = 0.0;
    for row in rows {
        let name = &row.name;
        let ours = rust.measure(row).with_context(|| format!("`{name}` in Rust"))?;
        let twin = cuda.measure(row).with_context(|| format!("`{name}` in CUDA C++"))?;
        let ratio = ours.cost / twin.cost;
        logs += ratio.ln();
        registers += f64::from(ours.registers) / f64::from(twin.registers);
        println!(
            "{name:<17}{:<13}{:>8} / {:<8}{ratio:>6.2}  {:>3} / {:<3} {:>3} / {:<3} {:>8} / {:<8}  {} / {}",
            row.unit,
            ours.shown_cost(),
            twin.shown_cost(),
            ours.registers,
            twin.registers,
            ours.local_bytes,
            twin.local_bytes,
            ours.units(),
            twin.units(),
            ours.accesses,
            twin.accesses
        );
        if ratio > MOST_FOR_ONE {
            unmet.push(format!(
                "`{name}` takes more than {MOST_FOR_ONE} times its twin's instructions"
            ));
        }
        let mut fault_if =
            |is_bad: bool, how: &str| faults.extend(is_bad.then(|| format!("`{name}` {how}")));
        let &Row { most, most_registers, .. } = row;
        fault_if(ours.undercounts(), "has a loop on its hot path whose iterations are not counted");
        fault_if(ours.local_bytes > 0 && twin.local_bytes == 0, "uses local memory");
        fault_if(ours.cost > most, &format!("is past its ceiling of {most} instructions"));
        fault_if(
            ours.registers > most_registers,
            &format!("is past its ceiling of {most_registers} registers"),
        );
        if bless {
            table::bless(name, ours.cost, ours.registers)?;
        }
    }
    let mean = (logs / rows.len() as f64).exp();
    let registers = registers / rows.len() as f64;
    println!("\nInstructions, geometric mean: {mean:.3} times nvcc's");
    println!("Registers, average: {registers:.3} times nvcc's");
    faults.extend((mean > MOST_MEAN).then(|| format!("the geometric mean is past {MOST_MEAN:.2}")));
    if registers > MOST_REGISTERS {
        unmet.push(format!("registers average more than {MOST_REGISTERS} times"));
    }
    // Until these are met, each kernel's ceilings keep it from getting worse.
    unmet.iter().for_each(|how| println!("A goal is not met: {how}"));
    Ok(faults)
}

impl Side {
    fn rust(rows: &[Row]) -> Result<Self> {
        let program =
            benchmark::programs(&["--bin", "kernels"]).pop().context("Cargo built nothing")?;
        let module =
            suite::image(&program.file)?.modules.into_iter().next().context("no kernels")?;
        let ptx = String::from_utf8(module.code)?;
        let names: Vec<&str> = rows.iter().map(|row| &*row.name).collect();
        Ok(Self::new(&listing(nvidia::ptxas_entries(&ptx, "sm_90", &names)), ptx))
    }

    fn cuda() -> Result<Self> {
        let ptx = fs::read_to_string(benchmark::twins()?)?;
        let make = |file: &Path| Ok(fs::write(file, listing(nvidia::ptxas(&ptx, "sm_90")))?);
        Ok(Self::new(&fs::read_to_string(benchmark::cached("twins.sass", &ptx, make)?)?, ptx))
    }

    fn new(listing: &str, ptx: String) -> Self {
        let log = listing.split("Function : ").next().unwrap_or_default().to_owned();
        Self { ptx, log, entries: sass::entries(listing) }
    }

    fn code(&self, row: &Row) -> Result<&[Instruction]> {
        Ok(self.entries.get(&row.name).context("there is no such entry")?)
    }

    fn measure(&self, row: &Row) -> Result<Measure> {
        let code = self.code(row)?;
        let flow = Flow::new(code, 0)?;
        let iterations = row.markers.iter().map(|marker| flow.hottest(row.scope, marker));
        let iterations: Vec<Iteration> = iterations.collect::<Result<_>>()?;
        let mut counts = BTreeMap::<_, u32>::new();
        for &at in iterations.iter().flat_map(|iteration| &iteration.path) {
            if let Some(bits) = code[at].bits() {
                *counts.entry((code[at].name(), bits)).or_default() += 1;
            }
        }
        let accesses = counts.iter().map(|((name, bits), count)| format!("{count} {name}.{bits}"));
        let accesses = accesses.reduce(|all, one| format!("{all}, {one}")).unwrap_or("none".into());
        let (_, log) =
            self.log.split_once(&format!("entry function '{}'", row.name)).context("no log")?;
        let figure = |what: &str| {
            let number = log
                .split_once(what)
                .and_then(|(before, _)| before.rsplit(' ').next()?.parse().ok());
            number.with_context(|| format!("ptxas did not report the{what}"))
        };
        let (registers, local_bytes) = (figure(" registers")?, figure(" bytes stack frame")?);
        let cost =
            iterations.iter().map(|iteration| iteration.path.len() as f64 / iteration.units).sum();
        Ok(Measure { iterations, cost, registers, local_bytes, accesses })
    }

    /// Prints a kernel's machine code, with `*` beside the hot path if one is found.
    fn print_sass(&self, row: &Row) -> Result<()> {
        let iterations = self.measure(row).map(|measure| measure.iterations).unwrap_or_default();
        println!("{}:", row.name);
        for (at, Instruction { address, text }) in self.code(row)?.iter().enumerate() {
            let is_hot = iterations.iter().any(|iteration| iteration.path.contains(&at));
            let mark = if is_hot { '*' } else { ' ' };
            if text != "NOP" {
                println!("{mark} {address:#06x}  {text}");
            }
        }
        Ok(())
    }

    fn print_ptx(&self, row: &Row) -> Result<()> {
        let start =
            self.ptx.find(&format!(".entry {}(", row.name)).context("there is no such entry")?;
        println!("{}\n}}", self.ptx[start..].split("\n}\n").next().unwrap_or_default());
        Ok(())
    }
}

/// What `ptxas` said, and then the machine code.
fn listing(cubin: nvidia::Cubin) -> String {
    cubin.log.clone() + &cubin.listing(&[])
}

impl Measure {
    fn undercounts(&self) -> bool {
        self.iterations.iter().any(|iteration| iteration.undercounts)
    }

    fn shown_cost(&self) -> String {
        format!("{}{:.2}", if self.undercounts() { ">" } else { "" }, self.cost)
    }

    fn units(&self) -> String {
        Vec::from_iter(self.iterations.iter().map(|iteration| iteration.units.to_string()))
            .join("+")
    }
}
