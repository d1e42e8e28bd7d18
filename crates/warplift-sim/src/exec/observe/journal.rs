//! The files through which `cargo warplift` learns what was seen.
//!
//! A device writes a line of JSON for each launch, and a copy of each module. Places are lines of
//! that PTX, which the command turns into Rust's.

use std::fmt::{Display, Write as _};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use super::{Launch, Tool};
use crate::error::{Result, error};
use crate::lock;

/// The form of the records, which the command checks.
const FORMAT: u32 = 1;

pub(crate) struct Journal {
    pub tool: Tool,
    folder: PathBuf,
    name: String,
    file: Mutex<File>,
}

/// `text` as a string of JSON.
pub(super) fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | ..' ' => drop(write!(out, "\\u{:04x}", c as u32)),
            _ => out.push(c),
        }
    }
    out + "\""
}

/// `items` as an array of JSON.
pub(super) fn array<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}

fn unwritable(folder: &Path, cause: std::io::Error) -> crate::Error {
    error!(InvalidValue, "could not write a report in `{}`: {cause}", folder.display())
}

impl Journal {
    pub fn open(tool: Tool, folder: &Path) -> Result<Self> {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("{time:020}-{}", std::process::id());
        let path = folder.join(format!("{name}.jsonl"));
        let file = File::options().create(true).append(true).open(path);
        let file = Mutex::new(file.map_err(|cause| unwritable(folder, cause))?);
        Ok(Self { tool, folder: folder.into(), name, file })
    }

    /// Saves a module's text, and gives the file's name.
    fn save_module(&self, ptx: &str) -> Result<String> {
        let mut hasher = DefaultHasher::new();
        ptx.hash(&mut hasher);
        let name = format!("{:016x}.ptx", hasher.finish());
        let (path, partial) = (self.folder.join(&name), self.folder.join(&self.name));
        let _alone = lock(&self.file);
        if !path.exists() {
            let written = fs::write(&partial, ptx).and_then(|()| fs::rename(&partial, path));
            written.map_err(|cause| unwritable(&self.folder, cause))?;
        }
        Ok(name)
    }

    /// Adds a launch, with the tool's own `fields`.
    pub(super) fn record(&self, launch: &Launch, fields: &str) -> Result<()> {
        let program = &launch.kernel.program;
        let module =
            program.journal_file.get_or_init(|| self.save_module(&program.text)).clone()?;
        let executable = std::env::current_exe().unwrap_or_default();
        let line = format!(
            "{{\"format\":{FORMAT},\"program\":{},\"module\":\"{module}\",\"kernel\":{},\
             \"architecture\":{},\"multiprocessors\":{},\
             \"grid\":{:?},\"block\":{:?},\"resident_warps\":{:?},{fields}}}\n",
            quoted(&executable.to_string_lossy()),
            quoted(&launch.kernel.declaration().name),
            program.device.properties().architecture,
            program.device.properties().multiprocessors,
            launch.grid,
            launch.block,
            launch.resident_warps(),
        );
        lock(&self.file).write_all(line.as_bytes()).map_err(|cause| unwritable(&self.folder, cause))
    }
}
