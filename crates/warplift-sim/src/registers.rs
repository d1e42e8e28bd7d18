//! The registers that `ptxas` gives a kernel, and the blocks that a GPU then has room for.
//!
//! Assembling is slow, so `ptxas` is asked only when the answer depends on it, and once.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use crate::Kernel;
use crate::error::{Result, bail};
use crate::shape::volume;

/// The most that a thread can have.
const MAX_REGISTERS: u32 = 255;

/// The warps that a multiprocessor has registers for. As `cuda_occupancy.h` says, each of its four
/// partitions has 16,384, and a warp takes them 256 at a time.
fn resident_warps(registers: u32) -> u32 {
    4 * (16_384 / (32 * registers.max(1)).next_multiple_of(256))
}

/// The count from `ptxas -v`, unless that program fails.
fn assemble(ptxas: &Path, ptx: &str, arch: &str, entry: &str) -> Option<u32> {
    let mut command = Command::new(ptxas);
    command.args(["-v", "-arch", arch, "--entry", entry, "-o", "/dev/null", "/dev/stdin"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().ok()?;
    let mut input = child.stdin.take()?;
    let output = std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(ptx.as_bytes()));
        child.wait_with_output().ok()
    })?;
    let log = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
    let (_, figures) = log.split_once(&format!("Compiling entry function '{entry}'"))?;
    figures.split_once(" registers")?.0.rsplit(' ').next()?.parse().ok()
}

impl Kernel {
    /// The registers of each thread, if the device has a `ptxas` that accepts the kernel.
    pub fn registers(&self) -> Option<u32> {
        /// Cached by a hash of the text, architecture and entry, since each context reloads them.
        static KNOWN: Mutex<BTreeMap<u64, Arc<OnceLock<Option<u32>>>>> =
            Mutex::new(BTreeMap::new());
        *self.0.registers.get_or_init(|| {
            let (program, entry) = (&self.0.program, &self.0.declaration().name);
            let device = program.device.properties();
            let ptxas = device.ptxas.as_deref()?;
            let arch =
                format!("sm_{}{}", device.architecture, if program.is_specific { "a" } else { "" });
            let mut question = DefaultHasher::new();
            (&program.text, &arch, entry).hash(&mut question);
            let mut known = crate::lock(&KNOWN);
            let answer = known.entry(question.finish()).or_default().clone();
            drop(known);
            *answer.get_or_init(|| assemble(ptxas, &program.text, &arch, entry))
        })
    }

    /// The threads that its directives allow a block. `ptxas` makes the registers fit them.
    pub fn launch_bound(&self) -> Option<u32> {
        let most = self.0.program.device.properties().max_threads_per_block;
        let bound = self.0.declaration().required_block.or(self.max_block())?;
        Some(volume(bound).min(most.into()) as u32)
    }

    /// The most threads that a block can have.
    pub fn max_threads(&self) -> u32 {
        let most = self.0.program.device.properties().max_threads_per_block;
        let by_registers = || Some(most.min(32 * resident_warps(self.registers()?)));
        self.launch_bound().or_else(by_registers).unwrap_or(most)
    }

    /// How many blocks of this many threads and dynamic shared bytes a multiprocessor holds.
    pub fn resident_blocks(&self, threads: u32, dynamic_shared: u32) -> u32 {
        let shared = self.0.static_shared.saturating_add(dynamic_shared);
        let most = self.0.program.device.properties().resident_blocks(threads, shared);
        let blocks = |registers| resident_warps(registers) / threads.div_ceil(32).max(1);
        let is_bounded = self.launch_bound().is_some_and(|bound| threads <= bound);
        if most <= blocks(MAX_REGISTERS).max(is_bounded.into()) {
            return most;
        }
        self.registers().map_or(most, |registers| most.min(blocks(registers)))
    }

    pub(crate) fn check_registers(&self, threads: u32) -> Result<()> {
        if threads > 32 * resident_warps(MAX_REGISTERS) && threads > self.max_threads() {
            let name = &self.0.declaration().name;
            bail!(
                OutOfResources,
                "`{name}` has too many registers for a block of {threads} threads"
            );
        }
        Ok(())
    }
}
