//! `doctor`: checks each thing that a build and a run need, and says what will run kernels.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use cargo_config2::Config;
use warplift_abi::target;
use warplift_compiler::{Arch, Llc};

use crate::device::{self, Device};
use crate::toolchain::{self, Toolchain};
use crate::{HOST, system};

const OLDEST_GPU: u32 = 75;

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

    report("kernels", kernels());
    // Only one target needs it, so a machine without it is healthy.
    match Llc::find() {
        Ok(llc) => {
            report("llc", Ok(format!("{} as `{}`, for `--arch spirv`", llc.version, llc.name)))
        }
        Err(missing) => println!("note   {:<10}{}", "llc", missing.message),
    }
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
    let path =
        toolchain.for_compiler(&toolchain.host).check().map_err(|error| anyhow!(error.message))?;
    Ok(format!("{} in {}", toolchain.llvm_version, path.display()))
}

fn linker(config: &Config) -> Result<String> {
    let linker = config.linker(HOST)?.unwrap_or(PathBuf::from("cc"));
    let version = system::stdout_of(Command::new(&linker).arg("--version"))
        .context("Rust links through a C compiler, such as Debian's `build-essential` has")?;
    Ok(version.lines().next().unwrap_or_default().to_owned())
}

fn kernels() -> Result<String> {
    let context = match device::find(target::ALL).context("can't run")? {
        Device::Simulator(reason) => return Ok(format!("will run on the simulator ({reason})")),
        Device::Gpu(context) => context,
    };
    let name = context.device_name()?;
    let arch = context.arch();
    if let Some(level) = arch.strip_prefix("sm_") {
        ensure!(
            level.parse::<u32>()? >= OLDEST_GPU,
            "{name} ({arch}) is too old: set WARPLIFT_DEVICE=sim"
        );
        return Ok(format!("will run on {name} ({arch}), through the CUDA driver"));
    }
    arch.parse::<Arch>().map_err(anyhow::Error::msg)?;
    Ok(format!("will run on {name}, if built with `--arch {arch}`"))
}
