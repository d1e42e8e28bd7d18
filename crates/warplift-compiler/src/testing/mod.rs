//! Runs single passes on textual IR, as LLVM's `opt` does, for the tests in `tests/ir`.

mod image;
mod kernel;
#[cfg(test)]
mod predicates;

use std::process::Command;
use std::sync::LazyLock;

use warplift_abi::image::{Address, Usage};

use crate::analysis::uniformity::{Code, Subject, Uniformity, Verdict};
use crate::diagnostic::{Errors, Result};
use crate::llvm::{self, Module};
use crate::optimise::{self, bounds, contraction, panic_paths, unroll};
use crate::program::{Program, Scope};
use crate::source::Sources;
use crate::target::Choice;
use crate::{Arch, Crate, Diagnostic, Toolchain, analysis, check, emit, lower};

/// Gives each pass its name in a test's `run:`. What it returns must be a [`Finding`].
macro_rules! passes {
    ($program:ident, $choice:ident; $($name:literal => $pass:expr,)*) => {
        fn run_pass($program: &mut Program, $choice: &Choice, name: &str, out: &mut Output) -> Result {
            match name {
                $($name => Finding::record($pass, out),)*
                _ => $program.run(name.strip_prefix("llvm:").expect("a pass in the table")),
            }
        }
    };
}

passes! { program, choice;
    "uniformity" => verdicts(program),
    "addresses" => { analysis::addresses::run(program); usages(program) },

    "aarch64" => lower::aarch64::run(program),
    "aliasing" => lower::aliasing::run(program),
    "features-asked" => lower::features::asked(program).map(|asked| format!("asked: {:?}\n", Vec::from_iter(asked.iter()))),
    "features-answer" => lower::features::answer(program, choice.features()),

    "tile-memory" => lower::tiles::run(program, &choice.processors, false).map(|()| tile_bytes(program)),

    "bounds" => bounds::run(program),
    "bounds-unmark" => bounds::unmark(&program.module),
    "cache-hints" => optimise::cache_hints::run(program),
    "contraction" => contraction::fuse(program, &contraction::allow(program, true), false),
    "float-flags" => optimise::float_flags::run(&program.module),
    "inputs" => { optimise::inputs::run(program); usages(program) },
    "intrinsics" => optimise::intrinsics::run(program),
    "late-operands" => optimise::late_operands::run(program),
    "library-calls" => optimise::library_calls::run(program),
    "local-atomics" => optimise::local_atomics::run(program),
    "panic-paths" => panic_paths::run(&program.module, program.target, &program.entries()),
    "runs" => optimise::runs::run(program),
    "spaces" => optimise::spaces::run(program),
    "strides" => optimise::strides::run(program),
    "unchecked" => optimise::unchecked::run(program, false),
    "unroll-choose" => unroll::choose(program),
    "unroll-requests" => drop(unroll::run(&program.module, program.sources)),
    "variants" => optimise::variants::run(program).map(|()| predicates(program)),
    "variants-alignment" => { optimise::variants::alignment::run(program); predicates(program) },
    "variants-division" => optimise::variants::division::run(program).map(|()| predicates(program)),
    "views" => optimise::views::promise(program),
    "views-unmark" => optimise::views::unmark(program),
    "wide-copies" => optimise::wide_copies::run(&program.module, program.target),
    "wide-loads" => optimise::wide_loads::run(program),
    "widths" => optimise::widths::run(&program.module, program.target),

    "advice" => check::advice::run(program),
    "shared-limit" => check::shared_limit::run(program, &[&program.target.processors[0]]),
    "barriers" => check::barriers::run(program, &mut Vec::new())
        .map(|unproven| lower::barriers::run(program, unproven)),
    "tiles" => check::tiles::run(program),
    "validate" => check::validate::run(program),

    "atomics" => emit::atomics::run(program),
    "dependent-launch" => emit::dependent_launch::run(program, &program.module, choice.processors[0]),
    "function-pointers" => emit::function_pointers::run(program, false),
    "half-pairs" => emit::half_pairs::run(program),
    "halves" => emit::halves::run(program, &program.module, &choice.processors),
    "narrow-indices" => emit::narrow_indices::run(&program.module),
    "short-panics" => emit::short_panics::run(program),
    "sign-bits" => emit::sign_bits::run(&program.module, program.target),
    "sites" => emit::sites::run(program).map(|sites| format!("{sites:?}\n")),
    "warp-reductions" => emit::warp_reductions::run(&program.module, program.target, choice.processors[0]),
}

/// A module, and what lifting would have found out about it.
pub struct Input<'a> {
    pub ir: &'a str,
    pub arch: Arch,
    pub crates: &'a [Crate],
    /// Each is a function's name, and then words such as `%x=input` and `max_threads=256`.
    pub kernels: &'a [&'a str],
    /// Each helper's name, and its function's.
    pub helpers: &'a [(&'a str, &'a str)],
}

/// What the passes leave.
#[derive(Default)]
pub struct Output {
    /// The module, without debug information.
    pub ir: String,
    /// What the passes found out, a line for each fact.
    pub facts: String,
    pub diagnostics: Vec<Diagnostic>,
}

