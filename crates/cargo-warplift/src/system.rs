//! Processes and files, with errors that name them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::{env, process};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

fn could_not_run(command: &Command) -> String {
    format!("could not run `{}`", command.get_program().display())
}

/// The command of a program and its first arguments.
pub fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// Becomes `command`, so that its exit code and signals are ours.
pub fn exec(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| could_not_run(command))
}

/// Starts a child that dies with the calling thread, so that an interrupted build leaves nothing
/// behind that still writes files.
pub fn spawn(command: &mut Command) -> Result<Child> {
    warplift_runner::die_with_parent(command).spawn().with_context(|| could_not_run(command))
}

/// Runs a child to its end, as by [`spawn`].
pub fn run(command: &mut Command) -> Result<ExitStatus> {
    Ok(spawn(command)?.wait()?)
}

/// What `command` prints, if it succeeds.
pub fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| could_not_run(command))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.trim().trim_start_matches("error: ");
    let program = command.get_program().display();
    let status = output.status;
    ensure!(status.success() || !complaint.is_empty(), "`{program}` ended with {status}");
    ensure!(status.success(), "{complaint}");
    Ok(String::from_utf8(output.stdout)?)
}

/// Ends as a child ended: with its code, or by its signal.
pub fn pass_on(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // SAFETY: restoring a signal's default action and raising it touch no memory of ours.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

/// A short name for `value`, the same in every run of one build of the tool.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Changes whenever the file is replaced.
pub fn file_identity(path: &Path) -> Result<String> {
    let file = fs::metadata(path).with_context(|| could_not("read", path))?;
    Ok(digest((file.ino(), file.len(), file.mtime(), file.mtime_nsec())))
}

/// The start of an error about `path`.
pub fn could_not(verb: &str, path: &Path) -> String {
    format!("could not {verb} `{}`", path.display())
}

/// Makes `folder` and those above it.
pub fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| could_not("create", folder))
}

/// Removes `folder`, if it is there.
pub fn remove_folder(folder: &Path) -> Result<()> {
    ignore(ErrorKind::NotFound, fs::remove_dir_all(folder))
        .with_context(|| could_not("remove", folder))
}

/// Removes `file`, if it is there.
pub fn remove_file(file: &Path) -> Result<()> {
    ignore(ErrorKind::NotFound, fs::remove_file(file)).with_context(|| could_not("remove", file))
}

fn ignore(kind: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == kind { Ok(()) } else { Err(error) })
}

pub fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| could_not("read", file))
}

pub fn read_text(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| could_not("read", file))
}

/// Leaves `folder` there and empty.
pub fn fresh_folder(folder: &Path) -> Result<()> {
    remove_folder(folder)?;
    create_folder(folder)
}

/// The entries of `folder` whose names pass `filter`, in order.
pub fn entries(folder: &Path, filter: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| could_not("read", folder))? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(&filter) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// Opens a file to lock.
pub fn lock_file(path: &Path) -> Result<File> {
    File::options().create(true).append(true).open(path).with_context(|| could_not("open", path))
}

/// Makes `path` another name for this tool.
pub fn link_to_self(path: &Path) -> Result<()> {
    create_folder(path.parent().context("a link needs a folder")?)?;
    ignore(ErrorKind::AlreadyExists, symlink(env::current_exe()?, path))
        .with_context(|| could_not("create", path))
}

/// Writes `path` so that a reader sees all of `bytes` or none.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let partial = path.with_added_extension(format!("{}.partial", process::id()));
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(&partial, path))
        .with_context(|| could_not("write", path))
}

/// Writes `value` as JSON.
pub fn store(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_vec(value)?)
}

/// Reads what [`store`] wrote.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&read(path)?).with_context(|| could_not("understand", path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_fails_is_quoted_or_else_named() {
        let error = |script| stdout_of(Command::new("sh").args(["-c", script])).unwrap_err();
        assert_eq!(error("echo 'error: no room' >&2; exit 3").to_string(), "no room");
        assert_eq!(error("exit 3").to_string(), "`sh` ended with exit status: 3");
    }
}
