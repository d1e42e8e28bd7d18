//! The legaliser's passes in order, from the optimised program to a bundle of SPIR-V modules.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use warplift_abi::bundle::{Bundle, Entry, Header};
use warplift_abi::image;

use super::llc::{Llc, TRIPLE};
use super::plan::Plan;
use super::translate::{self, Source};
use super::{barriers, blocks, check, extensions, recursion, segment};
use crate::Diagnostic;
use crate::analysis::graph::Graph;
use crate::diagnostic::{Errors, Result};
use crate::emit::Job;
use crate::llvm::Module;
use crate::program::{Kernel, Program};

pub fn run(job: Job, out: &mut image::Module) -> Result {
    let Job { program, build, .. } = job;
    let llc = Llc::find()?;
    // The job's copy has no debug information, so a refusal is found again in one that has.
    let (mut bundle, texts) = legalise_all(program, &job.module)
        .map_err(|errors| legalise_all(program, &program.module.clone()).err().unwrap_or(errors))?;
    build.dump_text("6-spirv", || texts.join("\n"))?;

    let compile = |file_type| {
        let failed = |why, entry: &Entry| {
            Diagnostic::bug(format!("`{}` failed on kernel `{}`, with {why}", llc.name, entry.name))
        };
        let files = in_parallel(&texts, |text| llc.compile(text, file_type))
            .into_iter()
            .zip(&bundle.entries);
        files
            .map(|(file, entry)| Ok(file.map_err(|why| failed(why, entry))?))
            .collect::<Result<Vec<_>>>()
    };
    let assembly =
        if build.options.keep_assembly { compile("asm")?.join(&b'\n') } else { Vec::new() };
    for (spirv, entry) in compile("obj")?.into_iter().zip(&mut bundle.entries) {
        entry.spirv = spirv;
    }
    out.assembly = String::from_utf8_lossy(&assembly).into();
    // A recursive function declares its own stack, so the loader need reserve none.
    out.stacks.clear();
    out.code = bundle.encode();
    Ok(())
}

/// A bundle whose entries have no SPIR-V yet, and for each the IR to give `llc`.
fn legalise_all(program: &Program, module: &Module) -> Result<(Bundle, Vec<String>)> {
    let shared_space = program.target.spaces.shared;
    let (segment, addresses) = segment::lay_out(module, shared_space)?;
    let graph = Graph::new(module);
    let mut entries = Vec::new();
    let mut texts = Vec::new();
    let mut errors = Vec::new();
    for (kernel, original) in program.kernels_and_entries() {
        let Some(entry) = module.global(&original.name()) else { continue };
        let plan = &Plan::new(program, module, &graph, entry);
        let (params, params_size) = lay_out_params(kernel);
        let source =
            Source { program, plan, addresses: &addresses, params: (&params, params_size) };
        match legalise(&source) {
            Ok((symbol, text)) => {
                texts.push(text);
                entries.push(Entry {
                    name: entry.name(),
                    symbol,
                    spirv: Vec::new(),
                    params,
                    params_size,
                    shared: (plan.shared_size + translate::slack(plan.shared_align)) as u32,
                    max_threads: kernel.contract.bounds.max_threads,
                    block: kernel.contract.bounds.block,
                });
            }
            Err(refusals) => errors.extend(refusals.0),
        }
    }
    Errors::check(errors)?;
    Ok((Bundle { segment, entries }, texts))
}

/// The name of a kernel's entry, and the text of a module that has only what `llc` gets right.
fn legalise(source: &Source) -> Result<(String, String)> {
    let machine = &source.program.machine;
    let module = &Module::new("warplift");
    let run = |passes| machine.run_ignoring_divergence(module, passes);
    let malformed = |why| {
        let kernel = source.plan.functions[0].name();
        Diagnostic::bug(format!("the SPIR-V legaliser left this in kernel `{kernel}`: {why}"))
    };

    let functions = translate::run(source, module)?;
    let entry = functions[&source.plan.functions[0]];
    module.verify().map_err(malformed)?;
    run("function(unreachableblockelim,adce)")?;
    for cycle in &source.plan.cycles {
        recursion::run(module, &cycle.iter().map(|member| functions[member]).collect::<Vec<_>>());
    }
    barriers::run(module, machine, entry)?;
    module.verify().map_err(malformed)?;
    // None of these makes a new type.
    run("function(unreachableblockelim,early-cse)")?;
    extensions::run(module);
    run("function(dce),globaldce")?;
    blocks::run(module, machine)?;
    check::run(module, entry).map_err(malformed)?;
    module.set_triple(TRIPLE);
    Ok((entry.name(), module.to_string()))
}

/// The offset and the size of each parameter in an entry's first argument, and its size.
fn lay_out_params(kernel: &Kernel) -> (Vec<(u32, u32)>, u32) {
    let mut end = size_of::<Header>() as u32;
    let place = |param: &crate::program::Param| {
        let offset = end.next_multiple_of(param.align.min(8));
        end = offset + param.size;
        (offset, param.size)
    };
    let params = kernel.passed().map(place).collect();
    (params, end.next_multiple_of(8))
}

/// The results of a job on each item, in order, from as many threads as the machine has.
fn in_parallel<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        indices.map_while(|index| Some((index, job(items.get(index)?)))).collect::<Vec<_>>()
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(items.len());
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        let finished = workers.into_iter().map(|worker| worker.join());
        finished.flat_map(|results| results.expect("a job does not panic")).collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
