//! `inspect` and `pipeline`: build, and show the assembly of what was built, or each stage of it.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Artifact, TargetKind};
use warplift_abi::image::{Image, Kernel, Module, Table};

use super::arguments::Arguments;
use super::cargo::Project;
use crate::link::compile::{OBJECT, Request};
use crate::link::message::Message;
use crate::record::{self, Record};
use crate::toolchain::Toolchain;
use crate::{embed, system};

/// An artifact's file of this extension, if the user asked for it. Cargo copies those out of `deps`,
/// and leaves mere dependencies there.
pub fn requested<'a>(artifact: &'a Artifact, extension: &str) -> Option<&'a Path> {
    let files = artifact.filenames.iter().filter(|file| file.extension() == Some(extension));
    let mut files = files.map(|file| file.as_std_path());
    files.find(|file| !file.parent().is_some_and(|folder| folder.ends_with("deps")))
}

fn linked_file(artifact: &Artifact) -> Option<&Path> {
    let executable = artifact.executable.as_ref().map(|file| file.as_std_path());
    executable.or_else(|| requested(artifact, "so")).or_else(|| requested(artifact, "a"))
}

/// The arguments that choose an artifact's target.
pub fn selector(Artifact { target, .. }: &Artifact) -> String {
    use TargetKind::{Bench, Bin, Example, Test};
    match target.kind.first() {
        Some(kind @ (Bin | Example | Test | Bench)) => format!("--{kind} {}", target.name),
        _ => format!("--lib, with the `-p` of `{}`", target.name),
    }
}

pub fn run(mut args: Arguments, kernel: Option<String>) -> Result<ExitCode> {
    let asked = args.kernels.arch.len();
    // PTX is its own assembly, so the program need not be linked again for that.
    args.kernels.keep_assembly = args.kernels.nvidia_archs().count() < asked;
    with_built(&Project::find(&args)?, args, |found| match &kernel {
        Some(name) => print(&narrow(found, name)?, asked > 1),
        None => print(found, asked > 1),
    })
}

pub fn pipeline(mut args: Arguments) -> Result<ExitCode> {
    let project = Project::find(&args)?;
    let folder = project.folder.join("pipeline");
    system::remove_folder(&folder)?;
    args.kernels.stages = Some(folder.clone());
    let built = with_built(&project, args, |_| Ok(ExitCode::SUCCESS));
    // The stages before an error are the most useful, so they are listed too.
    for target in system::entries(&folder, |_| true).unwrap_or_default() {
        for file in system::entries(&target, |_| true)? {
            super::say(file.display());
        }
    }
    built
}

/// Builds, and gives `then` the targets that have kernels, of which there is at least one.
pub fn with_built(
    project: &Project,
    mut args: Arguments,
    then: impl FnOnce(&[(&Artifact, Image)]) -> Result<ExitCode>,
) -> Result<ExitCode> {
    // Stdout is for the assembly alone, so Cargo's messages go to stderr, in whichever format.
    let asked = args.take_message_format().unwrap_or_default().to_string_lossy().into_owned();
    let (format, forward) = match asked.as_str() {
        "" | "human" => ("json-render-diagnostics", false),
        "short" => ("json-render-diagnostics,json-diagnostic-short", false),
        json => (json, true),
    };
    let mut cargo = project.command("build", &["--message-format", format], &args)?;
    let mut child = system::spawn(cargo.stdout(Stdio::piped()))?;
    let mut artifacts: Vec<Artifact> = Vec::new();
    for line in BufReader::new(child.stdout.take().context("no pipe")?).lines() {
        let line = line?;
        artifacts.extend(serde_json::from_str(&line).ok());
        if forward || !line.starts_with('{') {
            eprintln!("{line}");
        }
    }
    let status = child.wait()?;
    if !status.success() {
        return Ok(system::pass_on(status));
    }

    let mut found = with_kernels(&artifacts, |artifact| {
        linked_file(artifact).map_or(Ok(None), embed::image_in)
    })?;
    if found.is_empty() {
        found = with_kernels(&artifacts, |artifact| compile_library(artifact, project, &args))?;
    }
    if found.is_empty() {
        bail!(
            "no kernels were found in what was built. Choose another target with `--bin`, \
             `--example` or `--test`; a generic kernel is compiled only where it is launched"
        );
    }
    then(&found)
}

