//! One loop of a nest: its bounds, and the form that it is written in.

use super::Nest;
use crate::Generator;

/// A loop whose counter stays from `origin` to `last`. The strings are Rust.
#[derive(Clone)]
pub struct Level {
    pub counter: String,
    pub label: String,
    pub origin: String,
    /// A `usize` that is about the trip count.
    pub count: String,
    /// The counter's highest value.
    pub last: String,
    /// `last - origin` as a `usize`, and the most that it can be.
    pub span: String,
    pub max: usize,
    /// Whether the counter advances in the loop's head.
    pub may_continue: bool,
    /// The declarations, the loop's opening, and its close.
    pub before: String,
    pub head: String,
    pub tail: String,
}

/// The ways to write a loop, as its opening and the last statements of its body. `I` is the counter,
/// which goes from `O` towards `E` by steps of `S`, or of `Z` as a `usize`. `L` is the label.
const FORMS: &[(&str, &str)] = &[
    ("L: for I in O..E {", ""),
    ("L: for I in O..E {", ""),
    ("L: for I in O..E {", ""),
    ("L: for I in (O..E).rev() {", ""),
    ("L: for I in O..=E {", ""),
    ("L: for I in (O..=E).rev() {", ""),
    ("L: for I in (O..E).step_by(Z) {", ""),
    ("L: for I in (O..=E).step_by(Z) {", ""),
    ("L: for (I, item) in (O..E).zip(long) {\nh = item.digest(h);", ""),
    ("L: for (turn, I) in (O..E).enumerate() {\nh ^= long[turn] as u64;", ""),
    ("let mut I = O;\nL: while I < E {", "I += 1;\n"),
    ("let mut I = O;\nL: while I < E {", "I += S;\n"),
    ("let mut I = O;\nL: while I <= E {", "I += S;\n"),
    ("let mut I = E;\nL: while I > O {\nI -= 1;", ""),
    ("let mut I = O;\nL: while I != E {", "I = I.wrapping_add(1);\n"),
    ("let mut I = O;\nL: loop {", "if I >= E {\nbreak;\n}\nI += 1;\n"),
];

impl Generator {
    pub(super) fn level(&mut self, nest: &Nest, max: usize) -> Level {
        let (ty, (head, tail)) = (nest.ty, self.pick(FORMS));
        let [counter, label, origin, end, count, span, last, step] =
            ["i", "'l", "origin", "end", "count", "span", "last", "step"]
                .map(|name| self.name(name));
        let trips = match self.chance(20) {
            true => self.rng.usize(..=max).to_string(),
            false => self.unknown(max, nest.is_convergent),
        };
        let by = match self.rng.u32(..3) {
            _ if !head.contains('Z') && !tail.contains('S') => "1".into(),
            0 => format!("1 + {}", self.unknown(3, nest.is_convergent)),
            _ => self.rng.usize(2..=4).to_string(),
        };
        let start = match self.rng.u32(..10) {
            // Only this form may take its counter past the end of its type, and wrap.
            0..4 if nest.wraps && head.contains("!=") => format!("{ty}::MAX - 5"),
            0..2 if nest.wraps => {
                format!("{ty}::MAX - {count} as {ty} - {}", if tail.is_empty() { 0 } else { 4 })
            }
            2 if nest.wraps && ty.ends_with("size") => {
                format!("(1 << {}) - 5", self.rng.u32(31..=32))
            }
            3 | 4 if ty.starts_with('i') => {
                format!("-({} as {ty})", self.unknown(20, nest.is_convergent))
            }
            4 | 5 => format!("{} as {ty}", self.unknown(3, nest.is_convergent)),
            6 => "1".into(),
            _ => "0".into(),
        };
        let short = u8::from(!["..=", "<=", "loop"].iter().any(|form| head.contains(form)));
        let before = format!(
            "let ({count}, {step}): (usize, usize) = ({trips}, {by});\n\
             let {origin}: {ty} = {start};\n\
             let {end} = {origin}.wrapping_add({count} as {ty});\n\
             let {span} = {count}.saturating_sub({short}) / {step} * {step};\n\
             let {last} = {origin}.wrapping_add({span} as {ty});\n"
        );
        let fill = |template: &str| {
            String::from_iter(template.chars().map(|letter| match letter {
                'I' => counter.clone(),
                'L' => label.clone(),
                'O' => origin.clone(),
                'E' => end.clone(),
                'S' => format!("{step} as {ty}"),
                'Z' => step.clone(),
                _ => letter.into(),
            }))
        };
        let (may_continue, head, tail) = (tail.is_empty(), fill(head) + "\n", fill(tail) + "}\n");
        Level { counter, label, origin, count, last, span, max, may_continue, before, head, tail }
    }
}
