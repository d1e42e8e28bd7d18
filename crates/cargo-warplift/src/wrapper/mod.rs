//! The rustc wrapper: keeps each crate's unoptimised bitcode, and puts our linker before the user's.

mod common;
mod invocation;
mod plain;
pub mod rustdoc;
mod stable_forms;
mod sweeper;
mod unstable;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::{env, thread};

use anyhow::{Context, Result, ensure};

use self::invocation::Invocation;
use self::sweeper::Sweeper;
use crate::link::compile::Request;
use crate::link::message::Message;
use crate::link::{self, Job};
use crate::record::{self, Record, STORE};
use crate::settings::{KERNELS_VARIABLE, RECIPE_VARIABLE, Settings};
use crate::system;
use crate::temps::Temps;
use crate::toolchain::Toolchain;

/// Runs as `RUSTC_WRAPPER`: `args` are rustc and its arguments.
pub fn run(args: &[OsString]) -> Result<ExitCode> {
    let inherited = Settings::inherited()?;
    let is_plain = inherited.is_none();
    let settings = inherited.map_or_else(plain::settings, Ok)?;
    // Under `RUSTC_WORKSPACE_WRAPPER` the compiler is two words.
    let is_program =
        |word: &OsString| Path::new(word).file_stem().is_some_and(|stem| stem == "rustc");
    let (compiler, rest) = args.split_at(1 + usize::from(args.get(1).is_some_and(is_program)));
    let wrapper = settings.rustc_wrapper.iter().map(OsString::from);
    let wrapped: Vec<OsString> = wrapper.chain(compiler.iter().cloned()).collect();

    if is_plain && plain::is_asked_version(rest) {
        return plain::print_version(compiler);
    }

    let mut rustc = Invocation::read(rest)?;
    // Build scripts and macros have no `--target`, and a build script's own probes no crate name.
    // Plain Cargo names no target, and may use one build of a library for both.
    let for_target = (is_plain || rustc.values("--target").next().is_some())
        && env::var_os("CARGO_CRATE_NAME").is_some();
    let is_common = !is_plain && common::includes(&rustc, for_target);
    if is_common && !for_target {
        common::set_flags(&mut rustc, false);
        let compile = || system::run(system::command(&wrapped).args(&rustc.args));
        return common::reuse_or(&rustc, &wrapped, compiler, compile).map(system::pass_on);
    }
    let mut unchanged = system::command(&wrapped);
    unchanged.args(rest);
    let Some(out_dir) = rustc.values("--out-dir").last().filter(|_| for_target) else {
        return system::exec(&mut unchanged);
    };
    let out_dir = env::current_dir()?.join(out_dir);
    let store = out_dir.join(STORE);
    system::create_folder(&store)?;
    let sweeper = Sweeper::lock(&out_dir)?;
    if !rustc.lists("--emit", "link") {
        // A check has no bitcode to keep, but its scratch folder lies among those that we remove.
        let status = relay(&mut unchanged, false, &mut io::stderr())?;
        sweeper.finish()?;
        return Ok(system::pass_on(status));
    }

    let mut record = rustc.record()?;
    if rustc.lists("--crate-type", "proc-macro") {
        // What a macro depends on is no part of the program.
        record.externs.clear();
    }
    let stem = rustc.stem()?;
    // If only Cargo was killed, the compilation that it started may still be running.
    let alone = system::lock_file(&store.join(format!("{stem}.lock")))?;
    alone.lock()?;
    let unit = Unit {
        toolchain: Toolchain::cached(compiler, &store)?,
        folder: store.join(&stem),
        dep_info: out_dir.join(format!("{stem}.d")),
        archive: out_dir.join(format!("lib{stem}.a")),
        temps: Temps { folder: out_dir, prefix: format!("{stem}.") },
        is_plain,
        is_common,
        settings,
        rustc,
        record,
    };
    let temps = unit.temps.clone();
    let result = unit.compile(&wrapped, compiler);
    temps.clear()?;
    sweeper.finish()?;
    result
}

/// One compilation of a crate for the target.
struct Unit {
    rustc: Invocation,
    record: Record,
    /// Where its record and bitcode go.
    folder: PathBuf,
    dep_info: PathBuf,
    /// What rustc writes, if it is a `staticlib`.
    archive: PathBuf,
    temps: Temps,
    toolchain: Toolchain,
    settings: Settings,
    /// Whether plain Cargo started it.
    is_plain: bool,
    /// Whether all profiles share it.
    is_common: bool,
}

