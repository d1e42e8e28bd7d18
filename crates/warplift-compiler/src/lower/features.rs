//! Answers `has_feature`, before anything is optimised, so that the branch not taken costs nothing and
//! is never checked. Processors that answer differently therefore get a compilation each.

use warplift_abi::arch::{Feature, Features};

use super::operations::HAS_FEATURE;
use crate::diagnostic::Result;
use crate::llvm::{Builder, Opcode, Type, Value};
use crate::options::Build;
use crate::program::{Program, prune};
use crate::target::Choice;

/// Answers for the oldest processor. Gives the processors that would answer alike, and then the others.
pub fn settle(program: &Program, build: &Build) -> Result<(Choice, Choice)> {
    // libNVVM is given one module for all, which can count only on what they share.
    let asked = if build.options.nvvm_ir { Features::NONE } else { asked(program)? };
    let (alike, others) = build.choice.split(asked);
    answer(program, alike.features());
    Ok((alike, others))
}

/// The features that a program asks about. It is all of them, if one is not a constant where it is asked.
pub fn asked(program: &Program) -> Result<Features> {
    if program.module.global(HAS_FEATURE).is_none() {
        return Ok(Features::NONE);
    }
    let module = program.module.clone();
    let passes = "always-inline,function(sroa,instsimplify,simplifycfg)";
    program.machine.run(&module, passes)?;
    let roots = Vec::from_iter(program.roots().into_iter().map(Value::name));
    prune(&module, &program.machine, roots.iter())?;
    let calls = module.calls_of(HAS_FEATURE);
    let feature = |call: Value| Feature::ALL.get(call.operand(0).as_int()? as usize).copied();
    let constants: Option<Features> = calls.into_iter().map(feature).collect();
    Ok(constants.unwrap_or_else(|| Feature::ALL.iter().copied().collect()))
}

/// Makes each question test a bit of a constant.
pub fn answer(program: &Program, features: Features) {
    for call in program.module.calls_of(HAS_FEATURE) {
        let builder = Builder::before(call);
        let number = builder.resize(call.operand(0), 64, false);
        let bits = builder.binary(Opcode::LShr, Type::int(64).constant(features.0 as i64), number);
        call.replace_with(builder.cast(Opcode::Trunc, bits, call.ty()));
    }
}
