//! Gathers the CUDA C++ and PTX files that a program's manifests name, and runs nvcc on the former.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use warplift_compiler::LinkedFile;
use warplift_compiler::interface::{Class, ValueType};

use super::metadata::Table;
use crate::record::{Record, STORE};
use crate::settings::KernelOptions;
use crate::{system, toolkit};

/// Makes nvcc state the types of the functions that `WARPLIFT_PROBED` lists.
const PROBE: &str = include_str!("../../template/probe.cu");

const OLDEST: &str = "sm_75";

/// What nvcc made of one file.
#[derive(Serialize, Deserialize)]
struct Compiled {
    /// The files that it read, and their identities then.
    inputs: Vec<(PathBuf, String)>,
    ptx: String,
    types: HashMap<String, Vec<ValueType>>,
}

/// The files as PTX, if any is wanted. Adds to `inputs` all that they were made from.
pub fn gather(
    tables: &[(PathBuf, Table)],
    program: &Record,
    options: &KernelOptions,
    inputs: &mut Vec<PathBuf>,
) -> Result<Vec<LinkedFile>> {
    let mut files = Vec::new();
    let mut seen = BTreeSet::new();
    let archs: Vec<_> = options.nvidia_archs().map(String::as_str).collect();
    // One text goes into every module, so it is for the oldest of them.
    let plain = archs.iter().map(|arch| arch.trim_end_matches(char::is_alphabetic));
    let arch = match (&archs[..], plain.min_by_key(|arch| (arch.len(), *arch))) {
        (&[only], _) | (_, Some(only)) => only,
        _ if options.arch.is_empty() => OLDEST,
        _ => return Ok(files),
    };
    for (manifest, table) in tables {
        let root = manifest.parent().context("no package")?;
        for name in &table.link {
            let path = root.join(name);
            let named = || format!("could not link `{name}`, which `{}` names", manifest.display());
            if !seen.insert(fs::canonicalize(&path).with_context(named)?) {
                continue;
            }
            let (ptx, types) = match path.extension().and_then(|extension| extension.to_str()) {
                Some("ptx") => (fs::read_to_string(&path).with_context(named)?, HashMap::new()),
                Some("cu") => {
                    let nvcc = Nvcc { root, name, arch, flags: &table.nvcc };
                    let compiled = nvcc.cached(program).with_context(named)?;
                    inputs.extend(compiled.inputs.into_iter().map(|(path, _)| path));
                    (compiled.ptx, compiled.types)
                }
                _ => bail!("{}: only `.cu` and `.ptx` files can be linked", named()),
            };
            inputs.push(path);
            files.push(LinkedFile { name: name.clone(), ptx, types });
        }
    }
    Ok(files)
}

/// One run of nvcc.
#[derive(Hash)]
struct Nvcc<'a> {
    root: &'a Path,
    name: &'a str,
    arch: &'a str,
    flags: &'a [String],
}

