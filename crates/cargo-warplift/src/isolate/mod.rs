//! The test runner: gives each test its own process when kernels run on a GPU.
//!
//! There a kernel's panic is a trap, after which the driver refuses the whole process.

mod options;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use warplift_runtime::Backend;

use self::options::Options;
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
    let record = record::folder_of(Path::new(executable)).and_then(|it| Record::load(&it).ok());
    // On OpenCL a panic ends only its own context.
    let traps = |it| matches!(it, Device::Gpu { backend, .. } if backend != Backend::OpenCl);
    let on_gpu = || device::find(kernels.families()).is_ok_and(traps);
    match Options::parse(rest) {
        Some(options) if record.is_some_and(|it| it.libtest) && on_gpu() => {
            Suite { program, options }.run()
        }
        _ => system::exec(Command::new(&program[0]).args(&program[1..]).args(rest)),
    }
}

/// One test executable.
struct Suite {
    program: Vec<OsString>,
    options: Options,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Failed,
    Ignored,
}

/// How one test went.
struct Report<'a> {
    name: &'a str,
    verdict: Verdict,
    /// libtest's line for it, such as `test add ... ok`.
    line: String,
    output: String,
}

impl Suite {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]);
        command
    }

    fn list(&self, selection: &[String]) -> Result<Vec<String>> {
        let list = system::stdout_of(self.command().args(["--list", "-q"]).args(selection))?;
        let name = |line: &str| {
            Some(line.strip_suffix(": test").or(line.strip_suffix(": benchmark"))?.to_owned())
        };
        Ok(list.lines().filter_map(name).collect())
    }

    fn run(&self) -> Result<ExitCode> {
        let start = Instant::now();
        let names = self.list(&self.options.selection)?;
        let filtered_out = self.list(&[])?.len() - names.len();
        println!("\nrunning {} test{}", names.len(), if names.len() == 1 { "" } else { "s" });

        let queue = Mutex::new(names.iter());
        let next = || queue.lock().ok()?.next();
        let work = || std::iter::from_fn(next).map(|name| self.run_one(name)).collect();
        let mut reports = thread::scope(|scope| {
            let count = self.options.processes.min(names.len());
            let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
            let joined = workers.into_iter().map(|it| it.join().map_err(|_| anyhow!("a panic"))?);
            joined.collect::<Result<Vec<Vec<Report>>>>()
        })?
        .into_iter()
        .flatten()
        .collect::<Vec<_>>();
        reports.sort_by_key(|report| report.name);

        let with = |verdict| reports.iter().filter(|it| it.verdict == verdict).collect::<Vec<_>>();
        let (passed, failed) = (with(Verdict::Passed), with(Verdict::Failed));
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
            with(Verdict::Ignored).len(),
            start.elapsed().as_secs_f64(),
        );
        Ok(ExitCode::from(if failed.is_empty() { 0 } else { TESTS_FAILED }))
    }

    fn run_one<'a>(&self, name: &'a str) -> Result<Report<'a>> {
        let (reader, writer) = io::pipe()?;
        let mut command = self.command();
        // With two threads, libtest names the test after its output and not before.
        command.args(["--exact", name, "--nocapture", "--test-threads=2", "--color=never"]);
        command.args(&self.options.forwarded).stdin(Stdio::null());
        if self.options.capture {
            command.stderr(writer.try_clone()?);
        }
        let mut child = system::spawn(command.stdout(writer))?;
        // The pipe ends only once our copies of its other end are closed.
        drop(command);

        let mut transcript = Transcript::new(name);
        for line in BufReader::new(reader).split(b'\n') {
            transcript.read(&String::from_utf8_lossy(&line?));
            if !self.options.capture {
                print!("{}", std::mem::take(&mut transcript.output));
            }
        }
        let status = child.wait()?;
        let Transcript { line, mut output, notes, .. } = transcript;
        output += &notes;
        let (verdict, line) = match line {
            Some(line) if line.ends_with(" ... FAILED") => (Verdict::Failed, line),
            Some(line) if status.success() && line.contains(" ... ignored") => {
                (Verdict::Ignored, line)
            }
            Some(line) if status.success() => (Verdict::Passed, line),
            _ => {
                output += &format!("note: the test's process ended early ({status})\n");
                (Verdict::Failed, format!("test {name} ... FAILED"))
            }
        };
        let report = Report { name, verdict, line, output };
        self.print_progress(&report)?;
        Ok(report)
    }

    fn print_progress(&self, report: &Report) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        match (self.options.quiet, report.verdict) {
            (true, Verdict::Passed) => write!(stdout, ".")?,
            (true, Verdict::Ignored) => write!(stdout, "i")?,
            (true, Verdict::Failed) => writeln!(stdout, "\n{} --- FAILED", report.name)?,
            (false, _) => writeln!(stdout, "{}", report.line)?,
        }
        stdout.flush()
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

/// Parts what one test printed from what libtest printed around it.
struct Transcript<'a> {
    name: &'a str,
    started: bool,
    line: Option<String>,
    output: String,
    /// Why libtest failed it, such as that it didn't panic.
    notes: String,
}

impl<'a> Transcript<'a> {
    fn new(name: &'a str) -> Self {
        Self { name, started: false, line: None, output: String::new(), notes: String::new() }
    }

    fn read(&mut self, line: &str) {
        let name = self.name;
        if self.line.is_some() {
            let framing = ["", "failures:", name, &format!("---- {name} stdout ----")];
            if !framing.contains(&line.trim()) && !line.starts_with("test result: ") {
                self.notes.extend([line, "\n"]);
            }
        } else if !self.started && ["", "running 1 test"].contains(&line) {
            self.started = !line.is_empty();
        } else if let Some(at) = [" ... ", " - should panic ... "]
            .iter()
            .find_map(|rest| line.rfind(&format!("test {name}{rest}")))
        {
            // The test's last output may lack a newline.
            self.output.extend((at > 0).then_some([&line[..at], "\n"]).into_iter().flatten());
            self.line = Some(line[at..].to_owned());
        } else {
            self.output.extend([line, "\n"]);
        }
    }
}
