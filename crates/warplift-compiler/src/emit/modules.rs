//! Runs the back end, once for each architecture that was asked for, or that some kernel is the
//! first to need or to gain from.

use std::collections::HashSet;

use warplift_abi::{image, print, report};

use super::{Job, Tables, amdgpu, dependent_launch, exports, halves, ptx, spirv, warp_reductions};
use crate::analysis::needs::{Need, lacked, needs};
use crate::diagnostic::{Errors, Result};
use crate::llvm::{self, Linkage};
use crate::options::Build;
use crate::program::{Export, Kernel, Program, is_link, prune};
use crate::target::{BackEnd, Choice, Processor};
use crate::{DebugInfo, Diagnostic, Place};

/// One target's modules, which may come from several compilations.
#[derive(Default)]
pub struct Modules {
    made: Vec<image::Module>,
    /// Each kernel that some compilation had no processor for: its key, its name, and a reason with its place.
    stranded: Vec<(u128, String, Option<Place>, String)>,
    /// Why some compilation had no processor that could run the linked files.
    unlinkable: Option<Errors>,
}

impl Modules {
    /// Gives the modules, oldest first, and warns of each kernel that is in none.
    pub fn finish(
        mut self,
        choice: &Choice,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<image::Module>> {
        if let Some(errors) = self.unlinkable.filter(|_| self.made.is_empty()) {
            return Err(errors);
        }
        let processors = choice.target.processors;
        self.made.sort_by_key(|module| {
            processors.iter().position(|processor| processor.name == module.arch)
        });
        let there = match &self.made[..] {
            [only] if choice.are_named => &only.arch,
            _ if choice.are_named => "any architecture that was asked for",
            _ => "any one architecture",
        };
        let kernels = self.made.iter().flat_map(|module| &module.kernels);
        let mut settled: HashSet<_> = kernels.map(|kernel| kernel.key).collect();
        for (_, name, place, reason) in
            self.stranded.into_iter().filter(|kernel| settled.insert(kernel.0))
        {
            let message = format!("kernel `{name}` is left out, as it can't run on {there}");
            let warning = Diagnostic::warning(message).at(place, reason);
            warnings.push(warning.note("launching it is an error"));
        }
        Ok(self.made)
    }
}

pub fn run(program: &Program, build: &Build, tables: &Tables, out: &mut Modules) -> Result {
    let candidates = match exports::processors(program, build.choice, &build.files) {
        Err(errors) if !build.choice.are_named => {
            out.unlinkable = Some(errors);
            return Ok(());
        }
        candidates => candidates?,
    };
    // The oldest's code serves the others, unless it runs on nothing else.
    let all_get_code = build.choice.are_named || candidates[0].is_specific;
    let mut processors = if all_get_code { candidates.clone() } else { vec![candidates[0]] };
    let first = |export: &Export| candidates.iter().find(|processor| export.suits(processor));
    processors.extend(program.exports.iter().filter_map(first));
    processors.extend(halves::first_with_instructions(program, &candidates));
    processors.extend(dependent_launch::first_with_wait(program, &candidates));
    let needs = needs(program);
    for (kernel, need) in program.kernels.iter().zip(&needs) {
        if let Some(processor) =
            candidates.iter().find(|processor| lacked(need, processor).is_none())
        {
            processors.push(processor);
        } else if let Some((feature, operation, call)) = lacked(need, candidates[0]) {
            let reason = format!("`{operation}` needs {}", feature.found_in());
            let place = program.sources.blame(call);
            out.stranded.push((kernel.key, kernel.title().to_owned(), place, reason));
        }
    }
    for processor in candidates.iter().filter(|processor| processors.contains(processor)) {
        out.made.push(emit(program, build, tables, processor, &needs)?);
    }
    Ok(())
}

fn emit(
    program: &Program,
    build: &Build,
    tables: &Tables,
    processor: &'static Processor,
    needs: &[Need],
) -> Result<image::Module> {
    let mut out = image::Module { arch: processor.name.to_owned(), ..Default::default() };
    // Where each of the program's kernels is among this module's.
    let mut indices = Vec::new();
    for (kernel, need) in program.kernels.iter().zip(needs) {
        match lacked(need, processor) {
            Some((feature, operation, _)) => {
                indices.push(None);
                out.absent.push(image::Absent {
                    key: kernel.key,
                    entry: kernel.function.clone(),
                    reason: format!("uses `{operation}`, which needs {}", feature.found_in()),
                });
            }
            None => {
                indices.push(Some(out.kernels.len() as u32));
                let waits = dependent_launch::waits(program, kernel, processor);
                out.kernels.push(describe(kernel, waits)?);
            }
        }
    }

    out.absent.extend(tables.left_out.iter().map(|(kernel, reason)| image::Absent {
        key: kernel.key,
        entry: kernel.name.clone(),
        reason: reason.clone(),
    }));

    let module = program.module.clone();
    halves::run(program, &module, &[processor])?;
    warp_reductions::run(&module, program.target, processor);
    dependent_launch::run(program, &module, processor);
    if build.options.debug_info == DebugInfo::None {
        module.strip_debug_info();
    }
    let relocated =
        tables.relocations.iter().flat_map(|pointer| [&pointer.symbol, &pointer.target]);
    let constants =
        tables.statics.iter().filter(|listed| listed.key.is_some()).map(|listed| &listed.symbol);
    let entries = out.kernels.iter().flat_map(image::Kernel::entries);
    let exports = Vec::from_iter(program.exports.iter().filter(|export| export.suits(processor)));
    let entries = entries.chain(exports.iter().flat_map(|export| &export.symbols));
    prune(&module, &program.machine, entries.chain(constants).chain(relocated))?;
    for listed in &tables.statics {
        let Some(variable) = module.global(&listed.symbol) else { continue };
        variable.set_linkage(Linkage::External);
        out.statics.push(listed.clone());
    }
    let links = module.variables().filter(|&variable| is_link(variable));
    links.for_each(|link| link.set_linkage(Linkage::External));
    out.reports_panics = module.global(report::LINK_SYMBOL).is_some();
    out.prints = module.global(print::LINK_SYMBOL).is_some();
    out.stacks = crate::analysis::stack::needs(program);
    out.relocations = tables.relocations.clone();
    out.sites = tables.sites.clone();
    for site in &mut out.sites {
        site.kernels = site.kernels.iter().filter_map(|&index| indices[index as usize]).collect();
    }

    let job = Job { program, build, module, processor };
    let known = ptx::parts::Known::of(&job, tables, needs);
    let back_end = match program.target.back_end {
        BackEnd::Ptx => ptx::emit,
        BackEnd::Amdgpu => amdgpu::emit,
        BackEnd::Spirv => spirv::emit,
    };
    back_end(job, &mut out)?;
    if let Some(error) = llvm::take_messages().into_iter().find(|message| message.error) {
        return Err(Diagnostic::bug(format!("LLVM's back end failed: {}", error.text)).into());
    }
    if program.target.links_cuda {
        ptx::link(build, &exports, known, &mut out)?;
    }
    Ok(out)
}

fn describe(kernel: &Kernel, dependent_launch: bool) -> Result<image::Kernel> {
    let params = kernel.passed().map(|param| image::Param {
        name: param.name.clone(),
        size: param.size,
        align: param.align,
        usage: param.usage.clone(),
    });
    let listed = image::Kernel {
        key: kernel.key,
        entry: kernel.function.clone(),
        path: kernel.path(),
        caller: kernel.caller.as_ref().map(|caller| caller.title.clone()),
        params: params.collect(),
        variants: kernel.variants.clone(),
        dependent_launch,
        tile_bytes: kernel.tile_bytes.unwrap_or(0),
    };
    let invalid = |fault| format!("the condition of a variant of `{}` {fault}", kernel.name);
    listed.validate().map_err(|fault| Diagnostic::bug(invalid(fault)))?;
    Ok(listed)
}