/// The targets that have a kernel, each with only the PTX that a driver is given for it.
fn narrow<'a>(found: &[(&'a Artifact, Image)], name: &str) -> Result<Vec<(&'a Artifact, Image)>> {
    let alone = |module: &Module| {
        let is_named = |kernel: &&Kernel| kernel.entry == name || kernel.path == name;
        let kernel = module.kernels.iter().find(is_named)?;
        let code = module.code_with_variants(kernel)?;
        Some(Module { code, kernels: vec![kernel.clone()], ..module.clone() })
    };
    let narrow = |(artifact, image): &(&'a Artifact, Image)| {
        let ptx = image.modules.iter().filter(|module| module.is_ptx());
        let modules: Vec<_> = ptx.filter_map(alone).collect();
        (!modules.is_empty()).then_some((*artifact, Image { modules }))
    };
    let narrowed: Vec<_> = found.iter().filter_map(narrow).collect();
    if narrowed.is_empty() {
        let kernels =
            found.iter().flat_map(|(_, image)| &image.modules).flat_map(|module| &module.kernels);
        let paths = BTreeSet::from_iter(kernels.map(|kernel| &*kernel.path));
        bail!(
            "there is no PTX for a kernel `{name}`; the kernels are:\n    {}",
            Vec::from_iter(paths).join("\n    ")
        );
    }
    Ok(narrowed)
}

fn print(found: &[(&Artifact, Image)], several: bool) -> Result<ExitCode> {
    let text = assembly(&found[0].1, several);
    if found[1..].iter().any(|(_, other)| assembly(other, several) != text) {
        let mut choices: Vec<String> =
            found.iter().map(|(artifact, _)| selector(artifact)).collect();
        choices.sort();
        bail!("several targets have kernels; choose one:\n    {}", choices.join("\n    "));
    }
    match io::stdout().write_all(&text) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// The assembly of each architecture under a heading, if several were asked for, and otherwise of the one
/// that has the most kernels.
fn assembly(image: &Image, several: bool) -> Vec<u8> {
    let text = |module: &Module| match module.is_ptx() {
        true => (with_tables(module) + &conditions(module)).into_bytes(),
        false => module.assembly.clone().into_bytes(),
    };
    if !several {
        return embed::fullest(image).or(image.modules.first()).map(text).unwrap_or_default();
    }
    let headed = |module: &Module| [format!("==> {} <==\n", module.arch).into(), text(module)];
    let modules = image.modules.iter().filter(|module| !module.is_machine_code());
    modules.flat_map(headed).flatten().collect()
}

/// A module's PTX, with the contents that the runtime would copy in, so that any loader can take it.
fn with_tables(module: &Module) -> String {
    let mut text = String::from_utf8_lossy(&module.code).into_owned();
    for Table { symbol, bytes } in &module.tables {
        let declared = text.find(&format!(".b8 {symbol}["));
        let Some(end) = declared.and_then(|start| Some(start + text[start..].find(';')?)) else {
            continue;
        };
        text.insert_str(end, &format!(" = {{{}}}", format!("{bytes:?}").trim_matches(['[', ']'])));
    }
    text
}

/// Comments that say when each variant runs.
fn conditions(module: &Module) -> String {
    let mut text = String::new();
    for kernel in &module.kernels {
        let names = kernel.param_names();
        for variant in &kernel.variants {
            text += &format!("\n// {} runs in place of {} if:\n", variant.entry, kernel.entry);
            variant.predicate.for_each_clause(&mut |clause| {
                text += &format!("//     {}\n", clause.spelled(&names));
            });
            for divisor in &variant.divisors {
                text += &format!(
                    "// It is also passed the reciprocal of {}.\n",
                    divisor.spelled(&names)
                );
            }
        }
    }
    text
}

fn with_kernels(
    artifacts: &[Artifact],
    image_of: impl Fn(&Artifact) -> Result<Option<Image>>,
) -> Result<Vec<(&Artifact, Image)>> {
    let mut found = Vec::new();
    for artifact in artifacts {
        let image = image_of(artifact)?.filter(|image| !image.modules.is_empty());
        found.extend(image.map(|image| (artifact, image)));
    }
    Ok(found)
}

/// A library is never linked, so its kernels are compiled here, from the bitcode just built.
fn compile_library(
    artifact: &Artifact,
    project: &Project,
    args: &Arguments,
) -> Result<Option<Image>> {
    let folders = artifact.filenames.iter().filter_map(|file| record::folder_of(file.as_ref()));
    let folder = folders.into_iter().find(|folder| folder.exists());
    let Some(folder) = folder.filter(|_| requested(artifact, "rlib").is_some()) else {
        return Ok(None);
    };
    let library = Record::load(&folder)?;
    let mut crates = library.dependencies()?;
    if !record::can_have_kernels(&crates) {
        return Ok(None);
    }
    crates.insert(0, library);
    let toolchain = Toolchain::ask(&[project.rustc().into()])?;
    let (target, options) = (project.target(args), args.kernels.clone());
    let scratch = folder.join("inspect");
    system::fresh_folder(&scratch)?;
    let outcome = Request { toolchain, target, options, crates }.run(&scratch)?;
    for Message { coloured, plain, .. } in &outcome.messages {
        eprintln!("{}\n", if io::stderr().is_terminal() { coloured } else { plain });
    }
    ensure!(outcome.succeeded, "could not compile the kernels of `{}`", artifact.target.name);
    let image = embed::image_in(&scratch.join(OBJECT));
    system::remove_folder(&scratch)?;
    image
}