impl Unit {
    fn compile(mut self, wrapped: &[OsString], compiler: &[OsString]) -> Result<ExitCode> {
        Record::retract(&self.folder)?;
        system::fresh_folder(&self.folder)?;
        self.temps.clear()?;

        let is_library = self.is_any_of(&["lib", "rlib", "dylib"]);
        let job = self.link_job()?;
        if let Some(job) = &job {
            self.rustc.set_codegen("linker", &job.install(&self.link_folder())?);
        }
        self.tune_libraries();
        // Even a crate with no device code may hold a generic instance that a kernel shares.
        let needs_bitcode = is_library || job.is_some();
        let mut bootstrap = false;
        if needs_bitcode {
            self.rustc.ask_for_bitcode();
            let name = &self.record.name;
            bootstrap = unstable::stop_jump_threading(&mut self.rustc, &self.toolchain, name);
        }

        let compile = || {
            let mut status = self.run_rustc(wrapped, bootstrap, &mut io::stderr())?;
            if status.success() && needs_bitcode && self.temps.bitcode()?.is_empty() {
                // A caching wrapper answered, and caches keep no bitcode. Cargo has had the messages.
                status = self.run_rustc(compiler, bootstrap, &mut io::sink())?;
                let name = &self.record.name;
                ensure!(!self.temps.bitcode()?.is_empty(), "rustc left no bitcode for `{name}`");
            }
            Ok(status)
        };
        let status = match self.is_common {
            true => common::reuse_or(&self.rustc, wrapped, compiler, compile)?,
            false => compile()?,
        };
        if !status.success() {
            return Ok(system::pass_on(status));
        }
        if let Some(job) = job.as_ref().filter(|_| self.is_any_of(&["staticlib"])) {
            job.add_to_archive(&self.temps, &self.link_folder(), &self.archive)?;
        }
        let outcome = job.is_some().then(|| link::finish(&self.link_folder())).transpose()?;
        for message in outcome.iter().flat_map(|outcome| &outcome.messages) {
            eprintln!("{}", self.format(message));
        }
        if outcome.as_ref().is_some_and(|outcome| !outcome.succeeded) {
            return Ok(ExitCode::FAILURE);
        }
        self.amend_dep_info(outcome.as_ref().map(|outcome| &*outcome.inputs), bootstrap)?;
        if is_library {
            self.record.bitcode = self.temps.keep_in(&self.folder.join("bitcode"))?;
        }
        self.record.libtest &= job.is_some();
        self.record.store(&self.folder)?;
        Ok(ExitCode::SUCCESS)
    }

    /// Changes the flags of Warplift's own libraries that run only on the host.
    fn tune_libraries(&mut self) {
        /// With more cores than this, the units are compiled side by side, which is quicker.
        const FEW_CORES: usize = 4;
        let name = &*self.record.name;
        if self.is_common {
            common::set_flags(&mut self.rustc, true);
        } else if name == "warplift_sim" {
            // Unoptimised, it would make every debug build of a kernel a hundred times slower.
            self.rustc.set_codegen("opt-level", "3");
            self.rustc.set_codegen("debug-assertions", "no");
            self.rustc.set_codegen("overflow-checks", "no");
        }
        if ["warplift_sim", "warplift_runtime"].contains(&name)
            && self.rustc.optimises()
            && thread::available_parallelism().is_ok_and(|cores| cores.get() <= FEW_CORES)
        {
            // Several units are each optimised twice.
            self.rustc.set_codegen("codegen-units", "1");
        }
    }

    fn is_any_of(&self, crate_types: &[&str]) -> bool {
        crate_types.iter().any(|kind| self.rustc.lists("--crate-type", kind))
    }

    fn link_folder(&self) -> PathBuf {
        self.folder.join("link")
    }

    /// What our linker is to do, if this crate is linked and can have kernels.
    fn link_job(&self) -> Result<Option<Job>> {
        // A test with its own harness is given no crate type at all.
        let typed = self.rustc.values("--crate-type").next().is_some();
        if typed && !self.is_any_of(&["bin", "cdylib", "staticlib"]) {
            return Ok(None);
        }
        let job = job_for(&self.rustc, &self.record, &self.toolchain, &self.settings)?;
        Ok(job.map(|job| Job { temps: Some(self.temps.clone()), ..job }))
    }

