//! A driver refuses a module with a symbol that is nowhere. This names each such function of CUDA C++.

use crate::Diagnostic;
use crate::analysis::graph::Graph;
use crate::diagnostic::{Errors, Result};
use crate::linking::{DRIVER_FUNCTIONS, Files};
use crate::program::Program;

pub fn run(program: &Program, files: &Files) -> Result {
    let imports = program.imports();
    let links = program.target.links_cuda;
    if imports.is_empty() && files.names().is_empty() {
        return Ok(());
    }
    let is_supplied = |name: &str| {
        links && DRIVER_FUNCTIONS.contains(&name) || program.target.driver_functions.contains(&name)
    };
    let graph = Graph::new(&program.module);
    let mut errors = Vec::new();
    for name in imports.iter().filter(|name| files.definition(name).is_none() && !is_supplied(name))
    {
        let place =
            graph.first_use(program.named(name)).and_then(|call| program.sources.blame(call));
        let error = |message| Diagnostic::error(message).at(place, "a kernel calls this");
        let mangled = format!("_Z{}{name}", name.len());
        let twin = files.definitions().into_iter().find(|(name, _)| name.starts_with(&mangled));
        let missing = format!("no linked file defines `{name}`");
        errors.push(match (twin, &files.names()[..]) {
            _ if !links => error(format!("`{name}` is CUDA C++, which only NVIDIA's GPUs can run"))
                .help("branch on `target()`, or mark the kernel `#[kernel(target = \"nvptx\")]`"),
            (Some((_, index)), _) => error(missing).help(format!(
                "`{}` has a C++ function of that name: declare it `extern \"C\"`",
                files.file(index)
            )),
            (None, []) => error(missing).help(
                "name its file in `Cargo.toml`: `[package.metadata.warplift] link = [\"NAME.cu\"]`",
            ),
            (None, all) => {
                error(missing).note(format!("the linked files are `{}`", all.join("`, `")))
            }
        });
    }
    for index in files.reach(imports.iter().map(String::as_str)) {
        let name = &files.item(index).name;
        let file = files.file(index);
        let is_exported = program.exports.iter().any(|export| export.symbols.contains(name));
        if files.is_missing(index) && !is_supplied(name) && !is_exported {
            errors.push(Diagnostic::error(format!("`{file}` uses `{name}`, which nothing defines")).help(
                "C++ can call a Rust function that is `#[device]`, `pub`, not generic and outside \
                 any `impl`, if it declares it `extern \"C\" __device__`",
            ));
        }
    }
    Errors::check(errors)
}
