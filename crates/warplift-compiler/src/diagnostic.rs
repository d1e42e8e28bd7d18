//! Messages for the user, and how they are shown.

use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

/// Whose fault a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The build goes on.
    Warning,
    /// The program is wrong, or asks for what no GPU can do.
    Error,
    /// Warplift can't do this, or can't use this toolchain.
    Unsupported,
    /// Warplift is wrong.
    Bug,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The file as rustc would name it.
    pub shown: String,
    /// From 1.
    pub line: u32,
    /// In characters from 1, or 0 for the whole line.
    pub column: u32,
    /// Where to read the file.
    pub path: PathBuf,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.shown, self.line)
    }
}

/// One message for the user.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// Whose fault it is.
    pub severity: Severity,
    /// Its first line.
    pub message: String,
    /// The place that it is about.
    pub place: Option<Box<Place>>,
    label: String,
    /// Further places, each with its label.
    others: Vec<(Place, String)>,
    footers: Vec<(Level<'static>, String)>,
}

/// The errors that stop a build.
#[derive(Debug)]
pub struct Errors(pub Vec<Diagnostic>);

pub type Result<T = ()> = std::result::Result<T, Errors>;

impl From<Diagnostic> for Errors {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

impl Errors {
    /// Fails if there are any, which are then in the order of their places, once each.
    pub fn check(mut all: Vec<Diagnostic>) -> Result {
        all.sort_by(|a, b| (&a.place, &a.message).cmp(&(&b.place, &b.message)));
        all.dedup_by(|a, b| a.repeats(b));
        if all.is_empty() { Ok(()) } else { Err(Self(all)) }
    }
}

impl Diagnostic {
    fn new(severity: Severity, message: String) -> Self {
        let (label, others, footers) = Default::default();
        Self { severity, message, place: None, label, others, footers }
    }

    pub(crate) fn warning(message: String) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub(crate) fn error(message: String) -> Self {
        Self::new(Severity::Error, message)
    }

    pub(crate) fn unsupported(message: String) -> Self {
        Self::new(Severity::Unsupported, message)
            .note("this is a limit of Warplift, not a mistake in the program")
    }

    pub(crate) fn bug(message: String) -> Self {
        Self::new(Severity::Bug, message).note("this is a bug in Warplift; please report it")
    }

    pub(crate) fn at(mut self, place: Option<Place>, label: impl Into<String>) -> Self {
        self.place = place.map(Box::new);
        self.label = label.into();
        self
    }

    /// Shows one more place.
    pub(crate) fn also(mut self, place: Option<Place>, label: impl Into<String>) -> Self {
        self.others.extend(place.map(|place| (place, label.into())));
        self
    }

    pub(crate) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub(crate) fn note(mut self, text: impl Into<String>) -> Self {
        self.footers.push((Level::NOTE, text.into()));
        self
    }

    pub(crate) fn help(mut self, text: impl Into<String>) -> Self {
        self.footers.push((Level::HELP, text.into()));
        self
    }

    /// Whether it says the same as another, of the same place.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        (&self.place, &self.message) == (&other.place, &other.message)
    }

    /// The message in rustc's style, with source lines.
    pub fn render(&self, colour: bool) -> String {
        let level = if self.severity == Severity::Warning { Level::WARNING } else { Level::ERROR };
        let mut group = Group::with_title(level.primary_title(&self.message));
        let first = (self.place.as_deref(), &self.label, AnnotationKind::Primary);
        let others =
            self.others.iter().map(|(at, label)| (Some(at), label, AnnotationKind::Context));
        for (place, label, kind) in [first].into_iter().chain(others) {
            if let Some((place, line)) = place.zip(place.and_then(source_line)) {
                let mark = kind.span(span(&line, place.column)).label(label);
                let snippet = Snippet::source(line).path(&place.shown);
                group = group.element(snippet.line_start(place.line as usize).annotation(mark));
            } else {
                let origin =
                    |place: &Place| Origin::path(place.shown.clone()).line(place.line as usize);
                let label = (!label.is_empty()).then(|| Level::NOTE.message(label));
                group = group.elements(place.map(origin)).elements(label);
            }
        }
        let footers = self.footers.iter().map(|(level, text)| level.clone().message(text));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group.elements(footers)])
    }
}

fn source_line(place: &Place) -> Option<String> {
    let text = std::fs::read_to_string(&place.path).ok()?;
    let line =
        text.trim_start_matches('\u{feff}').lines().nth(place.line.checked_sub(1)? as usize)?;
    Some(line.to_owned())
}

/// The bytes to underline. Line tables give only a start, so this is the path that begins there.
fn span(line: &str, column: u32) -> std::ops::Range<usize> {
    let Some((start, first)) =
        column.checked_sub(1).and_then(|n| line.char_indices().nth(n as usize))
    else {
        return line.len() - line.trim_start().len()..line.len();
    };
    let in_path = |c: char| c.is_alphanumeric() || "_:!".contains(c);
    let len = line[start..].find(|c| !in_path(c)).unwrap_or(line.len() - start);
    start..start + len.max(first.len_utf8())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_a_file_with_a_bom_and_crlf_as_a_clean_one() {
        let folder = tempfile::tempdir().unwrap();
        let render = |text: &str| {
            let path = folder.path().join("main.rs");
            std::fs::write(&path, text).unwrap();
            let place = Place { shown: "main.rs".into(), line: 1, column: 9, path };
            Diagnostic::error("no".into()).at(Some(place), "here").render(false)
        };
        let clean = render("let é = a::b();\n");
        assert!(clean.ends_with("1 | let é = a::b();\n  |         ^^^^ here"), "{clean}");
        assert_eq!(render("\u{feff}let é = a::b();\r\n"), clean);
    }
}
