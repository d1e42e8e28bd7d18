//! From a line of PTX to the Rust that it came from, by the module's `.loc` directives.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

/// Parts of the paths of code that a kernel's author did not write.
const LIBRARIES: [&str; 6] = [
    "/rustc/",
    "/rustlib/src/",
    "/registry/src/",
    "/git/checkouts/",
    "/crates/warplift-device/",
    "/crates/warplift/",
];

/// A place in a source file.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// Its path.
    pub file: &'a str,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
}

/// A `.loc`: its file's number, line and column.
type Position = [u32; 3];

/// A module's line information.
#[derive(Default)]
pub struct Lines {
    files: BTreeMap<u32, String>,
    /// In the order of the text: each `.loc`'s own line, its place, and the one it is inlined at.
    /// The end of a function is one with no place.
    locs: Vec<(u32, Option<Position>, Option<usize>)>,
}

/// Whether a kernel's author wrote the file.
pub fn is_own(file: &str) -> bool {
    !LIBRARIES.iter().any(|part| file.contains(part) || file.starts_with(&part[1..]))
}

fn position(text: &str) -> Option<Position> {
    let mut numbers = text.split([' ', '\t', ',']).filter(|word| !word.is_empty()).map(str::parse);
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

impl Lines {
    /// Reads it from PTX.
    pub fn new(text: &str) -> Self {
        let mut files = BTreeMap::new();
        let mut locs = Vec::new();
        let mut stated = BTreeMap::new();
        for (number, line) in (1..).zip(text.lines()) {
            if let Some(rest) = line.trim_start().strip_prefix(".loc")
                && let Some(own) = position(rest)
            {
                let caller =
                    rest.split_once("inlined_at").and_then(|(_, at)| stated.get(&position(at)?));
                locs.push((number, Some(own), caller.copied()));
                stated.insert(own, locs.len() - 1);
            } else if let Some(rest) = line.trim_start().strip_prefix(".file") {
                files.extend(file(rest));
            } else if line == "}" {
                locs.push((number, None, None));
            }
        }
        Self { files, locs }
    }

    /// The source of the instruction on `line`, and then of each call that it is inlined at.
    fn frames(&self, line: u32) -> impl Iterator<Item = Place<'_>> {
        let first = self.locs.partition_point(|loc| loc.0 <= line).checked_sub(1);
        core::iter::successors(first, |&index| self.locs[index].2).filter_map(|index| {
            let [file, line, column] = self.locs[index].1.filter(|position| position[1] != 0)?;
            Some(Place { file: self.files.get(&file)?, line, column })
        })
    }

    /// The places of an instruction and of the calls that led to it, given their lines of the PTX,
    /// innermost first. Those in libraries are left out, unless there are no others.
    pub fn trace(&self, lines: &[u32]) -> Vec<Place<'_>> {
        let mut all: Vec<_> = lines.iter().flat_map(|&line| self.frames(line)).collect();
        if all.iter().any(|place| is_own(place.file)) {
            all.retain(|place| is_own(place.file));
        }
        all
    }
}
