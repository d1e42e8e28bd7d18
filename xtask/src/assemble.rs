//! Compiles a program's PTX as drivers would.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use wait4::Wait4;
use warplift_abi::image::{Module, for_cuda_12_0, ptx_version};
use warplift_test_support::nvidia;

use crate::suite::image;

/// The most CPU time that one launch may cost a driver's compiler.
const MOST_TIME: Duration = Duration::from_secs(60);

/// The newest version of PTX that a CUDA 12.0 driver reads.
const OLDEST_DRIVER: (u32, u32) = (8, 0);

/// How many general entries there are for each one in a [`Share::Sample`].
const SAMPLED: usize = 12;

/// Which parts `ptxas` compiles. It validates them all, which takes far less time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    /// All of them, and the oldest driver's `ptxas` assembles them too.
    All,
    /// All but the variants.
    General,
    /// Some of those.
    Sample,
}

/// Validates each part that a driver could be given, and optimises a `share` of them, for an H100
/// unless they need a later GPU.
pub fn run(executable: &Path, share: Share) -> Result<()> {
    let mut times = Vec::new();
    // Most kernels are alike in the modules for several architectures.
    let mut seen = HashSet::new();
    for module in image(executable)?.modules.into_iter().filter(Module::is_ptx) {
        let whole = str::from_utf8(&module.code)?;
        let miscompiled = nvidia::miscompiled_instruction(whole);
        ensure!(miscompiled.is_none(), "`ptxas` may miscompile {miscompiled:?}");
        nvidia::validate(whole).map_err(|log| anyhow!("for {}: {log}", module.arch))?;
        let parts = new_parts(&module, &mut seen)?;
        for (symbol, ptx) in &parts {
            validate(ptx).map_err(|log| anyhow!("`{symbol}` for {}: {log}", module.arch))?;
        }

        let is_general = module.arch.len() == "sm_90".len();
        let arch = if is_general { "sm_90" } else { &module.arch };
        let variants = module.kernels.iter().flat_map(|kernel| &kernel.variants);
        let variants = HashSet::<&str>::from_iter(variants.map(|variant| &*variant.entry));
        let chosen = parts.iter().filter(|part| share == Share::All || !variants.contains(part.0));
        for (symbol, ptx) in chosen.step_by(if share == Share::Sample { SAMPLED } else { 1 }) {
            let name = format!("`{symbol}` for {}", module.arch);
            if share == Share::All && suits_oldest_driver(ptx) {
                let checked = nvidia::check_for_oldest_driver(&for_cuda_12_0(ptx));
                checked.map_err(|log| anyhow!("{name}: {log}"))?;
            }
            times.push((optimise(ptx, arch).with_context(|| name.clone())?, name));
        }
    }
    eprintln!("{} parts pass `ptxas`, which optimised {}", seen.len(), times.len());
    if let Some((time, name)) = times.iter().max() {
        ensure!(*time < MOST_TIME, "`ptxas` takes {time:.0?} over {name}");
        eprintln!("the slowest is {name}, in {time:.1?}");
    }
    Ok(())
}

/// The first symbol and the PTX of each part whose body is not among those `seen`.
fn new_parts<'a>(module: &'a Module, seen: &mut HashSet<String>) -> Result<Vec<(&'a str, String)>> {
    let mut parts = Vec::new();
    for part in module.parts.iter().filter(|part| !part.defines.is_empty()) {
        let ptx = String::from_utf8(module.text_of(part).context("the image is damaged")?)?;
        let (_, body) = ptx.split_once(".address_size").context("a part has no header")?;
        if seen.insert(body.to_owned()) {
            parts.push((&*part.defines[0], ptx));
        }
    }
    Ok(parts)
}

/// The newest `ptxas` has seen the whole module, so this takes the oldest that knows the part's version.
fn validate(part: &str) -> Result<(), String> {
    match suits_oldest_driver(part) {
        true => nvidia::validate_for_oldest_driver(part),
        false => nvidia::validate(part),
    }
}

fn suits_oldest_driver(ptx: &str) -> bool {
    ptx_version(ptx.as_bytes()) <= Some(OLDEST_DRIVER)
}

/// Compiles some PTX, and gives the CPU time of that, which other checks beside it do not change.
fn optimise(ptx: &str, arch: &str) -> Result<Duration> {
    let folder = tempfile::tempdir()?;
    let log = folder.path().join("log");
    fs::write(folder.path().join("part.ptx"), ptx)?;
    let mut ptxas = nvidia::tool("ptxas");
    ptxas.current_dir(&folder).args(["-arch", arch, "part.ptx"]).stderr(File::create(&log)?);
    let ended = ptxas.spawn()?.wait4()?;
    ensure!(ended.status.success(), "{}", fs::read_to_string(log)?);
    Ok(ended.rusage.utime + ended.rusage.stime)
}

#[cfg(test)]
mod tests {
    use super::validate;

    #[test]
    fn validating_finds_a_missing_name_a_wrong_type_and_a_missing_feature() {
        for version in ["7.1", "9.0"] {
            let header = format!(".version {version}\n.target sm_75\n.address_size 64\n");
            let of = |code: &str| validate(&format!("{header}.entry kernel() {{ {code} ret; }}"));
            assert_eq!(of(""), Ok(()));
            for (code, complaint) in [
                ("call helper;", "Unknown symbol 'helper'"),
                (".reg .b32 a; .reg .f64 b; add.s32 a, a, b;", "Arguments mismatch"),
                (".reg .b32 a; redux.sync.add.s32 a, a, -1;", "requires .target sm_80"),
            ] {
                let log = of(code).unwrap_err();
                assert!(log.contains(complaint), "{log}");
            }
        }
    }
}
