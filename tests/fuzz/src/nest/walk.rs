//! One slice's affine index in a nest, the length that just fits it, and the flaw that it may have.

use super::Nest;
use crate::Generator;

/// The length of a local array, which a walk may write if it is sure to fit.
const CELLS: usize = 128;

/// The Rust that goes before a nest, in its innermost loop, and after it.
pub struct Walk {
    pub before: String,
    pub accesses: String,
    pub after: String,
}

/// How an index may leave its slice.
#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    /// The slice lacks one element, so the last iteration fails, or the first if the index falls.
    OneShort,
    /// It lacks some, or all.
    Short,
    /// The index starts too low, and so goes below zero.
    Low,
    /// The index has a high bit, which narrower arithmetic would lose.
    HighBase,
    /// A stride has one, so that the first and last iterations may fit while others do not.
    HighStride,
}

const FLAWS: &[Flaw] = {
    use Flaw::*;
    &[OneShort, OneShort, OneShort, Short, Short, Low, Low, HighBase, HighStride]
};

impl Generator {
    pub(super) fn walk(&mut self, nest: &Nest, flawed: bool) -> Walk {
        let (ty, flaw) = (nest.ty, flawed.then(|| self.pick(FLAWS)));
        let [base, len, bad, slice] = ["base", "len", "bad", "slice"].map(|name| self.name(name));
        let high = match ty.ends_with("size") {
            true => self.pick(&[31, 32, 32, 62, 63]),
            false => self.pick(&[30, 31]),
        };
        let offsets =
            self.pick::<&[i32]>(&[&[0], &[0], &[0], &[-1, 0, 1], &[1, 0], &[0, 1, 2, 3], &[2, -2]]);
        let below = -offsets.iter().min().expect("there is an offset");
        let above = offsets.iter().max().expect("there is an offset");

        // `base` and `len` start with no loop around them, and each loop widens them.
        let mut before = format!(
            "let {bad} = ({} == 0) as usize;\nlet (mut {base}, mut {len}) = ({below} as {ty}, {}usize);\n",
            self.unknown(2, false),
            below + above + 1
        );
        let (mut index, mut max_len) = (base.clone(), 8);
        let flawed_level = self.rng.usize(..nest.levels.len());
        for (depth, level) in nest.levels.iter().enumerate() {
            let (value, max) = match (self.rng.u32(..10), nest.levels.get(depth + 1)) {
                (0, _) => ("0".into(), 0),
                (1..5, Some(inner)) => (inner.count.clone(), inner.max),
                (1..6, None) | (5, _) => ("1".into(), 1),
                (6 | 7, _) => (self.rng.u32(2..=3).to_string(), 3),
                _ => (self.unknown(5, false), 5),
            };
            max_len += (level.max + 3) * max;
            let (stride, origin, span) = (self.name("stride"), &level.origin, &level.span);
            let falls = self.chance(25);
            before += &format!(
                "let mut {stride} = {value} as {ty};\n{len} += {span} * {stride} as usize;\n"
            );
            let start = format!("{origin}.wrapping_mul({stride})");
            before += &if falls {
                format!(
                    "{base} = {base}.wrapping_add({start}).wrapping_add({span} as {ty} * {stride});\n"
                )
            } else if nest.wraps || ty.starts_with('i') {
                format!("{base} = {base}.wrapping_sub({start});\n")
            } else {
                // An unsigned base can't make up for the origin without overflowing.
                format!("{len} += {start} as usize;\n")
            };
            if flaw == Some(Flaw::HighStride) && depth == flawed_level {
                before += &format!("{stride} ^= ({bad} as {ty}) << {high};\n");
            }
            let term = nest.apply(&level.counter, '*', &stride);
            index = match self.rng.bool() {
                true if falls && (nest.wraps || ty.starts_with('i')) => nest.apply(
                    &index,
                    '+',
                    &nest.apply(&level.counter, '*', &format!("{stride}.wrapping_neg()")),
                ),
                _ if falls => nest.apply(&index, '-', &term),
                true => nest.apply(&term, '+', &index),
                false => nest.apply(&index, '+', &term),
            };
        }
        let some = self.unknown(60, false);
        before += &match flaw {
            Some(Flaw::OneShort) => format!("{len} -= {bad};\n"),
            Some(Flaw::Short) => format!("{len} = {len}.saturating_sub({bad} * {some});\n"),
            Some(Flaw::Low) => {
                let by = if self.rng.bool() { "1" } else { &some };
                format!("{base} = {base}.wrapping_sub(({bad} * {by}) as {ty});\n")
            }
            Some(Flaw::HighBase) => format!("{base} ^= ({bad} as {ty}) << {high};\n"),
            Some(Flaw::HighStride) | None => String::new(),
        };

        let (writes, mut after) = (max_len <= CELLS && self.chance(50), String::new());
        if writes {
            before += &format!("let mut {slice}_cells = [7u32; {CELLS}];\n");
            after = format!("h = {slice}_cells.digest(h);\n");
        }
        before += &match writes {
            // Here the length is a constant, so the index is raised to reach it.
            true if flaw != Some(Flaw::Low) && self.rng.bool() => format!(
                "{base} = {base}.wrapping_add(({CELLS} - {len}) as {ty});\nlet {slice} = &mut {slice}_cells;\n"
            ),
            true => format!("let {slice} = &mut {slice}_cells[..{len}];\n"),
            false => format!("let {slice} = &long[{}..][..{len}];\n", self.rng.usize(..50)),
        };
        let accesses =
            offsets.iter().map(|&offset| self.access(nest, &slice, &index, offset, writes));
        Walk { before, accesses: accesses.collect(), after }
    }

    /// Reads or writes an element near `index`, perhaps only in some iterations.
    fn access(
        &mut self,
        nest: &Nest,
        slice: &str,
        index: &str,
        offset: i32,
        writes: bool,
    ) -> String {
        let (sign, distance) = (if offset < 0 { '-' } else { '+' }, offset.abs().to_string());
        let at = match offset {
            0 => format!("({index} as usize)"),
            _ if self.chance(25) => nest.apply(&format!("({index} as usize)"), sign, &distance),
            _ => format!("({} as usize)", nest.apply(index, sign, &distance)),
        };
        let access = match self.rng.u32(..8) {
            0..5 if writes => format!("{slice}[{at}] ^= h as u32;\nh = h.digest(3);\n"),
            0 => format!("h = {slice}[{at}..{at}.wrapping_add(1)][0].digest(h);\n"),
            _ => format!("h = {slice}[{at}].digest(h);\n"),
        };
        let level = self.pick(&nest.levels);
        let condition = match self.rng.u32(..24) {
            0 | 1 => format!("{at} < {slice}.len()"),
            2 => format!("{} != {}", level.counter, level.last),
            3 => format!("{} > {}", level.counter, level.origin),
            4 => format!("{} & 1 == 0", level.counter),
            5 => "h >> 62 == 0".into(),
            6 if !nest.is_convergent => {
                return format!(
                    "if {at} >= {slice}.len() {{\nbreak {};\n}}\n{access}",
                    level.label
                );
            }
            _ => return access,
        };
        format!("if {condition} {{\n{access}}}\n")
    }
}
