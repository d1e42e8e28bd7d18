//! HIP loads only a shared object. This makes one of the back end's output.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use crate::Diagnostic;

pub fn code_object(linker: &Path, object: &[u8]) -> Result<Vec<u8>, Diagnostic> {
    let link = || -> io::Result<_> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("in"), object)?;
        let args = ["-flavor", "gnu", "-shared", "--no-undefined", "in", "-o", "out"];
        let ran = Command::new(linker).args(args).current_dir(&folder).output()?;
        Ok(if ran.status.success() { Ok(fs::read(folder.path().join("out"))?) } else { Err(ran) })
    };
    let linked = link()
        .map_err(|why| Diagnostic::error(format!("could not run `{}`: {why}", linker.display())))?;
    linked.map_err(|ran| {
        let log = String::from_utf8_lossy(&ran.stderr);
        Diagnostic::bug(format!("AMD's code object did not link: {}", log.trim()))
    })
}
