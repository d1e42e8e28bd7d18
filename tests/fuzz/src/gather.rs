//! Read-only loops over loaded indices, kept within a slice only by a check at the loop's end.
//!
//! A compiler may let such a loop continue after a failed check. Its slice ends where the buffer does,
//! so that a read past it is a fault on the device.

use crate::Generator;

/// How a loop gets its index `column`, and the check that ends each iteration, after `at` has advanced.
const WALKS: &[(&str, &str)] = &[
    ("columns[at]", "if sum == 7 || at >= columns.len() {\npanic!(\"ran off\");\n}"),
    ("columns[at]", "assert!(sum != 7 && at < columns.len());"),
    ("columns[at]", "assert!(at < columns.len(), \"ran off\");"),
    ("columns[at]", "assert!(sum != 7 && at != columns.len());"),
    ("columns[at]", "sum ^= columns[at];"),
    ("long[at] ^ *cursor", "cursor = rest.next().expect(\"ran off\");"),
    ("long[at] ^ last_eight[at]", "assert!(at < 8, \"ran off\");"),
];

impl Generator {
    /// A block for the top level of a program, where the harness's inputs are in scope.
    pub fn gather(&mut self) -> String {
        self.fuel -= 8;
        let (column, check) = self.pick(WALKS);
        let head = self.pick(&["while at < end", "while at != end", "for _ in 0..end"]);
        let [len, is_sound] = [12, 2].map(|most| self.unknown(most, false));
        // A table of 33 has room for any count of ones, but the compiler can't know its length.
        let table = self.pick(&[33, 33, 33, 20]);
        format!(
            "{{\n\
             let columns = std::hint::black_box(&long[4088 - {len}..]);\n\
             let last_eight: &[u32; 8] = long.last_chunk().unwrap();\n\
             let table = &long[..n[2].wrapping_add({table})];\n\
             let end = if {is_sound} == 0 {{ 100_000 + n[0] }} else {{ n[1].min(7) }};\n\
             let (mut cursor, mut rest) = (&columns[0], columns[1..].iter());\n\
             let (mut at, mut sum) = (0usize, 0u32);\n\
             {head} {{\n\
             let column = {column};\n\
             sum = sum.wrapping_add(table[column.count_ones() as usize]);\n\
             at += 1;\n\
             {check}\n\
             }}\n\
             h = sum.digest(h);\n\
             }}\n"
        )
    }
}
