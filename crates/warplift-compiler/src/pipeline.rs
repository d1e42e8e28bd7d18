//! The whole compiler, in order. Each stage's `mod.rs` lists its passes, and why they come as they do.

use warplift_abi::image::Image;

use crate::check::launches::Launches;
use crate::diagnostic::Result;
use crate::emit::interface::Interface;
use crate::options::Build;
use crate::source::Sources;
use crate::target::{Choice, Processor};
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
        let launches = &mut Launches::new(toolchain, Sources(crates));
        for mut choice in Choice::all(&options.arch) {
            let mut modules = emit::Modules::default();
            while !choice.processors.is_empty() {
                let build = Build::new(toolchain, options, &choice)?;
                let mut warnings = Vec::new();
                let rest = for_oldest(
                    build,
                    crates,
                    launches,
                    &mut modules,
                    &mut out.interface,
                    &mut warnings,
                );
                // What is true of the source is found in each compilation.
                warnings.retain(|new| !out.diagnostics.iter().any(|old| old.repeats(new)));
                out.diagnostics.extend(warnings);
                choice.processors = rest?;
            }
            image.modules.extend(modules.finish(&choice, &mut out.diagnostics)?);
        }
        Ok(image)
    };
    out.image = all_targets().map_err(|errors| out.diagnostics.extend(errors.0)).ok();
    out
}

/// Compiles for the oldest of a target's processors, and for all that would answer the kernels'
/// questions as it does, which is usually all. Gives the others.
fn for_oldest(
    build: Build,
    crates: &[Crate],
    launches: &mut Launches,
    modules: &mut emit::Modules,
    interface: &mut Interface,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<&'static Processor>> {
    let Some((mut program, mut found)) = lift::run(&build, crates, helpers::ALL, warnings)? else {
        return Ok(Vec::new());
    };
    launches.find_callers(&mut program)?;
    let statics = check::statics::read(&program, &found.statics)?;
    let caches = lower::run(&mut program, &build)?;
    let (alike, others) = lower::features::settle(&program, &build)?;
    let build = &Build { choice: &alike, ..build };
    let requests = optimise::inline(&mut program, build, &found.versions)?;
    lower::tiles::run(&mut program, &build.choice.processors, build.is_standalone())?;
    check::tiles::run(&program)?;
    let unproven = check::barriers::run(&program, warnings)?;
    lower::barriers::run(&program, unproven);
    optimise::run(&mut program, build, &caches, &requests, warnings)?;
    // Other loaders may launch any exported kernel.
    if !build.options.standalone {
        launches.leave_out(&mut program, &mut found, warnings)?;
    }
    check::run(&program, build, &statics, warnings)?;
    emit::run(&mut program, build, &found, interface, modules)?;
    Ok(others.processors)
}