/// The toolchain of the `rustc` on the path, with its LLVM loaded.
pub(crate) fn toolchain() -> &'static Toolchain {
    // LLVM's registries are not thread-safe, and tests run in parallel.
    static LOADED: LazyLock<Toolchain> = LazyLock::new(|| {
        let ask = |question| {
            let answer = Command::new("rustc").arg(question).output().expect("a rustc");
            String::from_utf8_lossy(&answer.stdout).trim().to_owned()
        };
        let toolchain = Toolchain {
            sysroot: ask("--print=sysroot").into(),
            host: ask("--print=host-tuple"),
            target: ask("--print=host-tuple"),
            llvm_version: ask("-vV").split_once("LLVM version: ").unwrap_or_default().1.to_owned(),
        };
        toolchain.check().expect("a usable toolchain");
        llvm::set_options(optimise::LLVM_OPTIONS);
        toolchain
    });
    &LOADED
}

/// Runs passes in order, until one gives an error. It panics if the input is malformed.
pub fn run(input: &Input, passes: &[&str]) -> Output {
    toolchain();
    let choice = Choice::all(&[input.arch]).remove(0);
    let machine = (choice.target.optimiser)(choice.processors[0]).expect("a known processor");
    let mut program = Program::new(choice.target, machine, Sources(input.crates));
    program.module = Module::parse(input.ir).unwrap_or_else(|why| panic!("{why}"));
    program.machine.adopt(&program.module);
    program.module.verify().unwrap_or_else(|why| panic!("{why}"));
    program.kernels = input.kernels.iter().map(|words| kernel::describe(&program, words)).collect();
    program.helpers.extend(input.helpers.iter().map(|&(name, to)| (name.into(), to.into())));

    let mut out = Output::default();
    let ran = passes.iter().try_for_each(|name| {
        match *name {
            "image" => image::emit(&mut program, &choice).record(&mut out)?,
            _ => run_pass(&mut program, &choice, name, &mut out)?,
        }
        program.verify()
    });
    if let Err(Errors(errors)) = ran {
        out.diagnostics.extend(errors);
    }
    program.module.strip_debug_info();
    out.ir = program.module.to_string();
    out
}

/// What a pass returns: nothing, lines of facts, warnings, or a `Result` of one of those.
trait Finding {
    fn record(self, out: &mut Output) -> Result;
}

impl Finding for () {
    fn record(self, _: &mut Output) -> Result {
        Ok(())
    }
}

impl Finding for String {
    fn record(self, out: &mut Output) -> Result {
        out.facts += &self;
        Ok(())
    }
}

impl Finding for Vec<Diagnostic> {
    fn record(self, out: &mut Output) -> Result {
        out.diagnostics.extend(self);
        Ok(())
    }
}

impl<T: Finding> Finding for Result<T> {
    fn record(self, out: &mut Output) -> Result {
        self?.record(out)
    }
}

/// A line for each kernel that uses tiles.
fn tile_bytes(program: &Program) -> String {
    let line = |kernel: &crate::program::Kernel| {
        Some(format!("@{} takes {} dynamic bytes\n", kernel.function, kernel.tile_bytes?))
    };
    program.kernels.iter().filter_map(line).collect()
}

/// A line for each clause of each variant's predicate, and for each of its divisors.
fn predicates(program: &Program) -> String {
    let mut lines = String::new();
    for kernel in &program.kernels {
        let names = Vec::from_iter(kernel.passed().map(|param| format!("%{}", param.name)));
        for variant in &kernel.variants {
            variant.predicate.for_each_clause(&mut |clause| {
                lines += &format!("@{} needs {}.\n", variant.entry, clause.spelled(&names));
            });
            for divisor in &variant.divisors {
                lines += &format!("@{} divides by {}.\n", variant.entry, divisor.spelled(&names));
            }
        }
    }
    lines
}

/// A line for each parameter of a kernel whose [`Usage`] is not plain.
fn usages(program: &Program) -> String {
    let mut lines = String::new();
    for kernel in &program.kernels {
        for param in kernel.params.iter().filter(|param| param.usage != Usage::Plain) {
            let show = |used: &Address| {
                let mut words = vec![used.offset.to_string()];
                words.extend(used.is_view.then(|| "view".into()));
                words.extend(used.writes.then(|| "written".into()));
                words.extend(used.keeps.then(|| "kept".into()));
                words
                    .extend((!used.unless.is_empty()).then(|| format!("unless {:?}", used.unless)));
                words.join(" ")
            };
            let usage = match &param.usage {
                Usage::Addresses(uses) => {
                    format!("Addresses([{}])", Vec::from_iter(uses.iter().map(show)).join(", "))
                }
                other => format!("{other:?}"),
            };
            lines += &format!("usage of @{} %{}: {usage}\n", kernel.name, param.name);
        }
    }
    lines
}

/// A line such as `%small: Thread, from %small %thread.` for each named value and each barrier. It
/// gives the scope within which that is uniform, and any chain from an index.
fn verdicts(program: &Program) -> String {
    let mut lines = String::new();
    for code in Code::all(program) {
        let uniformity = Uniformity::new(&code);
        let named = code.instructions().into_iter().filter(|value| !value.name().is_empty());
        let values = named.map(|value| (format!("%{}", value.name()), Subject::Value(value)));
        let calls = code.collectives.iter().map(|&(call, _)| {
            (format!("barrier in @{}", call.function().name()), Subject::Block(call.block()))
        });
        for (name, subject) in values.chain(calls) {
            let chain = match uniformity.verdict(subject, Scope::Grid) {
                Verdict::FromIndex(chain) => chain,
                _ => Vec::new(),
            };
            let names = chain.iter().map(|value| value.name()).filter(|name| !name.is_empty());
            let chain = String::from_iter(names.map(|name| format!(" %{name}")));
            let from = if chain.is_empty() { "" } else { ", from" };
            lines += &format!("{name}: {:?}{from}{chain}.\n", uniformity.scope(subject));
        }
    }
    lines
}
