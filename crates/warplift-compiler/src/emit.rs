//! Runs the back end, once for each architecture that some kernel is the first to need.

use warplift_abi::image::{self, Image};
use warplift_abi::{print, report};

use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::graph::Graph;
use crate::llvm::{self, Linkage, Value};
use crate::program::{Kernel, Operation, Program, is_link, prune};
use crate::target::Processor;

/// The operation that asks most of the architecture, and where it is.
type Need = Option<(Operation, Value)>;

pub fn run(program: &mut Program) -> Result<Image> {
    let needs = needs(program);
    let candidates = program.options.arch.candidates();
    let mut processors = vec![&candidates[0]];
    for (kernel, need) in program.found.kernels.iter().zip(&needs) {
        let Some((operation, instruction)) = need else { continue };
        match candidates.iter().find(|processor| processor.level >= operation.least_arch) {
            Some(processor) => processors.push(processor),
            None => program.warnings.push(
                Diagnostic::warning(format!(
                    "kernel `{}` is left out, as it can't run on {}",
                    kernel.name, program.options.arch
                ))
                .at(
                    program.sources.blame(*instruction),
                    format!("`{}` needs sm_{}", operation.name, operation.least_arch),
                )
                .note("launching it is an error"),
            ),
        }
    }
    processors.sort_by_key(|processor| processor.level);
    processors.dedup();
    let modules = processors.iter().map(|processor| emit(program, processor, &needs));
    Ok(Image { modules: modules.collect::<Result<_>>()? })
}

fn needs(program: &Program) -> Vec<Need> {
    let most = |all: &mut dyn Iterator<Item = (Operation, Value)>| {
        all.max_by_key(|(operation, _)| operation.least_arch)
    };
    let own: std::collections::HashMap<_, _> = (program.module.definitions())
        .filter_map(|function| {
            let operations = function.instructions();
            let mut operations =
                operations.filter_map(|it| Some((program.operation(it)?.clone(), it)));
            Some((function, most(&mut operations)?))
        })
        .collect();
    let graph = Graph::new(&program.module);
    let need = |entry| most(&mut graph.reach(entry).iter().filter_map(|it| own.get(it).cloned()));
    program.entries().into_iter().map(need).collect()
}

fn emit(program: &Program, processor: &Processor, needs: &[Need]) -> Result<image::Module> {
    let mut out = image::Module { arch: processor.name.to_owned(), ..Default::default() };
    // Where each of the program's kernels is among this module's.
    let mut indices = Vec::new();
    for (kernel, need) in program.found.kernels.iter().zip(needs) {
        match need {
            Some((operation, _)) if operation.least_arch > processor.level => {
                indices.push(None);
                out.absent.push(image::Absent {
                    key: kernel.key,
                    entry: kernel.function.clone(),
                    operation: operation.name.clone(),
                    arch: format!("sm_{}", operation.least_arch),
                });
            }
            _ => {
                indices.push(Some(out.kernels.len() as u32));
                out.kernels.push(describe(kernel));
            }
        }
    }

    let module = program.module.clone();
    module.strip_debug_info();
    let machine = program.target.machine(processor)?;
    let relocated = program.relocations.iter().flat_map(|it| [&it.symbol, &it.target]);
    let constants = program.statics.iter().filter(|it| it.key.is_some()).map(|it| &it.symbol);
    let entries = out.kernels.iter().map(|kernel| &kernel.entry);
    prune(&module, &machine, entries.chain(constants).chain(relocated))?;
    // For each argument of each call of a local function, the back end would search all its uses.
    module.definitions().for_each(|function| function.set_linkage(Linkage::External));
    for listed in &program.statics {
        let Some(variable) = module.global(&listed.symbol) else { continue };
        variable.set_linkage(Linkage::External);
        out.statics.push(listed.clone());
    }
    // The back end would move a local shared variable into its only user, whose code would then
    // change when another kernel came to use it.
    let named = |it: &Value| it.address_space() == program.target.spaces.shared || is_link(*it);
    module.variables().filter(named).for_each(|it| it.set_linkage(Linkage::External));
    out.reports_panics = module.global(report::LINK_SYMBOL).is_some();
    out.prints = module.global(print::LINK_SYMBOL).is_some();
    out.code = (program.target.tidy)(machine.emit_assembly(&module).map_err(Diagnostic::bug)?);
    if let Some(error) = llvm::take_messages().into_iter().find(|message| message.error) {
        return Err(Diagnostic::bug(format!("LLVM's back end failed: {}", error.text)).into());
    }

    out.stacks = crate::stack::needs(program);
    out.relocations = program.relocations.clone();
    out.sites = program.sites.clone();
    for site in &mut out.sites {
        site.kernels = site.kernels.iter().filter_map(|&index| indices[index as usize]).collect();
    }
    Ok(out)
}

fn describe(kernel: &Kernel) -> image::Kernel {
    let params = kernel.passed().map(|param| image::Param {
        name: param.name.clone(),
        size: param.size,
        align: param.align,
        usage: param.usage.clone(),
    });
    let entry = kernel.function.clone();
    image::Kernel { key: kernel.key, entry, path: kernel.path(), params: params.collect() }
}
