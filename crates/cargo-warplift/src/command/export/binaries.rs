//! Makes a cubin of each module, and a fatbin of them all, where NVIDIA's toolkit is installed.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use super::{Built, Files};
use crate::{system, toolkit};

pub fn make(built: &Built) -> Result<Files> {
    let (ptxas, fatbinary) = match (toolkit::find("ptxas"), toolkit::find("fatbinary")) {
        (Ok(ptxas), Ok(fatbinary)) => (ptxas, fatbinary),
        (Err(missing), _) | (_, Err(missing)) => {
            eprintln!("note: no cubin or fatbin is written, as {missing}");
            return Ok(Files::new());
        }
    };
    let scratch = tempfile::tempdir()?;
    let mut files = Files::new();
    let mut bundle = Command::new(fatbinary);
    bundle.current_dir(&scratch).args(["--64", "--create=all.fatbin"]);
    for module in built.image.modules.iter().filter(|module| module.is_ptx()) {
        let arch = &module.arch;
        let (ptx, cubin) = (format!("{arch}.ptx"), format!("{arch}.cubin"));
        system::write(&scratch.path().join(&ptx), &module.code)?;
        let code = toolkit::assemble(&ptxas, &module.code, arch, &[])?.cubin;
        system::write(&scratch.path().join(&cubin), &code)?;
        files.push((format!("{}.{cubin}", built.name), code));
        let number = arch.trim_start_matches("sm_");
        bundle.arg(format!("--image3=kind=elf,sm={number},file={cubin}"));
        bundle.arg(format!("--image3=kind=ptx,sm={number},file={ptx}"));
    }
    system::stdout_of(&mut bundle).context("`fatbinary` failed")?;
    files.push((format!("{}.fatbin", built.name), fs::read(scratch.path().join("all.fatbin"))?));
    Ok(files)
}
