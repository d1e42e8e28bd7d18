//! The device compiler's diagnostics, in each of the formats that rustc has.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warplift_compiler::{Diagnostic, Severity};

/// One diagnostic, rendered.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    /// As rustc's JSON names it.
    level: String,
    title: String,
    /// The file, line and column that it is about.
    place: Option<(String, u32, u32)>,
    pub plain: String,
    pub coloured: String,
}

impl Message {
    pub fn uncoloured(level: &str, text: &str) -> Self {
        let plain = format!("{level}: {text}");
        Self {
            level: level.into(),
            title: text.into(),
            place: None,
            coloured: plain.clone(),
            plain,
        }
    }

    /// As rustc would print it under `--error-format=short`.
    pub fn short(&self) -> String {
        let place =
            self.place.as_ref().map(|(file, line, column)| format!("{file}:{line}:{column}: "));
        format!("{}{}: {}", place.unwrap_or_default(), self.level, self.title)
    }

    /// As rustc would print it under `--error-format=json`.
    pub fn to_json(&self, rendered: &str) -> Value {
        // Editors go by lines and columns, so the byte offsets are left at zero.
        let span = self.place.iter().map(|(file, line, column)| {
            json!({
                "file_name": file, "byte_start": 0, "byte_end": 0,
                "line_start": line, "line_end": line,
                "column_start": column, "column_end": column + 1,
                "is_primary": true, "text": [], "label": null, "expansion": null,
                "suggested_replacement": null, "suggestion_applicability": null,
            })
        });
        json!({
            "$message_type": "diagnostic",
            "message": self.title,
            "code": null,
            "level": self.level,
            "spans": span.collect::<Value>(),
            "children": [],
            "rendered": rendered,
        })
    }
}

impl From<&Diagnostic> for Message {
    fn from(diagnostic: &Diagnostic) -> Self {
        let level = if diagnostic.severity == Severity::Warning { "warning" } else { "error" };
        let place =
            diagnostic.place.as_ref().map(|at| (at.shown.clone(), at.line, at.column.max(1)));
        Self {
            level: level.into(),
            title: diagnostic.message.clone(),
            place,
            plain: diagnostic.render(false),
            coloured: diagnostic.render(true),
        }
    }
}
