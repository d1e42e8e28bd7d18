//! Checks an AMD code object as far as that can be done without running it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use warplift_abi::image::{self, Module};
use warplift_abi::report::LINK_SYMBOL;
use warplift_abi::target;
use warplift_test_libhip::code_object::{CodeObject, Kernel};
use warplift_test_support::{Run, conda};

use crate::suite;

/// Begins the names of the portable suite's kernels that must need no scratch memory.
const SIMPLE: &str = "simple_";

/// `has_simple` is false in the other suites, and in the `dev` profile, where every addition can panic with a message.
pub fn check_program(executable: &Path, archs: &[String], has_simple: bool) -> Result<()> {
    let mut modules = suite::image(executable)?.modules;
    modules.retain(|module| module.is_for(target::AMDGPU));
    let built = Vec::from_iter(modules.iter().map(|module| module.arch.clone()));
    ensure!(!built.is_empty() && built == archs, "there are code objects for {built:?}");
    modules.iter().try_for_each(|module| check(module, has_simple))
}

fn check(module: &Module, has_simple: bool) -> Result<()> {
    let object = CodeObject::new(&module.code);
    ensure!(object.arch() == module.arch, "the code for {} is for {}", module.arch, object.arch());
    let kernels = object.kernels();
    let mut simple = 0;
    ensure!(
        kernels.len() == module.kernels.len(),
        "the image lists other kernels than the code has"
    );
    for listed in &module.kernels {
        let kernel = kernels.iter().find(|kernel| kernel.name == listed.entry);
        let kernel = kernel.with_context(|| format!("the code lacks `{}`", listed.entry))?;
        check_arguments(kernel, listed).with_context(|| format!("`{}`", listed.path))?;
        if has_simple && kernel.name.starts_with(SIMPLE) {
            let Kernel { name, scratch_bytes, has_dynamic_stack, .. } = kernel;
            ensure!(*scratch_bytes == 0 && !has_dynamic_stack, "`{name}` uses scratch memory");
            simple += 1;
        }
    }
    ensure!(simple > 0 || !has_simple, "no kernel's name begins `{SIMPLE}`");

    let symbols = object.symbols();
    let relocated =
        module.relocations.iter().flat_map(|relocation| [&*relocation.symbol, &relocation.target]);
    let sought = module.statics.iter().map(|variable| &*variable.symbol).chain(relocated);
    for name in sought.chain(module.reports_panics.then_some(LINK_SYMBOL)) {
        ensure!(symbols.contains_key(name), "the loader can't find `{name}`");
    }
    object.load(&mut vec![0; object.loaded_bytes()]);
    disassemble(module)
}

/// The runtime passes a pointer to each parameter's bytes, and HIP copies them by the metadata.
fn check_arguments(kernel: &Kernel, listed: &image::Kernel) -> Result<()> {
    let mut end = 0_usize;
    let place = |param: &image::Param| {
        let offset = end.next_multiple_of(param.align as usize);
        end = offset + param.size as usize;
        (offset, param.size as usize)
    };
    let passed: Vec<_> = listed.params.iter().map(place).collect();
    let explicit = kernel.arguments.iter().filter(|argument| !argument.kind.starts_with("hidden_"));
    let wanted: Vec<_> = explicit.map(|argument| (argument.offset, argument.size)).collect();
    ensure!(wanted == passed, "the metadata has {wanted:?}, and a launch passes {passed:?}");
    Ok(())
}

fn disassemble(module: &Module) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, &module.code)?;
    let text = conda::tool("llvm-objdump").arg("--disassemble").arg(file.path()).succeeds().stdout;
    // What it can't decode is shown as data.
    let unknown = text.lines().find(|line| line.contains(".long") || line.contains("<unknown>"));
    ensure!(unknown.is_none(), "this does not disassemble: {}", unknown.unwrap_or_default());
    let is_there = |kernel: &image::Kernel| text.contains(&format!("<{}>:", kernel.entry));
    ensure!(module.kernels.iter().all(is_there), "a kernel has no code");
    Ok(())
}
