//! `sanitize`: merges the simulator's findings by their place in the source, and shows them.

use std::collections::HashMap;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level};
use anyhow::{Result, bail};
use clap::{Args, value_parser};
use serde::{Deserialize, Serialize};
use serde_json::json;
use warplift_abi::observe::{SANITIZE, SANITIZE_WITHOUT_RACES};

use super::source::{Location, renderer};
use super::{BuildFlags, Code, JSON_VERSION, Launch, Subject, counted};
use crate::command::say;
use crate::{system, toolkit};

/// The exit code when there are findings, which is cuda-oxide's.
const FOUND: u8 = 86;

/// Each name for `--tool`, and the kinds of finding that it stands for.
const TOOLS: [(&str, &[&str]); 4] = [
    (
        "memcheck",
        &["out-of-bounds", "misaligned", "use-after-free", "invalid-call", "stack-overflow"],
    ),
    ("initcheck", &["uninitialised"]),
    ("racecheck", &["race"]),
    ("synccheck", &["barrier", "warp-mask", "deadlock", "matrix"]),
];

/// What the simulator writes.
#[derive(Deserialize)]
struct Seen {
    findings: Vec<Finding>,
}

/// What the simulator found, to which [`place`] adds Rust's places and names.
#[derive(Deserialize, Serialize)]
struct Finding {
    kind: String,
    message: String,
    count: u64,
    #[serde(default)]
    kernel: String,
    /// The first that showed it.
    #[serde(default)]
    seed: u64,
    sites: Vec<Site>,
    memory: Option<Memory>,
}

#[derive(Deserialize, Serialize)]
struct Site {
    label: String,
    /// Those of the PTX.
    #[serde(skip_serializing)]
    lines: Vec<u32>,
    #[serde(skip_deserializing)]
    trace: Vec<Location>,
    block: Option<[u32; 3]>,
    thread: Option<[u32; 3]>,
}

#[derive(Deserialize, Serialize)]
struct Memory {
    what: String,
    name: Option<String>,
    #[serde(skip_serializing)]
    symbol: Option<String>,
    #[serde(skip_serializing)]
    parameter: Option<usize>,
    size: u64,
    offset: i64,
}

#[derive(Args)]
pub struct Flags {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Make only these checks, with commas between them
    #[arg(long = "tool", value_name = "NAMES", value_delimiter = ',', value_parser = TOOLS.map(|(name, _)| name))]
    tools: Vec<String>,
    /// Replay this schedule
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Try this many schedules, from --seed up
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..))]
    seeds: u64,
    /// Run NVIDIA's compute-sanitizer on the GPU instead
    #[arg(long, conflicts_with_all = ["json", "seed", "seeds"])]
    gpu: bool,
    #[command(flatten)]
    build: BuildFlags,
}

pub fn run(
    Flags { json, tools, seed: first, seeds: count, gpu, build }: Flags,
) -> Result<ExitCode> {
    if gpu {
        return on_gpu(build, &tools);
    }
    let is_chosen = |tool: &str| tools.is_empty() || tools.iter().any(|chosen| chosen == tool);
    let is_wanted =
        |kind: &str| TOOLS.iter().all(|(tool, kinds)| is_chosen(tool) || !kinds.contains(&kind));
    let tool = if is_chosen("racecheck") { SANITIZE } else { SANITIZE_WITHOUT_RACES };
    let mut subject = Subject::new(build, json)?;
    // A finding's index, by its kind and its lines.
    let mut places = HashMap::new();
    let mut findings = Vec::<Finding>::new();
    let mut failure = None;
    let mut launches = 0;
    let mut seeds = Vec::new();
    for seed in (first..=u64::MAX).take(count as usize) {
        let (status, made) = subject.run((tool, seed), |launch: Launch<Seen>, code| {
            for mut finding in
                launch.seen.findings.into_iter().filter(|finding| is_wanted(&finding.kind))
            {
                place(&mut finding, &launch.kernel, code);
                let mut lines: Vec<_> =
                    finding.sites.iter().map(|site| site.trace[0].to_string()).collect();
                lines.sort();
                let index = *places.entry((finding.kind.clone(), lines)).or_insert(findings.len());
                match findings.get_mut(index) {
                    Some(known) => known.count += finding.count,
                    None => findings.push(Finding { seed, ..finding }),
                }
            }
        })?;
        if made == 0 {
            return Ok(system::pass_on(status));
        }
        failure = failure.or((!status.success()).then_some((status, seed)));
        launches += made;
        seeds.push(seed);
    }

    if subject.is_json {
        let report = json!({
            "version": JSON_VERSION, "launches": launches, "seeds": seeds,
            "program_succeeded": failure.is_none(), "findings": findings,
        });
        say(format_args!("{report:#}"));
    } else {
        findings.iter().for_each(|finding| eprintln!("\n{}", render(finding)));
    }
    let found = match findings.len() {
        0 => "no findings".into(),
        count => counted(count as u64, "finding"),
    };
    let failed = failure.map(|(_, seed)| format!("; the program failed with seed {seed}"));
    let launches = counted(launches, "launch");
    eprintln!("\nsanitize: {found} in {launches}{}", failed.unwrap_or_default());
    Ok(match failure {
        _ if !findings.is_empty() => ExitCode::from(FOUND),
        Some((status, _)) => system::pass_on(status),
        None => ExitCode::SUCCESS,
    })
}

