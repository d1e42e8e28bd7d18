//! The test runner: gives each test its own process when kernels run on a GPU.
//!
//! There a kernel's panic is a trap, after which the driver refuses the whole process.

mod options;
mod transcript;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Context, Result};
use warplift_runner::{Ended, Limits, Plan, Verdict};
use warplift_runtime::__private::fault_ends_all_contexts;

use self::options::Options;
use self::transcript::Transcript;
use crate::device::{self, Device};
use crate::record::{self, Record};
use crate::settings::Settings;
use crate::{ptx_files, system};

/// How libtest ends when a test has failed.
const TESTS_FAILED: u8 = 101;

/// Runs as Cargo's runner: `args` are an executable and its arguments.
pub fn run(args: &[OsString]) -> Result<ExitCode> {
    let (executable, rest) = args.split_first().context("no executable was named")?;
    let Settings { runner: mut program, ported, kernels, .. } =
        Settings::inherited()?.unwrap_or_default();
    ptx_files::before_running(&ported, executable.as_ref())?;
    program.push(executable.clone());
    let record =
        record::folder_of(Path::new(executable)).and_then(|folder| Record::load(&folder).ok());
    let needs_isolation = || match device::find(kernels.families()) {
        Ok(Device::Gpu(context)) => fault_ends_all_contexts(&context),
        _ => false,
    };
    match Options::read(rest) {
        Some(options) if record.is_some_and(|record| record.libtest) && needs_isolation() => {
            Suite { program, options, reports: Vec::new() }.run()
        }
        _ => system::exec(system::command(&program).args(rest)),
    }
}

/// One test executable.
struct Suite {
    program: Vec<OsString>,
    options: Options,
    reports: Vec<Report>,
}

/// How one test went. An ignored one counts as skipped.
struct Report {
    name: String,
    verdict: Verdict,
    output: String,
}

impl Suite {
    fn list(&self, selection: &[&str]) -> Result<Vec<String>> {
        let list = system::stdout_of(
            system::command(&self.program).args(["--list", "-q"]).args(selection),
        )?;
        let name = |line: &str| {
            Some(line.strip_suffix(": test").or(line.strip_suffix(": benchmark"))?.to_owned())
        };
        Ok(list.lines().filter_map(name).collect())
    }

    fn run(mut self) -> Result<ExitCode> {
        let start = Instant::now();
        let names = self.list(&self.options.selection())?;
        let filtered_out = self.list(&[])?.len() - names.len();
        println!("\nrunning {} test{}", names.len(), if names.len() == 1 { "" } else { "s" });

        let captures_stderr = !self.options.no_capture;
        let limits = Limits { captures_stderr, ..Limits::jobs(self.options.processes()) };
        warplift_runner::run(&mut self, names.into_iter().map(Transcript::new).collect(), &limits)?;
        self.reports.sort_by(|a, b| a.name.cmp(&b.name));

        let with = |verdict| {
            Vec::from_iter(self.reports.iter().filter(|report| report.verdict == verdict))
        };
        let [passed, failed] = [Verdict::Passed, Verdict::Failed].map(with);
        if self.options.show_output {
            print_section("successes", &passed);
        }
        if !failed.is_empty() {
            print_section("failures", &failed);
        }
        println!(
            "\ntest result: {}. {} passed; {} failed; {} ignored; 0 measured; \
             {filtered_out} filtered out; finished in {:.2}s\n",
            if failed.is_empty() { "ok" } else { "FAILED" },
            passed.len(),
            failed.len(),
            with(Verdict::Skipped).len(),
            start.elapsed().as_secs_f64(),
        );
        Ok(ExitCode::from(if failed.is_empty() { 0 } else { TESTS_FAILED }))
    }
}

impl Plan for Suite {
    type Test = Transcript;

    fn command(&mut self, test: &Transcript) -> Result<Option<Command>> {
        let mut command = system::command(&self.program);
        // With two threads, libtest names the test after its output and not before.
        command.args(["--exact", &test.name, "--nocapture", "--test-threads=2", "--color=never"]);
        command.args(self.options.forwarded());
        Ok(Some(command))
    }

    fn progress(&mut self, test: &mut Transcript, output: &[u8]) -> Result<()> {
        test.catch_up(output);
        if self.options.no_capture {
            print!("{}", std::mem::take(&mut test.output));
        }
        Ok(())
    }

    fn finish(&mut self, test: Transcript, ended: io::Result<Ended>) -> Result<()> {
        let ended = ended.with_context(|| system::could_not("run", self.program[0].as_ref()))?;
        let status = ended.status.context("a test has no time limit")?;
        let Transcript { name, line, mut output, notes, .. } = test.end();
        output += &notes;
        let (verdict, line) = match line {
            Some(line) if line.ends_with(" ... FAILED") => (Verdict::Failed, line),
            Some(line) if status.success() && line.contains(" ... ignored") => {
                (Verdict::Skipped, line)
            }
            Some(line) if status.success() => (Verdict::Passed, line),
            _ => {
                output += &format!("note: the test's process ended early ({status})\n");
                (Verdict::Failed, format!("test {name} ... FAILED"))
            }
        };
        match verdict {
            _ if !self.options.quiet => println!("{line}"),
            Verdict::Passed => print!("."),
            Verdict::Skipped => print!("i"),
            _ => println!("\n{name} --- FAILED"),
        }
        self.reports.push(Report { name, verdict, output });
        Ok(io::stdout().flush()?)
    }
}

fn print_section(title: &str, reports: &[&Report]) {
    println!("\n{title}:\n");
    for report in reports.iter().filter(|report| !report.output.is_empty()) {
        println!("---- {} stdout ----\n{}", report.name, report.output);
    }
    println!("\n{title}:");
    reports.iter().for_each(|report| println!("    {}", report.name));
}
