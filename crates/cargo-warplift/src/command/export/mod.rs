//! `export`: builds, and writes the kernels as files that other languages and plain Cargo can load.

mod binaries;
mod header;
pub mod ltoir;
mod shipped;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use cargo_metadata::Artifact;
use serde_json::{Value, json};
use warplift_abi::image::{Image, Module};
use warplift_abi::target;
use warplift_compiler::interface::Interface;

use super::arguments::Arguments;
use super::cargo::Project;
use super::inspect::{self, selector};
use crate::system;

/// The version of the JSON. A reader must ignore the fields that it does not know.
const FORMAT: u32 = 1;

const LOADER: &str = include_str!("../../../template/loader.py");

/// One target's kernels.
struct Built<'a> {
    /// Its crate's name.
    name: String,
    artifact: &'a Artifact,
    image: &'a Image,
    interface: Interface,
    /// The files besides Rust's that they were made from.
    inputs: Vec<PathBuf>,
}

/// Each file's name and contents.
type Files = Vec<(String, Vec<u8>)>;

/// Builds for other languages, and gives `then` the targets that have kernels.
fn with_built(
    project: &Project,
    mut args: Arguments,
    then: impl FnOnce(Vec<Built>) -> Result<()>,
) -> Result<ExitCode> {
    system::create_folder(&project.folder)?;
    let scratch = tempfile::Builder::new().prefix("interface").tempdir_in(&project.folder)?;
    args.kernels.export = Some(scratch.path().into());
    inspect::with_built(project, args, |found| {
        let mut all: Vec<Built> = Vec::new();
        for (artifact, image) in found {
            let name = artifact.target.name.replace('-', "_");
            if let Some(twin) = all.iter().find(|built| built.name == name) {
                let [a, b] = [twin.artifact, artifact].map(selector);
                bail!("two targets are called `{name}`; choose one:\n    {a}\n    {b}");
            }
            let (interface, inputs) = system::load(&scratch.path().join(&name))?;
            all.push(Built { name, artifact, image, interface, inputs });
        }
        then(all).map(|()| ExitCode::SUCCESS)
    })
}

pub fn run(args: Arguments, output: Option<PathBuf>) -> Result<ExitCode> {
    let project = Project::find(&args)?;
    let folder = output.unwrap_or(project.folder.join("export"));
    ensure!(!folder.is_file(), "`{}` is a file, and `export` writes a folder", folder.display());
    with_built(&project, args, |all| {
        system::create_folder(&folder)?;
        all.iter().try_for_each(|built| write(built, &folder))
    })
}

fn write(built: &Built, folder: &Path) -> Result<()> {
    let name = &built.name;
    let interface = &built.interface;
    let modules = built.image.modules.iter().filter(|module| !module.is_machine_code());
    let mut files: Files =
        modules.map(|module| (file_of(built, module), module.code.clone())).collect();
    if built.image.modules.iter().any(Module::is_ptx) {
        files.extend(binaries::make(built)?);
        files.push((format!("{name}.h"), header::write(name, interface).into()));
        files.push((format!("{name}.py"), LOADER.into()));
    }
    files.extend(shipped::make(built)?.map(|bytes| (format!("{name}.kernels"), bytes)));
    let description = format!("{name}.json");
    let json = format!("{:#}\n", describe(built, &files)?);

    // An earlier export's files would hold older kernels. No other file is replaced or removed.
    let is_ours = |json: &Value| json["format"] == "warplift-export";
    let old = system::load::<Value>(&folder.join(&description)).ok().filter(is_ours);
    let listed = old.as_ref().and_then(|json| json["files"].as_array()).into_iter().flatten();
    let mut ours: Vec<_> =
        listed.filter_map(Value::as_str).filter(|file| !file.contains('/')).collect();
    ours.extend(old.is_some().then_some(&*description));
    files.insert(0, (description.clone(), json.into()));
    for (file, _) in files.iter().filter(|(file, _)| !ours.contains(&&**file)) {
        let path = folder.join(file);
        ensure!(
            !path.exists(),
            "`{}` is not from an earlier export: move it, or choose another folder with `-o`",
            path.display()
        );
    }
    for old in ours.iter().filter(|old| files.iter().all(|(new, _)| new != *old)) {
        system::remove_file(&folder.join(old))?;
    }
    for (file, bytes) in &files {
        system::write(&folder.join(file), bytes)?;
        super::say(folder.join(file).display());
    }
    warn_of_printing(interface);
    Ok(())
}

fn warn_of_printing(interface: &Interface) {
    let kernels = interface.kernels.iter().map(|kernel| (&kernel.path, kernel.prints));
    let functions = interface.functions.iter().map(|function| (&function.path, function.prints));
    for (path, _) in kernels.chain(functions).filter(|&(_, prints)| prints) {
        eprintln!("warning: `{path}` prints, and only Warplift's own loader shows what it prints");
    }
}

/// The oldest PTX has the plain name.
fn file_of(built: &Built, module: &Module) -> String {
    let (name, arch) = (&built.name, &module.arch);
    match built.image.modules.iter().find(|module| module.is_ptx()) {
        Some(first) if first.arch == *arch => format!("{name}.ptx"),
        _ if module.is_ptx() => format!("{name}.{arch}.ptx"),
        _ if module.is_for(target::AMDGPU) => format!("{name}.{arch}.hsaco"),
        _ => format!("{name}.{arch}.bin"),
    }
}

fn describe(built: &Built, files: &Files) -> Result<Value> {
    let module = |module: &Module| {
        let statics = module.statics.iter().map(|variable| {
            json!({ "symbol": variable.symbol, "path": variable.path, "size": variable.size, "writable": variable.writable })
        });
        // PTX writes its own.
        let relocations = if module.is_ptx() { &[][..] } else { &module.relocations };
        json!({
            "arch": module.arch,
            "file": file_of(built, module),
            "kernels": module.kernels.iter().map(|kernel| &*kernel.entry).collect::<Value>(),
            "statics": statics.collect::<Value>(),
            "relocations": relocations,
        })
    };
    let modules = built.image.modules.iter().filter(|module| !module.is_machine_code());
    Ok(json!({
        "format": "warplift-export",
        "version": FORMAT,
        "crate": built.name,
        "files": files.iter().map(|(name, _)| &**name).collect::<Value>(),
        "modules": modules.map(module).collect::<Value>(),
        "kernels": serde_json::to_value(&built.interface.kernels)?,
        "functions": serde_json::to_value(&built.interface.functions)?,
    }))
}
