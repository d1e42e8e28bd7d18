//! The whole compiler, in order. Each stage's `mod.rs` lists its passes, and why they come as they do.

use warplift_abi::image::{Image, Module};

use crate::diagnostic::Result;
use crate::emit::interface::Interface;
use crate::options::Build;
use crate::target::Choice;
use crate::{
    Crate, Diagnostic, Options, Toolchain, check, emit, helpers, lift, llvm, lower, optimise,
};

/// What [`compile`] gives.
#[derive(Debug, Default)]
pub struct Output {
    /// The compiled kernels, unless a diagnostic is more than a warning.
    pub image: Option<Image>,
    /// What other languages need to know of them, if they are standalone.
    pub interface: Interface,
    /// Everything to tell the user, in order.
    pub diagnostics: Vec<Diagnostic>,
}

/// Compiles every kernel that `crates` define or instantiate. The crate being linked comes first.
pub fn compile(toolchain: &Toolchain, crates: &[Crate], options: &Options) -> Output {
    let mut out = Output::default();
    let mut all_targets = || -> Result<Image> {
        toolchain.check()?;
        llvm::set_options(optimise::LLVM_OPTIONS);
        let mut image = Image::default();
        for choice in &Choice::all(&options.arch) {
            let build = Build::new(toolchain, options, choice)?;
            let mut warnings = Vec::new();
            let modules = for_target(&build, crates, &mut out.interface, &mut warnings);
            // What is true of the source is found once for each target.
            warnings.retain(|new| !out.diagnostics.iter().any(|old| old.repeats(new)));
            out.diagnostics.extend(warnings);
            image.modules.extend(modules?);
        }
        Ok(image)
    };
    out.image = all_targets().map_err(|errors| out.diagnostics.extend(errors.0)).ok();
    out
}

fn for_target(
    build: &Build,
    crates: &[Crate],
    interface: &mut Interface,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Module>> {
    let Some((mut program, found)) = lift::run(build, crates, helpers::ALL, warnings)? else {
        return Ok(Vec::new());
    };
    let statics = check::statics::read(&program, &found.statics)?;
    let caches = lower::run(&mut program, build)?;
    optimise::run(&mut program, build, &caches, &found.versions, warnings)?;
    check::run(&program, build, &statics, warnings)?;
    emit::run(&mut program, build, &found, interface, warnings)
}
