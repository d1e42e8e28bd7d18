//! Finishes the functions that other languages call, and finds which processors can link them.

use crate::Diagnostic;
use crate::analysis::graph::Graph;
use crate::diagnostic::Result;
use crate::linking::Files;
use crate::llvm::{Builder, Kind, Value};
use crate::lower::calls::{declare, extend};
use crate::program::{Export, Program};
use crate::target::{Choice, Processor, nvptx};

/// Gives each export its other names, and notes what it asks of the architecture.
pub fn finish(program: &mut Program) {
    if program.exports.is_empty() {
        return;
    }
    add_aliases(program);
    let graph = Graph::new(&program.module);
    let needs = |export: &Export| {
        let reached = graph.reach(program.named(&export.function)).into_iter();
        let code =
            reached.filter(|global| global.kind() == Kind::Function).flat_map(Value::instructions);
        code.filter_map(|instruction| Some(program.operation(instruction)?.needs)).collect()
    };
    let all: Vec<_> = program.exports.iter().map(needs).collect();
    program.exports.iter_mut().zip(all).for_each(|(export, needs)| export.needs = needs);
}

/// Gives each export its other names, as functions that call it.
fn add_aliases(program: &mut Program) {
    let mut exports = std::mem::take(&mut program.exports);
    for export in &mut exports {
        // A kernel may have the name that was only offered.
        let is_free = |name: &String| program.module.global(name).is_none();
        export.symbols.retain(|symbol| *symbol == export.function || is_free(symbol));
        for name in &export.symbols[1..] {
            let alias = declare(program, name, &export.types);
            let builder = Builder::at_end(alias.add_block());
            let call = builder.call(program.named(&export.function), &alias.params());
            extend(call, &export.types);
            builder.finish(call);
        }
    }
    program.exports = exports;
}

/// The chosen processors that can run the linked files, and the exports that those call.
pub fn processors(
    program: &Program,
    choice: &Choice,
    files: &Files,
) -> Result<Vec<&'static Processor>> {
    let mut left = choice.processors.clone();
    let mut keep = |what: String, suits: &dyn Fn(&Processor) -> bool| {
        let lost = left.extract_if(.., |processor| !suits(processor)).last();
        let lost = lost.filter(|_| choice.are_named || left.is_empty());
        lost.map_or(Ok(()), |Processor { name, .. }| {
            let message = format!("{what}, and so can't be linked for {name}");
            Err(Diagnostic::error(message).help("choose another `--arch`"))
        })
    };
    for index in files.reach(program.imports().iter().map(String::as_str)) {
        let file = files.file(index);
        let target = files.target(index);
        let name = &files.item(index).name;
        keep(format!("`{file}` is PTX for {target}"), &|processor| nvptx::runs(processor, target))?;
        let exports = program.exports.iter().filter(|_| files.is_missing(index));
        for export in exports.filter(|export| export.symbols.contains(name)) {
            let what = format!("`{file}` calls `{name}`, which needs a newer architecture");
            keep(what, &|processor| export.suits(processor))?;
        }
    }
    Ok(left)
}
