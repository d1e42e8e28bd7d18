//! Runs a GPU pack: each test in its own process, the most telling first, until a deadline.

mod choice;
mod device;
mod machine;
mod manifest;
mod report;
mod row;
mod schedule;
mod unpack;

use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use choice::Shard;
use machine::Machine;
use manifest::Manifest;
use report::Report;

const STATUSES: &str = "The exit status is 0 if all went well, 1 if a test failed, 2 if the pack \
                        could not run, and 3 if tests remain and none has failed.";

/// Runs Warplift's tests and its benchmark on this machine's GPU, the most telling first.
#[derive(Parser)]
#[command(name = "run.sh", override_usage = "./run.sh [OPTIONS] [FILTERS]...", after_help = STATUSES)]
struct Options {
    /// Run only the tests whose names contain one of these
    filters: Vec<String>,
    /// Leave out the tests whose names contain this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Run only this suite, such as `bench`, `run` or `run-dev`. It can be repeated
    #[arg(long, value_name = "NAME")]
    suite: Vec<String>,
    /// Run only the Kth of N parts
    #[arg(long, value_name = "K/N", default_value = "1/1")]
    shard: Shard,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS", default_value = "570", value_parser = seconds)]
    deadline: Duration,
    /// Keep the results so far, and run the tests that have none
    #[arg(long)]
    resume: bool,
    /// Kill a test that runs for this long
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    timeout: Duration,
    /// How many tests run at once [default: one for each core, as far as the GPU's memory goes]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Where the results go [default: `results` in the pack]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Run the benchmark at sizes that only check its results
    #[arg(long)]
    tiny: bool,
    /// Print the chosen tests in order, and run none
    #[arg(long)]
    list: bool,
    /// The pack's folder, which `run.sh` passes.
    #[arg(long, hide = true)]
    pack: PathBuf,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.001..=1e9) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("it must be a number of seconds, above 0 and at most 1e9"),
    }
}

fn main() -> ExitCode {
    ExitCode::from(run(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        2
    }))
}

fn run(options: &Options) -> Result<u8> {
    let deadline = Instant::now() + options.deadline;
    let pack = path::absolute(&options.pack)?.components().collect::<PathBuf>();
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(pack.join(manifest::FILE))?)?);
    let manifest: Manifest = read().context("the pack's manifest can't be read")?;
    let mut tests = choice::choose(&manifest.tests, options)?;
    if options.list {
        let lines = tests.iter().map(|test| format!("{:<18} {}\n", test.suite, test.name));
        // A reader such as `head` may have seen enough.
        let _ = io::stdout().write_all(String::from_iter(lines).as_bytes());
        return Ok(0);
    }

    let machine = Machine::find(&unpack::unpack(&pack, &manifest)?, &pack.join("cache"), deadline)?;
    let arch = &machine.device.arch;
    let left_out = tests.extract_if(.., |test| !machine.has_code_for(test)).count();
    ensure!(
        !tests.is_empty(),
        "no chosen test has code for {arch}: `cargo xtask pack --arch {arch}` builds the \
         `portable` suite for it"
    );
    if left_out > 0 {
        println!("Tests that are left out, as they have no code for {arch}: {left_out}");
    }

    let out = options.out.clone().unwrap_or(pack.join("results"));
    let mut report = Report::open(&out, &manifest, &machine.device, options.resume, &mut tests)
        .with_context(|| format!("can't keep results in `{}`", out.display()))?;
    schedule::run(tests, &machine, options, deadline, &mut report)?;
    report.conclude()
}
