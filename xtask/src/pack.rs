//! Packs the run tests and the benchmark into a folder that runs on a GPU machine with no Rust.

use std::{env, fs};

use anyhow::{Result, bail, ensure};
use warplift_test_support::{Run, command, root, target_dir};

use crate::checks::show_whole;
use crate::suite::Suite;
use crate::{benchmark, interop, show};

const MOST_BYTES: u64 = 50_000_000;

pub fn run() -> Result<()> {
    make(match &Vec::from_iter(env::args().skip(2))[..] {
        [] => true,
        [flag] if flag == "--no-cub" => false,
        _ => bail!("the only option of `cargo xtask pack` is `--no-cub`"),
    })
}

/// Runs the pack's scripts with the test driver in place of a GPU. CUB can't run on that.
pub fn check() -> Result<()> {
    make(false)?;
    let script = |name: &str| command(target_dir().join("gpu-pack").join(name));
    let tests = show_whole(script("run.sh").on_test_driver());
    tests.and(show_whole(script("bench.sh").arg("--tiny").on_test_driver()))
}

fn make(with_cub: bool) -> Result<()> {
    let pack = target_dir().join("gpu-pack");
    let _ = fs::remove_dir_all(&pack);
    for folder in ["tests", "bench", "nvidia"] {
        fs::create_dir_all(pack.join(folder))?;
    }
    let mut bytes = fs::copy(benchmark::twins()?, pack.join("nvidia/twins.ptx"))?;
    bytes += interop::pack(&pack.join("interop"))?;
    for script in ["run.sh", "bench.sh", "interop.sh"] {
        bytes += fs::copy(root().join("xtask/pack").join(script), pack.join(script))?;
    }
    let mut programs = Vec::new();
    for suite in Suite::all()? {
        for profile in suite.profiles {
            programs.push((suite.executable(profile)?, format!("tests/{}-{profile}", suite.name)));
        }
    }
    for program in benchmark::programs(&["--bins"]) {
        programs.push((program.file, format!("bench/{}", program.name)));
    }
    if with_cub {
        programs.push((benchmark::cub()?, "nvidia/libcub.so".into()));
    } else {
        println!("CUB is left out, so the primitives will be timed alone");
    }
    for (file, name) in programs {
        show(command("strip").arg(file).arg("-o").arg(pack.join(&name)))?;
        if !name.starts_with("tests/") {
            bytes += fs::metadata(pack.join(name))?.len();
        }
    }
    // The suites are mostly PTX, which is text.
    show(command("tar").current_dir(&pack).args(["-czf", "tests.tar.gz", "tests"]))?;
    fs::remove_dir_all(pack.join("tests"))?;
    bytes += fs::metadata(pack.join("tests.tar.gz"))?.len();
    let megabytes = bytes as f64 / 1e6;
    ensure!(bytes < MOST_BYTES, "the pack has grown to {megabytes:.1} MB");
    println!(
        "{} ({megabytes:.1} MB): copy it to a GPU machine, and run its three scripts",
        pack.display()
    );
    Ok(())
}