/// Runs the program under NVIDIA's sanitizer, which takes one tool at a time.
fn on_gpu(build: BuildFlags, tools: &[String]) -> Result<ExitCode> {
    let tool = match tools {
        [] => "memcheck",
        [only] => only,
        _ => bail!("`--gpu` takes one tool at a time"),
    };
    let sanitizer = toolkit::find("compute-sanitizer")?;
    let Subject { project, mut args, subcommand, .. } = Subject::new(build, false)?;
    args.runner = vec![sanitizer.into()];
    args.runner.extend(["--tool", tool, "--error-exitcode", &FOUND.to_string()].map(Into::into));
    system::exec(project.command(subcommand, &[], &args)?.env("WARPLIFT_DEVICE", "cuda"))
}

/// Gives a finding Rust's places and names.
fn place(finding: &mut Finding, entry: &str, code: &Code) {
    finding.kernel = code.path_of(entry);
    finding.sites.iter_mut().for_each(|site| site.trace = code.ptx.trace(&site.lines));
    if let Some(memory) = &mut finding.memory {
        let parameter = || Some(&*code.kernel(entry)?.params.get(memory.parameter?)?.name);
        // A symbol is its Rust path, with two underscores between the parts.
        let symbol = memory.symbol.as_deref().and_then(|symbol| symbol.rsplit("__").next());
        memory.name = symbol.or_else(parameter).map(String::from);
    }
}

fn render(finding: &Finding) -> String {
    let mut group =
        Group::with_title(Level::ERROR.primary_title(&finding.message).id(&finding.kind));
    let mut notes = Vec::new();
    for (index, site) in finding.sites.iter().enumerate() {
        let label = match site.block.zip(site.thread) {
            Some(([a, b, c], [x, y, z])) => {
                format!("{}: block ({a}, {b}, {c}), thread ({x}, {y}, {z})", site.label)
            }
            None => site.label.clone(),
        };
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        group = group.elements(site.trace[0].annotated(kind, label));
        let callers = site.trace[1..].iter().map(Location::to_string).collect::<Vec<_>>();
        if !callers.is_empty() {
            notes.push(format!("{} is called from {}", site.trace[0], callers.join(", from ")));
        }
    }
    notes.dedup();
    if let Some(Memory { what, name, size, offset, .. }) = &finding.memory {
        let of = if what.ends_with("buffer") { "in the parameter " } else { "" };
        let name = name.as_ref().map(|name| format!(" {of}`{name}`")).unwrap_or_default();
        let note = format!("the address is at offset {offset} of the {size}-byte {what}{name}");
        notes.insert(0, note);
    }
    let Finding { count, kernel, seed, .. } = finding;
    notes.push(format!("seen {}, first in kernel `{kernel}`", counted(*count, "time")));
    group = group.elements(notes.into_iter().map(|note| Level::NOTE.message(note)));
    if *seed != 0 {
        group =
            group.element(Level::HELP.message(format!("`--seed {seed}` replays this schedule")));
    }
    renderer().render(&[group])
}
