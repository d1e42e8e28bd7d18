//! Writes chains of inlined calls as PTX's `.loc` directives, in the form that nvcc does.

use std::fmt::Write;

use warplift_abi::observe::FUSIBLE;

use indexmap::IndexSet;

use crate::emit::lines::Line;

/// The first version of PTX that has `inlined_at`.
pub const VERSION: u32 = 72;

/// Replaces each `.loc` of a numbered line with one for each call in its chain.
pub fn spell(code: Vec<u8>, chains: &[Vec<Line>]) -> Vec<u8> {
    let mut out = String::new();
    let mut files = IndexSet::new();
    let mut functions = IndexSet::new();
    let mut stated: &[Line] = &[];
    for text in String::from_utf8_lossy(&code).lines() {
        let mut words = text.split_whitespace();
        match words.next().unwrap_or_default() {
            ".loc" => {
                let number =
                    words.nth(1).and_then(|word| word.parse::<usize>().ok()?.checked_sub(1));
                let Some(chain) = number.and_then(|index| chains.get(index)) else { continue };
                // A call must have been stated before what is inlined at it.
                let known = chain.iter().zip(stated).take_while(|(a, b)| a == b).count();
                for depth in known.min(chain.len() - 1)..chain.len() {
                    let mut place = |line: &'_ Line, file| {
                        format!("{} {} {}", files.insert_full(file).0 + 1, line.line, line.column)
                    };
                    let _ = write!(out, "\t.loc\t{}", place(&chain[depth], &chain[depth].file));
                    if let Some(caller) = chain[..depth].last() {
                        let name = functions.insert_full(&chain[depth].function).0 + 1;
                        let at = place(caller, &caller.file);
                        let _ =
                            write!(out, ", function_name $L__info_string{name}, inlined_at {at}");
                    }
                    out.extend([if chain[depth].is_fusible { FUSIBLE } else { "" }, "\n"]);
                }
                stated = chain;
            }
            // What the back end adds for tables that it has not been asked to write.
            ".file" | ".section" => {}
            label if ["$L__func_", "$L__tmp"].iter().any(|prefix| label.starts_with(prefix)) => {}
            _ => {
                stated = if text == "}" { &[] } else { stated };
                out.extend([text, "\n"]);
            }
        }
    }
    for (number, file) in (1..).zip(files) {
        let _ =
            writeln!(out, "\t.file\t{number} \"{}\"", quoted(file.as_os_str().as_encoded_bytes()));
    }
    out += "\t.section\t.debug_str\n\t{\n";
    for (number, function) in (1..).zip(functions) {
        let bytes: String = function.bytes().map(|byte| format!("{byte},")).collect();
        let _ = writeln!(out, "$L__info_string{number}:\n.b8 {bytes}0");
    }
    (out + "\t}\n").into_bytes()
}

/// The back end writes a quote in a file's name as `\"`, where `ptxas` ends the string.
pub fn mend(code: Vec<u8>) -> Vec<u8> {
    let mend = |line: &str| match line.starts_with("\t.file") {
        true => line.replace("\\\\", "\\134").replace("\\\"", "\\042"),
        false => line.to_owned(),
    };
    String::from_utf8_lossy(&code).split_inclusive('\n').map(mend).collect::<String>().into_bytes()
}

/// The inside of a string, which in PTX is ASCII.
fn quoted(text: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.iter().map(escape).collect()
}
