//! Runs the device compiler in a child process, so that a crash in LLVM becomes a message.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, thread};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use warplift_compiler::interface::Interface;
use warplift_compiler::{Crate, DebugInfo, Options, Severity};

use super::message::Message;
use super::{assemble, cuda, metadata};
use crate::record::Record;
use crate::settings::KernelOptions;
use crate::toolchain::Toolchain;
use crate::{embed, role, system};

/// The object that holds the image.
pub const OBJECT: &str = "kernels.o";
const REQUEST: &str = "request.json";
const REPLY: &str = "reply.json";
/// What the child printed, kept when the fault is ours.
const BUG_LOG: &str = "bug.log";

/// LLVM recurses as deep as the code nests. Only the pages that it touches cost anything.
const STACK_BYTES: usize = 256 << 20;

/// What to compile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub toolchain: Toolchain,
    /// The triple that the program is built for.
    pub target: String,
    pub options: KernelOptions,
    /// The program's crate, then its dependencies.
    pub crates: Vec<Record>,
}

/// What came of it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// Whether there is an [`OBJECT`].
    pub succeeded: bool,
    pub is_our_bug: bool,
    pub messages: Vec<Message>,
    /// The files besides Rust's that it was made from.
    pub inputs: Vec<PathBuf>,
}

impl Request {
    /// Compiles, leaving the [`OBJECT`] in `folder`.
    pub fn run(&self, folder: &Path) -> Result<Outcome> {
        system::store(&folder.join(REQUEST), self)?;
        let mut command = Command::new(env::current_exe()?);
        command.arg0(role::COMPILER).arg(folder).stdout(Stdio::null()).stderr(Stdio::piped());
        let output = system::spawn(&mut command)?.wait_with_output()?;
        let printed = String::from_utf8_lossy(&output.stderr);
        let mut outcome = if output.status.success() {
            system::load(&folder.join(REPLY))?
        } else {
            let text = format!("the device compiler crashed ({})", output.status);
            let messages = vec![Message::uncoloured("error", &text)];
            Outcome { succeeded: false, is_our_bug: true, messages, inputs: Vec::new() }
        };
        if !printed.trim().is_empty() {
            let text = format!("the device compiler printed:\n{}", printed.trim_end());
            outcome.messages.push(Message::uncoloured("note", &text));
        }
        if outcome.is_our_bug {
            system::write(&folder.join(BUG_LOG), &output.stderr)?;
            let text = format!(
                "this is a bug in Warplift, not in your program. The bitcode is kept in `{}`, \
                 where `{REQUEST}` lists the dependencies' too; please include it in a report",
                folder.display()
            );
            outcome.messages.push(Message::uncoloured("note", &text));
        }
        Ok(outcome)
    }

    /// Whether these are tests in a development profile that the simulator may run, whose errors
    /// should name lines of source.
    fn is_simulated_test(&self) -> bool {
        let Record { libtest, optimised, .. } = self.crates[0];
        libtest
            && !optimised
            && self.options.arch.iter().all(|arch| arch.starts_with("sm_"))
            && self.crates.iter().any(|record| record.name == "warplift_sim")
    }

