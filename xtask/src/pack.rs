//! Packs the run tests into a folder that runs them on a GPU machine with no Rust toolchain.

use std::fs;

use anyhow::{Result, ensure};
use warplift_test_support::{command, root, target_dir};

use crate::show;
use crate::test::Suite;

const MOST_BYTES: u64 = 50_000_000;

pub fn run() -> Result<()> {
    let pack = target_dir().join("gpu-pack");
    let _ = fs::remove_dir_all(&pack);
    fs::create_dir_all(pack.join("tests"))?;
    let mut bytes = fs::copy(root().join("xtask/pack/run.sh"), pack.join("run.sh"))?;
    for suite in Suite::all()? {
        for profile in suite.profiles {
            let packed = pack.join(format!("tests/{}-{profile}", suite.name));
            show(command("strip").arg(suite.executable(profile)?).arg("-o").arg(&packed))?;
            bytes += fs::metadata(packed)?.len();
        }
    }
    let megabytes = bytes as f64 / 1e6;
    ensure!(bytes < MOST_BYTES, "the pack has grown to {megabytes:.1} MB");
    println!("{} ({megabytes:.1} MB): copy it to a GPU machine, and run run.sh", pack.display());
    Ok(())
}
