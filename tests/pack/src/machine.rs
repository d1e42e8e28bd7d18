//! The machine that runs the pack: its GPU, what that lacks, and the environment of each test.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result, anyhow, bail};
use tempfile::NamedTempFile;
use warplift_runner::die_with_parent;

use crate::device::Device;
use crate::manifest::Test;

/// What a machine may be without, whatever its GPU. Only a test that tries one can tell.
const OPTIONAL: [&str; 7] =
    ["cuBLAS", "NCCL", "CuPy", "PyTorch", "python3", "multicast", "peer access"];

/// The largest cache that NVIDIA's driver allows. By default it may evict modules that are still needed.
const CACHE_BYTES: u64 = 4 << 30;

/// What one test may take of the GPU's memory: a context and its buffers, and each thread's stack.
const CONTEXT_BYTES: u64 = 1 << 30;
const STACK_BYTES: u64 = 16 << 10;

pub struct Machine {
    pub device: Device,
    /// The value of `WARPLIFT_DEVICE`.
    backend: &'static str,
    /// Holds the unpacked files.
    programs: PathBuf,
    cache: PathBuf,
    /// It ends when its input is closed.
    _probe: Child,
}

impl Machine {
    /// Finds NVIDIA's GPU, or else AMD's. The simulator never stands in.
    pub fn find(programs: &Path, cache: &Path, deadline: Instant) -> Result<Self> {
        let wanted = env::var("WARPLIFT_DEVICE").unwrap_or_default();
        let mut complaints = String::new();
        for backend in ["cuda", "hip"].into_iter().filter(|&name| ["", name].contains(&&*wanted)) {
            match probe(programs, backend, deadline) {
                Ok((device, _probe)) => {
                    fs::create_dir_all(cache)?;
                    return Ok(Self {
                        device,
                        backend,
                        programs: programs.into(),
                        cache: cache.into(),
                        _probe,
                    });
                }
                Err(error) => complaints += &format!("\n  {backend}: {error:#}"),
            }
        }
        if complaints.is_empty() {
            bail!("WARPLIFT_DEVICE is `{wanted}`, and the pack runs only on `cuda` or `hip`");
        }
        bail!("no GPU can be used:{complaints}")
    }

    /// How many tests can run at once: one for each core, as far as the GPU's memory goes.
    pub fn capacity(&self) -> usize {
        let fit = self.device.free_bytes / (CONTEXT_BYTES + self.device.threads * STACK_BYTES);
        thread::available_parallelism().map_or(1, usize::from).min(fit as usize).max(1)
    }

    /// Whether the pack has code for a test on this GPU.
    pub fn has_code_for(&self, test: &Test) -> bool {
        self.backend == "cuda" || test.amd.contains(&self.device.arch)
    }

    /// Whether a test is right to skip for want of `need`.
    pub fn lacks(&self, need: &str) -> bool {
        lacks(&self.device, need).unwrap_or(false)
    }

    pub fn command(&self, test: &Test) -> Command {
        let (program, args) = test.command.split_first().expect("a test has a program");
        let mut command = Command::new(match program.strip_prefix("./") {
            Some(unpacked) => self.programs.join(unpacked),
            None => program.into(),
        });
        command.args(args).current_dir(&self.programs).env("WARPLIFT_DEVICE", self.backend);
        command.env("CUDA_CACHE_DISABLE", "0").env("CUDA_CACHE_PATH", &self.cache);
        command.env("CUDA_CACHE_MAXSIZE", CACHE_BYTES.to_string());
        command
    }
}

/// Gives nothing for a need that it does not know.
fn lacks(device: &Device, need: &str) -> Option<bool> {
    if let Some(version) = need.strip_prefix("a driver for CUDA ") {
        let (major, minor) = version.split_once('.')?;
        return Some(device.cuda < Some((major.parse().ok()?, minor.parse().ok()?)));
    }
    if let Some(arch) = need.strip_prefix("sm_") {
        let own: u32 = device.arch.strip_prefix("sm_")?.parse().ok()?;
        return Some(match arch.strip_suffix('a') {
            Some(only) => own != only.parse::<u32>().ok()?,
            None => own < arch.parse().ok()?,
        });
    }
    Some(match need {
        "two GPUs" => device.count < 2,
        "the plain simulator" => true,
        _ => OPTIONAL.contains(&need),
    })
}

fn probe(programs: &Path, backend: &str, deadline: Instant) -> Result<(Device, Child)> {
    let log = NamedTempFile::new()?;
    let mut command = Command::new(programs.join("probe"));
    command.env("WARPLIFT_DEVICE", backend).env("RUST_BACKTRACE", "0");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen()?);
    let mut child = die_with_parent(&mut command).spawn().context("the probe did not start")?;
    let mut lines = BufReader::new(child.stdout.take().expect("it is a pipe")).lines();
    let (sender, first) = mpsc::channel();
    thread::spawn(move || sender.send(lines.next()));
    match first.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        Ok(Some(line)) => Ok((serde_json::from_str(&line?)?, child)),
        Ok(None) => {
            let status = child.wait()?;
            let said = fs::read_to_string(&log)?;
            match said.trim().strip_prefix("Error: ") {
                Some(reason) => Err(anyhow!("{reason}")),
                None => bail!("the probe ended with {status}: {said}"),
            }
        }
        Err(_) => bail!("the driver did not start before the deadline"),
    }
}