impl Nvcc<'_> {
    /// Compiles the file, unless all that it read last time is as it was.
    fn cached(&self, program: &Record) -> Result<Compiled> {
        let nvcc = toolkit::find("nvcc")?;
        let library = program.externs.first().and_then(|library| library.parent());
        let folder = library.context("the program has no library")?.join(STORE).join("cuda");
        let file = folder.join(system::digest((self, &nvcc, PROBE))).with_extension("json");
        let is_same = |(path, old): &(PathBuf, String)| {
            system::file_identity(path).is_ok_and(|new| new == *old)
        };
        if let Ok(compiled) = system::load::<Compiled>(&file)
            && compiled.inputs.iter().all(is_same)
        {
            return Ok(compiled);
        }
        let start = SystemTime::now();
        let mut compiled = self.compile(&nvcc)?;
        // nvcc may have read a file before it was saved meanwhile.
        for (path, identity) in &mut compiled.inputs {
            if (start..=SystemTime::now()).contains(&fs::metadata(path)?.modified()?) {
                identity.clear();
            }
        }
        system::create_folder(&folder)?;
        system::store(&file, &compiled)?;
        Ok(compiled)
    }

    fn compile(&self, nvcc: &Path) -> Result<Compiled> {
        ensure!(!self.name.contains(['"', '\n']), "C++ can't include a file of that name");
        let scratch = tempfile::tempdir()?;
        let [source, output, rule] =
            ["linked.cu", "ptx", "d"].map(|name| scratch.path().join(name));
        let run = |after: &str| -> Result<String> {
            // nvcc hands its arguments to a shell, so the file's name is not among them.
            system::write(&source, format!("#include \"{}\"\n{after}", self.name))?;
            let mut command = Command::new(nvcc);
            command.current_dir(self.root);
            command.args(["-ptx", "-rdc=true", "-I.", "-MD", "-MF"]).arg(&rule);
            let is_arch =
                |flag: &String| flag.starts_with("-arch") || flag.starts_with("--gpu-arch");
            if !self.flags.iter().any(is_arch) {
                command.args(["-arch", self.arch]);
            }
            command.arg(format!("--frandom-seed={}", system::digest(self.name)));
            let ran = command.args(self.flags).arg(&source).arg("-o").arg(&output).output();
            let ran = ran.with_context(|| system::could_not("run", nvcc))?;
            let said = String::from_utf8_lossy(&ran.stderr) + String::from_utf8_lossy(&ran.stdout);
            ensure!(ran.status.success(), "nvcc failed:\n{}", said.trim_end());
            if after.is_empty() {
                eprint!("{said}");
            }
            Ok(self.without_folder(&fs::read_to_string(&output)?))
        };
        let ptx = run("")?;
        let read = prerequisites(&fs::read_to_string(&rule)?).into_iter().skip(1);
        let toolkit = nvcc.ancestors().nth(2).filter(|toolkit| !self.root.starts_with(toolkit));
        let is_own = |file: &PathBuf| {
            !["/usr/include", "/usr/lib"].iter().any(|system| file.starts_with(system))
                && toolkit.is_none_or(|root| !file.starts_with(root))
        };
        let paths = read.filter(is_own).map(|file| self.root.join(file)).chain([nvcc.into()]);
        let inputs = paths
            .map(|file| Ok((file.clone(), system::file_identity(&file)?)))
            .collect::<Result<_>>()?;

        // PTX does not tell a `float` from an `int`, so nvcc is asked.
        let names = warplift_compiler::c_functions(&ptx);
        let listed = names.iter().map(|name| format!(" EACH({name})")).collect::<String>();
        let probed = run(&format!("#define WARPLIFT_PROBED(EACH){listed}\n{PROBE}"));
        let probed = probed.context("could not read the types of its `extern \"C\"` functions")?;
        Ok(Compiled { inputs, ptx, types: types(&probed, &names) })
    }

    /// Names that are local to the file hold a hash of the scratch folder, before its own name.
    fn without_folder(&self, ptx: &str) -> String {
        const NAME: &str = "_9_linked_cu_";
        let mut out = ptx.to_owned();
        let hash = &system::digest(self.name)[..8];
        for (at, _) in ptx.match_indices(NAME) {
            out.replace_range(at - hash.len()..at, hash);
        }
        out
    }
}

/// What the one rule of a makefile depends on.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let all = rule.split_once(" : ").unwrap_or_default().1.lines();
    all.map(|line| line.trim_end_matches('\\').trim().replace("\\ ", " ").into()).collect()
}

/// Reads the probe's comments: each function's name, then a class, size and alignment for each type.
fn types(probed: &str, names: &[String]) -> HashMap<String, Vec<ValueType>> {
    use Class::*;
    let mut all: Vec<(String, Vec<ValueType>)> = Vec::new();
    for said in probed.lines().filter_map(|line| line.trim().strip_prefix("// warplift ")) {
        let numbers: Vec<u64> = said.split(' ').filter_map(|word| word.parse().ok()).collect();
        match (&numbers[..], all.last_mut()) {
            (&[class @ 0..7, size, align], Some((_, types))) => {
                let class = [Void, Bool, Int, Uint, Float, Pointer, Bytes][class as usize];
                types.push(ValueType { rust: String::new(), class, size, align });
            }
            _ => all.push((said.into(), Vec::new())),
        }
    }
    all.into_iter().filter(|(name, types)| names.contains(name) && !types.is_empty()).collect()
}
