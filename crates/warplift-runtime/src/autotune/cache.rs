//! Keeps winners from one run to the next, each in a file of its own.
//!
//! A file restates its whole question, so one that is damaged or someone else's answers none. It is
//! renamed into place, so processes need no lock and never see half of one.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::SystemTime;

use super::Question;
use super::recording::Recording;
use crate::driver::Properties;
use crate::warn;

/// The place of one question's answer.
pub(super) struct Entry<'a> {
    /// None if the user has no cache folder.
    path: Option<PathBuf>,
    question: String,
    candidates: &'a [String],
    /// What the file held.
    found: String,
}

fn folder() -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    named("WARPLIFT_AUTOTUNE_DIR").or_else(|| {
        let caches = named("XDG_CACHE_HOME").filter(|path| path.is_absolute());
        Some(
            caches
                .or_else(|| Some(std::env::home_dir()?.join(".cache")))?
                .join("warplift/autotune"),
        )
    })
}

impl<'a> Entry<'a> {
    pub fn new(device: &Properties, question: &Question<'a>, accepted: &[Recording]) -> Self {
        let mut code = DefaultHasher::new();
        accepted.iter().for_each(|recording| recording.hash_code(&mut code));
        let Properties { name, arch, multiprocessors, driver, .. } = device;
        let &Question { place, closure, class, candidates } = question;
        let question = format!(
            "Warplift autotune 1\n\
             device: {name}, {arch}, {multiprocessors} multiprocessors\n\
             driver: {driver}\n\
             call: {closure} at {place}\n\
             code: {:016x}\n\
             class: {class:?}\n\
             candidates: {}\n",
            code.finish(),
            candidates.join("; "),
        );
        let mut name = DefaultHasher::new();
        question.hash(&mut name);
        let path = folder().map(|folder| folder.join(format!("{:016x}.txt", name.finish())));
        // Any answer is shorter than its question, even in a file that an editor has changed.
        let is_plausible = |path: &&PathBuf| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.len() <= 4 * question.len() as u64)
        };
        let found = path.iter().filter(is_plausible).find_map(|path| fs::read_to_string(path).ok());
        Self { path, question, candidates, found: found.unwrap_or_default() }
    }

    fn text(&self, winner: usize) -> String {
        format!("{}winner: {}\n", self.question, self.candidates[winner])
    }

    /// Whether the file says that this candidate won.
    pub fn names(&self, index: usize) -> bool {
        let found = self.found.trim_start_matches('\u{feff}');
        found.split_whitespace().eq(self.text(index).split_whitespace())
    }

    pub fn save(&self, winner: usize) {
        static WARNED: Once = Once::new();
        if let Some(path) = &self.path
            && let Err(error) = replace(path, &self.text(winner))
        {
            WARNED.call_once(|| {
                warn(format_args!(
                    "could not write `{}`, so the next run will autotune again: {error}. \
                     WARPLIFT_AUTOTUNE_DIR can name another folder",
                    path.display()
                ));
            });
        }
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().expect("it is in a folder"))?;
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let partial = path.with_extension(format!("{}-{time}.partial", std::process::id()));
    let written = File::create_new(&partial)?.write_all(text.as_bytes());
    written.and_then(|()| fs::rename(&partial, path)).inspect_err(|_| _ = fs::remove_file(&partial))
}
