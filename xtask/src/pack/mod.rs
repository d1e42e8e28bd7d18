//! Packs the tests and the benchmark into a folder that runs on a GPU machine with no Rust.

mod check;
mod contents;
#[path = "../../../tests/pack/src/manifest.rs"]
mod manifest;

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use liblzma::stream::{self, Filters, LzmaOptions, Stream};
use liblzma::write::XzEncoder;
use warplift_test_support::{Run, artifacts, cargo, command, lock, root, target_dir};

use crate::show;
use crate::suite::{Depth, is_amd};
pub use check::check;
use contents::Contents;
use manifest::{Manifest, PACKED};

/// The runner and the probe.
pub const RUNNER: &str = "warplift-pack";

/// Higher levels take several times as long, and save little.
const XZ_LEVEL: u32 = 2;

/// How far back xz looks. Each program has much of the same code, so this must hold several.
const XZ_WINDOW: u32 = 64 << 20;

const MOST_BYTES: u64 = 50_000_000;

#[derive(Args)]
pub struct Options {
    /// Build and pack only this suite; repeatable
    #[arg(long = "suite", value_name = "NAME")]
    suites: Vec<String>,
    /// Add one of AMD's architectures to gfx90a, gfx942 and gfx1100; repeatable
    #[arg(long = "arch", value_name = "gfxN")]
    archs: Vec<String>,
    /// How many generated programs to pack
    #[arg(long, value_name = "N", default_value_t = 200)]
    fuzz: u64,
    /// Leave out CUB, which takes minutes to compile the first time
    #[arg(long)]
    no_cub: bool,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(
        options.archs.iter().all(|arch| is_amd(arch)),
        "`--arch` names one of AMD's architectures, as the pack runs on all of NVIDIA's from sm_75"
    );
    make(options, Depth::Full, &target_dir().join("gpu-pack"))
}

fn make(options: &Options, depth: Depth, pack: &Path) -> Result<()> {
    let _alone = lock("pack");
    let (mut files, tests) = Contents::build(options, depth)?;
    let tools = artifacts(cargo().args(["build", "--package", RUNNER]));
    let tool = |name| tools.iter().find(|tool| tool.name == name).context("Cargo built too little");
    files.insert("probe".into(), tool("probe")?.file.clone());

    clear(pack)?;
    let packed = compressed(&files)?;
    fs::write(pack.join(PACKED), &packed)?;
    let mut id = DefaultHasher::new();
    packed.hash(&mut id);
    serde_json::to_string(&tests)?.hash(&mut id);
    let revision = command("git").args(["describe", "--always", "--dirty"]).ran().stdout;
    let id = format!("{:016x}", id.finish());
    let revision = revision.trim().into();
    let count = tests.len();
    fs::write(pack.join(manifest::FILE), serde_json::to_vec(&Manifest { id, revision, tests })?)?;
    fs::copy(root().join("xtask/pack/run.sh"), pack.join("run.sh"))?;
    show(command("strip").arg(&tool("runner")?.file).arg("-o").arg(pack.join("runner")))?;
    let mut bytes = 0;
    for name in [PACKED, manifest::FILE, "run.sh", "runner"] {
        bytes += fs::metadata(pack.join(name))?.len();
    }

    let megabytes = bytes as f64 / 1e6;
    ensure!(bytes < MOST_BYTES, "the pack has grown to {megabytes:.1} MB");
    println!(
        "{} ({count} tests, {megabytes:.1} MB): copy it to a GPU machine, and run its run.sh",
        pack.display()
    );
    Ok(())
}

/// Removes the last pack, and what running it left behind, but for the results.
fn clear(pack: &Path) -> Result<()> {
    fs::create_dir_all(pack)?;
    for entry in fs::read_dir(pack)? {
        let path = entry?.path();
        if !path.is_dir() {
            fs::remove_file(path)?;
        } else if !path.ends_with("results") {
            fs::remove_dir_all(path)?;
        }
    }
    Ok(())
}

/// An archive of the files, without their symbols. The same files give the same bytes.
fn compressed(files: &BTreeMap<String, PathBuf>) -> Result<Vec<u8>> {
    let mut options = LzmaOptions::new_preset(XZ_LEVEL)?;
    let mut filters = Filters::new();
    filters.lzma2(options.dict_size(XZ_WINDOW));
    let stream = Stream::new_stream_encoder(&filters, stream::Check::Crc32)?;
    let mut archive = tar::Builder::new(XzEncoder::new_stream(Vec::new(), stream));
    archive.mode(tar::HeaderMode::Deterministic);
    let folder = tempfile::tempdir()?;
    let stripped = folder.path().join("stripped");
    for (name, mut file) in files {
        if file.extension().is_none_or(|extension| extension == "so") {
            show(command("strip").arg(file).arg("-o").arg(&stripped))?;
            file = &stripped;
        }
        archive.append_path_with_name(file, name)?;
    }
    Ok(archive.into_inner()?.finish()?)
}
