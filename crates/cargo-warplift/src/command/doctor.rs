//! `doctor`: checks each thing that a build and a run need, and says what will run kernels.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cargo_config2::Config;

use crate::driver::{Choice, Driver, Gpu};
use crate::toolchain::{self, Toolchain};
use crate::{HOST, system};

const OLDEST_GPU: i32 = 75;

pub fn run() -> Result<ExitCode> {
    let config = Config::load().context("could not read Cargo's configuration")?;
    let mut healthy = true;
    let mut report = |subject: &str, finding: Result<String>| {
        healthy &= finding.is_ok();
        match finding {
            Ok(text) => println!("ok     {subject:<10}{text}"),
            Err(error) => println!("error  {subject:<10}{error:#}"),
        }
    };

    let rustc: OsString = config.build.rustc.clone().unwrap_or("rustc".into()).into();
    match Toolchain::ask(&[rustc]) {
        Ok(toolchain) => {
            report("toolchain", release(&toolchain));
            report("host", toolchain::check_host(&toolchain.host).map(|()| toolchain.host.clone()));
            report("libLLVM", llvm(&toolchain));
        }
        Err(error) => report("toolchain", Err(error)),
    }
    report("linker", linker(&config));

    let choice = Choice::from_environment();
    let (driver, gpus) = match Driver::load().map(|driver| probe(&driver)) {
        None => (Ok("none installed".to_owned()), Some(Vec::new())),
        Some(Ok((version, gpus))) => (Ok(format!("CUDA {version}")), Some(gpus)),
        Some(Err(error)) if matches!(choice, Ok(Choice::Simulator)) => {
            (Ok(format!("unused, and broken: {error:#}")), None)
        }
        Some(Err(error)) => (Err(error), None),
    };
    report("driver", driver);
    for gpu in gpus.iter().flatten() {
        report("GPU", Ok(format!("{} (sm_{})", gpu.name, gpu.capability)));
    }
    report("kernels", choice.and_then(|choice| verdict(choice, gpus.as_deref())));
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn release(toolchain: &Toolchain) -> Result<String> {
    let least = env!("CARGO_PKG_RUST_VERSION");
    let numbers =
        |text: &str| -> Vec<u32> { text.split('.').map_while(|n| n.parse().ok()).collect() };
    let release = &toolchain.release;
    ensure!(
        numbers(release) >= numbers(least),
        "rustc {release} is older than {least}: run `rustup update`"
    );
    Ok(format!("rustc {release} in {}", toolchain.sysroot.display()))
}

fn llvm(toolchain: &Toolchain) -> Result<String> {
    let path = toolchain.for_compiler().check().map_err(|error| {
        anyhow!("{}", error.render(false).trim_start_matches("error: ").trim_end())
    })?;
    Ok(format!("{} in {}", toolchain.llvm_version, path.display()))
}

fn linker(config: &Config) -> Result<String> {
    let linker = config.linker(HOST)?.unwrap_or(PathBuf::from("cc"));
    let version = system::stdout_of(Command::new(&linker).arg("--version"))
        .context("Rust links through a C compiler, such as Debian's `build-essential` has")?;
    Ok(version.lines().next().unwrap_or_default().to_owned())
}

fn probe(driver: &Driver) -> Result<(String, Vec<Gpu>)> {
    Ok((driver.version()?, driver.gpus()?))
}

/// What will run kernels. `gpus` is `None` if the driver is broken.
fn verdict(choice: Choice, gpus: Option<&[Gpu]>) -> Result<String> {
    match (choice, gpus) {
        (Choice::Simulator, _) => Ok("will run on the simulator, as WARPLIFT_DEVICE asks".into()),
        (_, None) => bail!("can't run: repair the driver, or set WARPLIFT_DEVICE=sim"),
        (Choice::Cuda, Some([])) => {
            bail!("can't run: WARPLIFT_DEVICE is `cuda`, but there is no GPU")
        }
        (_, Some([])) => Ok("will run on the simulator, as there is no GPU".into()),
        (_, Some([first, ..])) if first.capability < OLDEST_GPU => {
            bail!("can't run on a GPU older than sm_{OLDEST_GPU}: set WARPLIFT_DEVICE=sim")
        }
        (_, Some([first, ..])) => Ok(format!("will run on {}", first.name)),
    }
}
