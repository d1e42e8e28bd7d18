//! Writes the results as they come: a table, what the failures printed, and all of it as JSON.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use warplift_runner::Verdict;

use crate::device::Device;
use crate::manifest::{Manifest, Test};
use crate::row::Row;

const JSON: &str = "results.json";
const TABLE: &str = "results.txt";
const FAILURES: &str = "failures.log";

/// The JSON is written whole each time, so results that come close together share a write.
const BETWEEN_SAVES: Duration = Duration::from_millis(500);

/// Each verdict's word in the table, and in the last line.
const WORDS: [(Verdict, &str, &str); 5] = [
    (Verdict::Passed, "ok", "passed"),
    (Verdict::Failed, "FAILED", "failed"),
    (Verdict::TimedOut, "TIMEOUT", "timed out"),
    (Verdict::Skipped, "skipped", "skipped"),
    (Verdict::UnexpectedSkip, "BAD SKIP", "skipped unexpectedly"),
];

#[derive(Serialize, Deserialize)]
struct Results {
    version: u32,
    pack: String,
    revision: String,
    device: Device,
    /// How many of the chosen tests have no result yet.
    remaining: usize,
    tests: Vec<Row>,
}

pub struct Report {
    results: Results,
    folder: PathBuf,
    table: File,
    failures: File,
    /// When the oldest result came that the JSON lacks.
    unsaved: Option<Instant>,
    _alone: File,
}

impl Report {
    /// Starts a report in `folder`, or goes on with the one there. It takes the tests that have a
    /// result out of `tests`.
    pub fn open(
        folder: &Path,
        manifest: &Manifest,
        device: &Device,
        resume: bool,
        tests: &mut Vec<&Test>,
    ) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let _alone = File::open(folder)?;
        if let Err(TryLockError::WouldBlock) = _alone.try_lock() {
            bail!("another run is writing there: give each its own `--out`");
        }
        let rows = if resume { earlier(folder, manifest, device)? } else { set_aside(folder)? };
        tests.retain(|test| {
            !rows.iter().any(|row| row.suite == test.suite && row.name == test.name)
        });

        let (pack, revision) = (manifest.id.clone(), manifest.revision.clone());
        let device = device.clone();
        let remaining = tests.len();
        let results = Results { version: 1, pack, revision, device, remaining, tests: rows };
        let (table, failures) =
            (File::create(folder.join(TABLE))?, File::create(folder.join(FAILURES))?);
        let folder = folder.into();
        let mut report = Self { results, folder, table, failures, unsaved: None, _alone };
        report.save()?;
        report.say(&report.heading())?;
        for row in &report.results.tests {
            report.write(row)?;
        }
        if !report.results.tests.is_empty() {
            show(&format!("({} results are kept from before)", report.results.tests.len()));
        }
        Ok(report)
    }

    fn heading(&self) -> String {
        let Results { device: Device { name, arch, count, cuda, .. }, revision, .. } =
            &self.results;
        let driver = cuda.map_or("HIP".into(), |(major, minor)| format!("CUDA {major}.{minor}"));
        format!(
            "Warplift {revision} on {name} ({arch}, first of {count}), with {driver}\n\n\
             {:<8} {:>8}  {:<18} TEST",
            "RESULT", "SECONDS", "SUITE"
        )
    }

    pub fn add(&mut self, row: Row) -> Result<()> {
        show(&self.write(&row)?);
        self.results.tests.push(row);
        self.results.remaining -= 1;
        self.unsaved.get_or_insert_with(Instant::now);
        Ok(())
    }

    /// Writes a row to the table and the log, and gives its line.
    fn write(&self, row: &Row) -> Result<String> {
        let Row { suite, name, verdict, seconds, notes, figures, output } = row;
        let (_, word, _) = WORDS.iter().find(|words| words.0 == *verdict).expect("each has words");
        let mut line = format!("{word:<8} {seconds:>8.2}  {suite:<18} {name}");
        let figures = figures.iter().map(|(name, value)| format!("{name} = {value:.3}"));
        let details = Vec::from_iter(figures.chain(notes.iter().cloned()));
        if !details.is_empty() {
            line += &format!("  ({})", details.join("; "));
        }
        writeln!(&self.table, "{line}")?;
        if verdict.is_failure() {
            writeln!(&self.failures, "==== {line}\n{output}")?;
        }
        Ok(line)
    }

    fn say(&self, text: &str) -> Result<()> {
        show(text);
        Ok(writeln!(&self.table, "{text}")?)
    }

    pub fn save_if_due(&mut self) -> Result<()> {
        let is_due = self.unsaved.is_some_and(|since| since.elapsed() >= BETWEEN_SAVES);
        if is_due { self.save() } else { Ok(()) }
    }

    /// The file is whole at every moment, whenever the machine is taken away.
    fn save(&mut self) -> Result<()> {
        let draft = self.folder.join("results.part");
        fs::write(&draft, serde_json::to_vec_pretty(&self.results)?)?;
        self.unsaved = None;
        Ok(fs::rename(draft, self.folder.join(JSON))?)
    }

    /// Ends the table, and gives the exit status.
    pub fn conclude(mut self) -> Result<u8> {
        self.save()?;
        let Results { tests: rows, remaining, .. } = &self.results;
        self.say("")?;
        let mut speeds = BTreeMap::<_, Vec<f64>>::new();
        for row in rows {
            speeds.entry(&row.suite).or_default().extend(row.figures.get("speed"));
        }
        for (suite, speeds) in speeds.iter().filter(|(_, speeds)| !speeds.is_empty()) {
            let product = speeds.iter().product::<f64>();
            let count = speeds.len();
            let mean = product.powf(1.0 / count as f64);
            self.say(&format!("{suite}: the geometric mean of {count} speeds is {mean:.3}"))?;
        }

        let count = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
        let counts = WORDS.map(|(verdict, _, words)| format!("{} {words}", count(verdict)));
        self.say(&format!("{}, {remaining} not run", counts.join(", ")))?;
        if *remaining > 0 {
            self.say("The deadline came first. Add `--resume` to go on from here.")?;
        }
        show(&format!("The results are in {}", self.folder.display()));
        let failed = rows.iter().any(|row| row.verdict.is_failure());
        Ok(match *remaining {
            _ if failed => 1,
            0 if count(Verdict::Passed) == 0 => self.say("No test passed.").map(|()| 1)?,
            0 => 0,
            _ => 3,
        })
    }
}

/// The run goes on if the terminal is gone.
fn show(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}

fn earlier(folder: &Path, manifest: &Manifest, device: &Device) -> Result<Vec<Row>> {
    let text = match fs::read(folder.join(JSON)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text?,
    };
    let old: Results = serde_json::from_slice(&text).context(format!("`{JSON}` is damaged"))?;
    ensure!(old.pack == manifest.id, "the results there are another pack's, and can't be resumed");
    ensure!(
        (&old.device.name, &old.device.arch) == (&device.name, &device.arch),
        "the results there are from {}, and can't be resumed on {}",
        old.device.name,
        device.name
    );
    Ok(old.tests)
}

/// Keeps an earlier run's results under a numbered name, as time on a GPU is expensive.
fn set_aside(folder: &Path) -> Result<Vec<Row>> {
    let mut names = (1..).map(|number| folder.join(format!("results-{number}.json")));
    if folder.join(JSON).exists() {
        let free = names.find(|name| !name.exists()).expect("the numbers do not end");
        fs::rename(folder.join(JSON), &free)?;
        show(&format!("The last run's results are now {}", free.display()));
    }
    Ok(Vec::new())
}