    fn compile(self, folder: &Path) -> Result<Outcome> {
        let arch = self.options.arch.iter().map(|arch| arch.parse().map_err(anyhow::Error::msg));
        let arch = arch.collect::<Result<_>>()?;
        let asked = &self.options;
        let debug_info = match asked {
            KernelOptions { device_debug: true, .. } => DebugInfo::Full,
            KernelOptions { lineinfo: true, .. } => DebugInfo::Lines,
            _ if self.is_simulated_test() => DebugInfo::Lines,
            _ => DebugInfo::None,
        };
        let Record { name, libtest, .. } = &self.crates[0];
        let own = format!("{name}{}", if *libtest { "-tests" } else { "" });
        let stages = asked.stages.as_ref().map(|all| all.join(own));
        stages.iter().try_for_each(|folder| system::create_folder(folder))?;
        let mut inputs = Vec::new();
        let from_manifests = metadata::read_all(&self.crates, &mut inputs).and_then(|tables| {
            let linked = cuda::gather(&tables, &self.crates[0], asked, &mut inputs)?;
            Ok((linked, tables.into_iter().flat_map(|(_, table)| table.separate_statics).collect()))
        });
        let (linked, separate_statics) = match from_manifests {
            Ok(read) => read,
            Err(error) => {
                let messages = vec![Message::uncoloured("error", &format!("{error:#}"))];
                return Ok(Outcome { succeeded: false, is_our_bug: false, messages, inputs });
            }
        };
        let root = self.crates[0].clone();
        let options = Options {
            linked,
            separate_statics,
            standalone: asked.export.is_some() || asked.emit_nvvm_ir,
            nvvm_ir: asked.emit_nvvm_ir,
            arch,
            keep_assembly: asked.keep_assembly || stages.is_some(),
            contract: !asked.no_fmad,
            debug_info,
            unchecked_indexing: asked.unchecked_indexing,
            no_variants: asked.no_variants,
            advise: asked.resources,
            stages,
        };
        let crates: Vec<Crate> = (self.crates.into_iter())
            .map(|record| Crate {
                uses_warplift: record.uses_warplift(),
                name: record.name,
                version: record.version,
                directory: record.directory,
                local: record.local,
                bitcode: record.bitcode,
            })
            .collect();
        let toolchain = self.toolchain.for_compiler(&self.target);
        let output = warplift_compiler::compile(&toolchain, &crates, &options);
        let mut messages: Vec<_> = output.diagnostics.iter().map(Message::from).collect();
        let mut succeeded = false;
        if let Some(mut image) = output.image {
            match assemble::run(&mut image, asked) {
                Ok(report) => {
                    messages.extend(report.map(|text| Message::uncoloured("note", &text)));
                    succeeded = true;
                }
                Err(error) => {
                    // A report can be done without, but not the machine code.
                    succeeded = !asked.materialize_cubin;
                    let level = if succeeded { "warning" } else { "error" };
                    messages.push(Message::uncoloured(level, &format!("{error:#}")));
                }
            }
            for (folder, module) in options.stages.iter().cycle().zip(&image.modules) {
                let (kind, code) = match module {
                    _ if module.is_machine_code() => ("7-{}.cubin", &module.code[..]),
                    _ if module.is_ptx() => ("6-{}.ptx", &module.code[..]),
                    _ => ("6-{}.s", module.assembly.as_bytes()),
                };
                system::write(&folder.join(kind.replace("{}", &module.arch)), code)?;
            }
            keep_interface(&output.interface, &inputs, &root, asked)?;
            system::write(&folder.join(OBJECT), embed::object_holding(&image, &self.target)?)?;
        }
        let is_our_bug =
            output.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Bug);
        Ok(Outcome { succeeded, is_our_bug, messages, inputs })
    }
}

/// Leaves what `export`, `emit-ltoir` or `--emit-nvvm-ir` asked for.
fn keep_interface(
    interface: &Interface,
    inputs: &[PathBuf],
    program: &Record,
    options: &KernelOptions,
) -> Result<()> {
    let name = &program.name;
    match (&options.export, &interface.nvvm_ir, program.manifest(program)) {
        (Some(folder), ..) => system::store(&folder.join(name), &(interface, inputs)),
        (_, Some(ir), Some(manifest)) if !program.libtest && name != "rust_out" => {
            system::write(&manifest.with_file_name(format!("{name}.ll")), ir)
        }
        _ => Ok(()),
    }
}

/// Runs as the device compiler, on the request in `folder`.
pub fn as_child(folder: &Path) -> Result<ExitCode> {
    let request: Request = system::load(&folder.join(REQUEST))?;
    let outcome = thread::scope(|scope| {
        let thread = thread::Builder::new().name("compiler".into()).stack_size(STACK_BYTES);
        let compiler = thread.spawn_scoped(scope, || request.compile(folder))?;
        compiler.join().map_err(|_| anyhow!("the compiler panicked"))?
    })?;
    system::store(&folder.join(REPLY), &outcome)?;
    Ok(ExitCode::SUCCESS)
}

/// Whether a compilation anywhere under `folder` met a bug of ours.
pub fn crashed_within(folder: &Path) -> Result<bool> {
    for entry in system::entries(folder, |_| true)? {
        let is_folder = entry.is_dir() && !entry.is_symlink();
        if entry.ends_with(BUG_LOG) || is_folder && crashed_within(&entry).unwrap_or(false) {
            return Ok(true);
        }
    }
    Ok(false)
}
