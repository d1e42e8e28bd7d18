//! Runs the back end, once for each architecture that was asked for, or that some kernel is the
//! first to need.

use std::collections::HashMap;

use warplift_abi::{image, print, report, target};

use super::{Job, Tables, amdgpu, exports, ptx, spirv};
use crate::analysis::needs::{Need, lacked, needs};
use crate::diagnostic::Result;
use crate::llvm::{self, Linkage};
use crate::options::Build;
use crate::program::{Export, Kernel, Program, is_link, prune};
use crate::target::{BackEnd, Processor, nvptx};
use crate::{DebugInfo, Diagnostic, Place};

pub fn run(
    program: &Program,
    build: &Build,
    left_out: &[(Kernel, Option<Place>)],
    tables: &Tables,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<image::Module>> {
    let needs = needs(program);
    let candidates = &exports::processors(program, build.choice, &build.files)?[..];
    let wanted = if build.choice.are_named { candidates } else { &candidates[..1] };
    let mut processors = wanted.to_vec();
    let first = |export: &Export| candidates.iter().find(|processor| export.suits(processor));
    processors.extend(program.exports.iter().filter_map(first));
    for (kernel, place) in left_out {
        let (name, here) = (&kernel.name, program.target.name());
        warnings.push(
            Diagnostic::warning(format!("kernel `{name}` is left out of the code for {here}"))
                .at(place.clone(), format!("it is marked for {}", marked_for(kernel)))
                .note("launching it there is an error"),
        );
    }
    for (kernel, need) in program.kernels.iter().zip(&needs) {
        if let Some(processor) = candidates.iter().find(|it| lacked(need, it).is_none()) {
            processors.push(processor);
        } else if let Some((feature, operation, instruction)) = lacked(need, candidates[0]) {
            let place = match candidates {
                [only] => only.name,
                _ if build.choice.are_named => "any architecture that was asked for",
                _ => "any one architecture",
            };
            warnings.push(
                Diagnostic::warning(format!(
                    "kernel `{}` is left out, as it can't run on {place}",
                    kernel.name
                ))
                .at(
                    program.sources.blame(instruction),
                    format!("`{operation}` needs {}", feature.found_in()),
                )
                .note("launching it is an error"),
            );
        }
    }
    let modules = candidates.iter().filter(|it| processors.contains(it));
    modules.map(|processor| emit(program, build, left_out, tables, processor, &needs)).collect()
}

fn marked_for(kernel: &Kernel) -> String {
    target::names(kernel.targets).collect::<Vec<_>>().join(" and ")
}

fn emit(
    program: &Program,
    build: &Build,
    left_out: &[(Kernel, Option<Place>)],
    tables: &Tables,
    processor: &'static Processor,
    needs: &[Need],
) -> Result<image::Module> {
    let mut out = image::Module { arch: processor.name.to_owned(), ..Default::default() };
    // Where each of the program's kernels is among this module's.
    let mut indices = Vec::new();
    let mut versions = HashMap::new();
    for (kernel, need) in program.kernels.iter().zip(needs) {
        match lacked(need, processor) {
            Some((feature, operation, _)) => {
                indices.push(None);
                out.absent.push(image::Absent {
                    key: kernel.key,
                    entry: kernel.function.clone(),
                    operation: Some(operation.to_owned()),
                    arch: feature.found_in().to_owned(),
                });
            }
            None => {
                let version = need.keys().map(|&needs| nvptx::version(processor, needs)).max();
                versions.extend(kernel.functions().flat_map(|name| Some((name.clone(), version?))));
                indices.push(Some(out.kernels.len() as u32));
                out.kernels.push(describe(kernel)?);
            }
        }
    }

    out.absent.extend(left_out.iter().map(|(kernel, _)| image::Absent {
        key: kernel.key,
        entry: kernel.name.clone(),
        operation: None,
        arch: marked_for(kernel),
    }));

    let module = program.module.clone();
    if build.options.debug_info == DebugInfo::None {
        module.strip_debug_info();
    }
    let relocated = tables.relocations.iter().flat_map(|it| [&it.symbol, &it.target]);
    let constants = tables.statics.iter().filter(|it| it.key.is_some()).map(|it| &it.symbol);
    let entries = out.kernels.iter().flat_map(image::Kernel::entries);
    let exports = Vec::from_iter(program.exports.iter().filter(|export| export.suits(processor)));
    for export in &exports {
        let version = export.needs.iter().map(|&needs| nvptx::version(processor, needs)).max();
        versions.insert(export.function.clone(), version.unwrap_or(0));
    }
    let entries = entries.chain(exports.iter().flat_map(|it| &it.symbols));
    prune(&module, &program.machine, entries.chain(constants).chain(relocated))?;
    for listed in &tables.statics {
        let Some(variable) = module.global(&listed.symbol) else { continue };
        variable.set_linkage(Linkage::External);
        out.statics.push(listed.clone());
    }
    module.variables().filter(|&it| is_link(it)).for_each(|it| it.set_linkage(Linkage::External));
    out.reports_panics = module.global(report::LINK_SYMBOL).is_some();
    out.prints = module.global(print::LINK_SYMBOL).is_some();
    out.stacks = crate::analysis::stack::needs(program);
    out.relocations = tables.relocations.clone();
    out.sites = tables.sites.clone();
    for site in &mut out.sites {
        site.kernels = site.kernels.iter().filter_map(|&index| indices[index as usize]).collect();
    }

    let known = ptx::parts::Known::of(program.target, &build.files, tables, &module, versions);
    let back_end = match program.target.back_end {
        BackEnd::Ptx => ptx::emit,
        BackEnd::Amdgpu => amdgpu::emit,
        BackEnd::Spirv => spirv::emit,
    };
    back_end(Job { program, build, module, processor }, &mut out)?;
    if let Some(error) = llvm::take_messages().into_iter().find(|message| message.error) {
        return Err(Diagnostic::bug(format!("LLVM's back end failed: {}", error.text)).into());
    }
    if program.target.links_cuda {
        ptx::link(build, &exports, known, &mut out)?;
    }
    Ok(out)
}

fn describe(kernel: &Kernel) -> Result<image::Kernel> {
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
        params: params.collect(),
        variants: kernel.variants.clone(),
    };
    let invalid = |fault| format!("the condition of a variant of `{}` {fault}", kernel.name);
    listed.validate().map_err(|fault| Diagnostic::bug(invalid(fault)))?;
    Ok(listed)
}
