//! From a line of PTX to the Rust that it came from, by the module's `.loc` directives.

use std::io::{self, IsTerminal};
use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use annotate_snippets::{AnnotationKind, Element, Origin, Renderer, Snippet};
use serde::Serialize;
use warplift_abi::lines::{self, Lines, Place};
use warplift_abi::observe::FUSIBLE;

/// A place in a source file, or in PTX that has no line information.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
}

/// A module's text and line information.
#[derive(Default)]
pub struct Ptx {
    pub text: String,
    lines: Lines,
    /// The lines of the sums that `fmad_in_dependencies` would fuse.
    pub fusible: Vec<u32>,
}

fn fusible(text: &str) -> Vec<u32> {
    let mut found = Vec::new();
    let mut is_fusible = false;
    for (number, line) in (1..).zip(text.lines().map(str::trim_start)) {
        if line.starts_with(".loc\t") {
            is_fusible = line.ends_with(FUSIBLE);
        } else if is_fusible && ["add.rn.f", "sub.rn.f"].iter().any(|sum| line.starts_with(sum)) {
            found.push(number);
        }
    }
    found
}

impl Ptx {
    pub fn new(text: String) -> Self {
        Self { lines: Lines::new(&text), fusible: fusible(&text), text }
    }

    /// The places of an instruction and of the calls that led to it, from the innermost that is not
    /// in a library. It has at least one.
    pub fn trace(&self, lines: &[u32]) -> Vec<Location> {
        let place = |Place { file, line, column }| Location { file: shown(file), line, column };
        let mut all = Vec::from_iter(self.lines.trace(lines).into_iter().map(place));
        all.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
        if all.is_empty() {
            let line = lines.first().copied().unwrap_or(0);
            all.push(Location { file: "<PTX>".into(), line, column: 0 });
        }
        all
    }

    /// The line of source that a line of the PTX counts towards.
    pub fn source_line(&self, line: u32) -> Location {
        Location { column: 0, ..self.trace(&[line]).swap_remove(0) }
    }

    /// The architecture that it names.
    pub fn target(&self) -> Option<&str> {
        let line = self.text.lines().find_map(|line| line.strip_prefix(".target"))?;
        line.split(',').next().map(str::trim)
    }
}

/// A path as rustc would show it.
fn shown(path: &str) -> String {
    let path = Path::new(path);
    let within = env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    within.unwrap_or(path).display().to_string()
}

/// A source file's lines, if it can be read.
pub fn lines_of(file: &str) -> Option<Vec<String>> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.trim_start_matches('\u{feff}').lines().map(String::from).collect())
}

impl Location {
    pub fn is_own(&self) -> bool {
        lines::is_own(&self.file)
    }

    /// The source line with `label` under it, or just the place if the file can't be read.
    pub fn annotated(&self, kind: AnnotationKind, label: String) -> Vec<Element<'_>> {
        let text = lines_of(&self.file)
            .and_then(|lines| lines.into_iter().nth((self.line as usize).checked_sub(1)?));
        let Some(text) = text else {
            let origin = Origin::path(&self.file).line(self.line as usize);
            return vec![origin.into(), annotate_snippets::Level::NOTE.message(label).into()];
        };
        let mark = kind.span(span(&text, self.column)).label(label);
        let snippet = Snippet::source(text).path(&self.file).line_start(self.line as usize);
        vec![snippet.annotation(mark).into()]
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The bytes to underline. Only their start is known, so they run to the end of its expression.
fn span(line: &str, column: u32) -> Range<usize> {
    let start = column.checked_sub(1).and_then(|n| line.char_indices().nth(n as usize));
    let start = start.map_or(line.len() - line.trim_start().len(), |(start, _)| start);
    let mut depth = 0;
    let length = line[start..].find(|c| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth < 0 || depth == 0 && " ,;".contains(c)
    });
    start..length.map_or(line.len(), |length| line.ceil_char_boundary(start + length.max(1)))
}

/// What draws messages on standard error.
pub fn renderer() -> Renderer {
    let is_coloured = match env::var("CARGO_TERM_COLOR").as_deref() {
        Ok("always") => true,
        Ok("never") => false,
        _ => io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none(),
    };
    if is_coloured { Renderer::styled() } else { Renderer::plain() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_inlined_calls_out_of_libraries() {
        let ptx = Ptx::new(
            ".loc 1 10 5\n.loc 1 3 9, function_name a, inlined_at 1 10 5\n\
             .loc 2 70 1, function_name b, inlined_at 1 3 9\nld;\n}\nret;\n\
             .file 1 \"/my caf\\303\\251/\\042a.rs\"\n.file 2 \"/rustc/0/library/core/src/ptr.rs\""
                .into(),
        );
        let trace = |line| ptx.trace(&[line]).iter().map(Location::to_string).collect::<Vec<_>>();
        assert_eq!(trace(4), ["/my café/\"a.rs:3", "/my café/\"a.rs:10"]);
        assert_eq!(trace(6), ["<PTX>:6"]);
    }
}
