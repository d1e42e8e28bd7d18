//! From a line of PTX to the Rust that it came from, by the module's `.loc` directives.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{env, fs};

use annotate_snippets::{AnnotationKind, Element, Origin, Renderer, Snippet};
use serde::Serialize;

/// Parts of the paths of code that a kernel's author did not write.
const LIBRARIES: [&str; 6] = [
    "/rustc/",
    "/rustlib/src/",
    "/registry/src/",
    "/git/checkouts/",
    "/crates/warplift-device/",
    "/crates/warplift/",
];

/// A place in a source file, or in PTX that has no line information.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
}

/// A `.loc`: its file's number, line and column.
type Spot = [u32; 3];

/// A module's text and line information.
pub struct Ptx {
    pub text: String,
    files: HashMap<u32, String>,
    /// In the order of the text: each `.loc`'s own line, its place, and the one it is inlined at.
    /// The end of a function is one with no place.
    locs: Vec<(u32, Option<Spot>, Option<usize>)>,
}

fn spot(text: &str) -> Option<Spot> {
    let mut numbers = text.split([' ', '\t', ',']).filter(|it| !it.is_empty()).map(str::parse);
    Some([numbers.next()?.ok()?, numbers.next()?.ok()?, numbers.next()?.ok()?])
}

/// The number and path of a `.file`, whose escapes are octal.
fn file(text: &str) -> Option<(u32, String)> {
    let (number, rest) = text.split_once('"')?;
    let mut parts = rest.rsplit_once('"')?.0.split('\\');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let byte = part.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(byte.into_iter().chain(part.bytes().skip(3 * usize::from(byte.is_some()))));
    }
    Some((number.trim().parse().ok()?, String::from_utf8_lossy(&bytes).into()))
}

impl Ptx {
    pub fn new(text: String) -> Self {
        let (mut files, mut locs, mut stated) = (HashMap::new(), Vec::new(), HashMap::new());
        for (number, line) in (1..).zip(text.lines()) {
            if let Some(rest) = line.trim_start().strip_prefix(".loc")
                && let Some(own) = spot(rest)
            {
                let caller =
                    rest.split_once("inlined_at").and_then(|(_, at)| stated.get(&spot(at)?));
                locs.push((number, Some(own), caller.copied()));
                stated.insert(own, locs.len() - 1);
            } else if let Some(rest) = line.trim_start().strip_prefix(".file") {
                files.extend(file(rest));
            } else if line == "}" {
                locs.push((number, None, None));
            }
        }
        Self { text, files, locs }
    }

    /// The source of the instruction on `line`, and then of each call that it is inlined at.
    fn frames(&self, line: u32) -> impl Iterator<Item = Location> {
        let first = self.locs.partition_point(|loc| loc.0 <= line).checked_sub(1);
        std::iter::successors(first, |&index| self.locs[index].2).filter_map(|index| {
            let [file, line, column] = self.locs[index].1.filter(|spot| spot[1] != 0)?;
            Some(Location { file: shown(self.files.get(&file)?), line, column })
        })
    }

    /// The places of an instruction and of the calls that led to it, from the innermost that is not
    /// in a library. It has at least one.
    pub fn trace(&self, lines: &[u32]) -> Vec<Location> {
        let mut all: Vec<_> = lines.iter().flat_map(|&line| self.frames(line)).collect();
        if all.iter().any(Location::is_own) {
            all.retain(Location::is_own);
        }
        all.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
        if all.is_empty() {
            let line = lines.first().copied().unwrap_or(0);
            all.push(Location { file: "<PTX>".into(), line, column: 0 });
        }
        all
    }

    /// The architecture that it names.
    pub fn target(&self) -> Option<&str> {
        let line = self.text.lines().find_map(|line| line.strip_prefix(".target"))?;
        line.split(',').next().map(str::trim)
    }
}

/// A path as rustc would show it.
fn shown(path: &str) -> String {
    let within = env::current_dir()
        .ok()
        .and_then(|here| Some(PathBuf::from(Path::new(path).strip_prefix(here).ok()?)));
    within.map_or(path.into(), |path| path.display().to_string())
}

/// A source file's lines, if it can be read.
pub fn lines_of(file: &str) -> Option<Vec<String>> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.trim_start_matches('\u{feff}').lines().map(String::from).collect())
}

impl Location {
    pub fn is_own(&self) -> bool {
        let path = format!("/{}", self.file);
        !LIBRARIES.iter().any(|part| path.contains(part))
    }

    /// The source line with `label` under it, or just the place if the file can't be read.
    pub fn annotated(&self, kind: AnnotationKind, label: String) -> Vec<Element<'_>> {
        let text = lines_of(&self.file)
            .and_then(|it| it.into_iter().nth((self.line as usize).checked_sub(1)?));
        let Some(text) = text else {
            let origin = Origin::path(&self.file).line(self.line as usize);
            return vec![origin.into(), annotate_snippets::Level::NOTE.message(label).into()];
        };
        let mark = kind.span(span(&text, self.column)).label(label);
        vec![
            Snippet::source(text)
                .path(&self.file)
                .line_start(self.line as usize)
                .annotation(mark)
                .into(),
        ]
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