    fn run_rustc(
        &self,
        program: &[OsString],
        bootstrap: bool,
        messages: &mut dyn Write,
    ) -> Result<ExitStatus> {
        let mut command = system::command(program);
        if self.rustc.args.iter().map(String::len).sum::<usize>() < LONGEST_LINE {
            command.args(&self.rustc.args);
        } else {
            let file = self.folder.join("arguments");
            system::write(&file, self.rustc.args.join("\n"))?;
            command.arg(format!("@{}", file.display()));
        }
        if bootstrap {
            // Naming the one crate keeps the compilers that its macros start stable.
            command.env(unstable::BOOTSTRAP, &self.record.name);
        }
        relay(&mut command, bootstrap, messages)
    }

    /// One of the device compiler's messages, as Cargo expects rustc's own.
    fn format(&self, message: &Message) -> String {
        if !self.rustc.lists("--error-format", "json") {
            return message.plain.clone();
        }
        let coloured = self.rustc.lists("--json", "diagnostic-rendered-ansi");
        let rendered = match (self.rustc.lists("--json", "diagnostic-short"), coloured) {
            (true, _) => format!("{}\n", message.short()),
            (false, true) => format!("{}\n\n", message.coloured.trim_end()),
            (false, false) => format!("{}\n\n", message.plain.trim_end()),
        };
        message.to_json(&rendered).to_string()
    }

    /// Tells Cargo what else the crate depends on, and that our `RUSTC_BOOTSTRAP` is no change.
    /// `linked` are the other files that its kernels came from, if it has kernels.
    fn amend_dep_info(&self, linked: Option<&[PathBuf]>, bootstrap: bool) -> Result<()> {
        if !self.rustc.lists("--emit", "dep-info") {
            return Ok(());
        }
        let old = system::read_text(&self.dep_info)?;
        let ours = format!("# env-dep:{}=", unstable::BOOTSTRAP);
        let kept = old.lines().filter(|line| !(bootstrap && line.starts_with(&ours)));
        let mut new: String = kept.flat_map(|line| [line, "\n"]).collect();
        // Cargo reads only the first rule.
        let escaped =
            |file: &PathBuf| format!(" {}", file.display().to_string().replace(' ', "\\ "));
        let mut more: String = linked.unwrap_or_default().iter().map(escaped).collect();
        if self.is_plain && linked.is_some() {
            // No command has set the variable that stands for the tool and the options.
            more += &escaped(&env::current_exe()?);
            new += &plain::dependency_on_options();
        }
        new.insert_str(new.find('\n').unwrap_or_default(), &more);
        for name in [Some(RECIPE_VARIABLE), linked.map(|_| KERNELS_VARIABLE)].iter().flatten() {
            let value = env::var(name).map(|value| format!("={value}")).unwrap_or_default();
            new += &format!("# env-dep:{name}{value}\n");
        }
        system::write(&self.dep_info, new)
    }
}

/// Runs rustc, and passes its messages on with our advice in place of its own on nightly features.
fn relay(rustc: &mut Command, bootstrap: bool, messages: &mut dyn Write) -> Result<ExitStatus> {
    let mut child = system::spawn(rustc.stderr(Stdio::piped()))?;
    // Line by line, as Cargo starts this crate's dependents on one of them.
    for line in BufReader::new(child.stderr.take().context("no pipe")?).split(b'\n') {
        let line = line?;
        let amended = bootstrap.then(|| unstable::without_nightly_advice(&line)).flatten();
        let line = amended.unwrap_or(line);
        let line = stable_forms::with_stable_forms(&line).unwrap_or(line);
        messages.write_all(&[&line, &b"\n"[..]].concat())?;
    }
    Ok(child.wait()?)
}

/// The most bytes of arguments that go on a command line; Linux allows about twice this.
const LONGEST_LINE: usize = 1 << 20;

/// The job of linking `record`'s crate, unless it can have no kernels.
fn job_for(
    rustc: &Invocation,
    record: &Record,
    toolchain: &Toolchain,
    settings: &Settings,
) -> Result<Option<Job>> {
    let mut crates = record.dependencies()?;
    if !record::can_have_kernels(&crates) {
        return Ok(None);
    }
    crate::release::check(&crates)?;
    crate::toolchain::check_host(&toolchain.host)?;
    let target = rustc.values("--target").last().unwrap_or(&toolchain.host);
    crate::toolchain::check_host(target)?;
    crates.insert(0, record.clone());
    let request = Request {
        toolchain: toolchain.clone(),
        target: target.into(),
        options: settings.kernels.clone(),
        crates,
    };
    let linker = rustc.codegen("linker").unwrap_or("cc").into();
    Ok(Some(Job { request, linker, temps: None }))
}
