//! Splits PTX into its functions and variables, which is all that linking needs to know of it.

use std::ops::Range;

use super::signature::Carrier;

/// Who can see an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Local,
    Visible,
    /// Any number of files may define it, as they do a template's instance.
    Weak,
    /// It is defined elsewhere.
    Extern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Variable,
    Function,
    Entry,
    /// A function with no body.
    Prototype,
}

/// One function or variable.
#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    pub linkage: Linkage,
    pub kind: Kind,
    /// Where it is in its file.
    pub span: Range<usize>,
    /// Where its body begins there, or else its end.
    pub body: usize,
}

/// One file.
#[derive(Debug, Default)]
pub struct Unit {
    /// Its text, with spaces in place of comments.
    pub text: String,
    /// As in 85 for 8.5.
    pub version: u32,
    pub target: String,
    /// Where its opening directives end.
    pub start: usize,
    pub items: Vec<Item>,
}

impl Unit {
    pub fn read(text: &str) -> Result<Self, String> {
        let mut unit = Self { text: without_comments(text), ..Self::default() };
        let mut at = 0;
        while let Some(gap) = unit.text[at..].find(|c: char| !c.is_whitespace()) {
            at += gap;
            at = unit.directive(at).map_err(|why| {
                format!("line {}: {why}", unit.text[..at].matches('\n').count() + 1)
            })?;
        }
        if unit.version == 0 || unit.target.is_empty() || unit.start == 0 {
            return Err("it does not open with `.version`, `.target` and `.address_size`".into());
        }
        Ok(unit)
    }

    /// Reads what begins at `at`, and gives its end.
    fn directive(&mut self, at: usize) -> Result<usize, String> {
        let rest = &self.text[at..];
        let line = rest.lines().next().unwrap_or_default();
        let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        let first = words.next().unwrap_or_default();
        let value = words.next().unwrap_or_default();
        match first {
            ".version" => {
                let (major, minor) = value.split_once('.').unwrap_or_default();
                let numbers = major.parse::<u8>().ok().zip(minor.parse::<u8>().ok());
                let (major, minor) =
                    numbers.filter(|&(_, minor)| minor < 10).ok_or("a bad version")?;
                self.version = 10 * u32::from(major) + u32::from(minor);
            }
            ".target" => self.target = value.into(),
            ".address_size" if value == "64" => self.start = at + line.len(),
            ".address_size" => return Err("only 64-bit addresses can be linked".into()),
            ".file" => {}
            ".section" => return Ok(at + rest.find('}').ok_or("a section never ends")? + 1),
            _ => {
                let item = item(&self.text, at)?;
                let end = item.span.end;
                self.items.push(item);
                return Ok(end);
            }
        }
        Ok(at + line.len())
    }

    /// How a function's result and then its parameters are carried, unless one is in a register.
    pub fn carriers(&self, function: &Item) -> Option<Vec<Carrier>> {
        let head = &self.text[function.span.start..function.body];
        let (at, name) = names(head).find(|(at, _)| depth(&head[..*at]) == 0)?;
        let list = |text: &str| {
            let within = text.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')'));
            let all =
                within.map_or("", |(list, _)| list).split(',').filter(|one| !one.trim().is_empty());
            all.map(carrier).collect::<Option<Vec<_>>>()
        };
        let result = match list(&head[..at])?[..] {
            [] => Carrier::Nothing,
            [only] => only,
            _ => return None,
        };
        Some([vec![result], list(&head[at + name.len()..])?].concat())
    }
}

/// What states a version, such as 85.
pub fn directive(version: u32) -> String {
    format!(".version {}.{}", version / 10, version % 10)
}

fn depth(text: &str) -> usize {
    text.matches('(').count().saturating_sub(text.matches(')').count())
}

fn carrier(declaration: &str) -> Option<Carrier> {
    let words: Vec<_> = declaration.split([' ', '\t', '\n', '\r', '[', ']']).collect();
    let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
    words.contains(&".param").then_some(())?;
    let bits =
        |word: &&str| word.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?.parse().ok();
    let bits: u64 = words.iter().find_map(bits)?;
    if !declaration.contains('[') {
        return Some(Carrier::Scalar(bits / 8));
    }
    let align = words.iter().skip_while(|word| **word != ".align").nth(1);
    let align = align.map_or(Some(bits / 8), |number| number.parse().ok())?;
    let size = words.last()?.parse::<u64>().ok()?.checked_mul(bits / 8)?;
    Some(Carrier::Block { size, align })
}

fn item(text: &str, start: usize) -> Result<Item, String> {
    let rest = &text[start..];
    let mut body = rest.find(['{', ';', '=']).ok_or("a declaration never ends")?;
    // A kernel may have these between its parameters and its body.
    while rest[..body].rsplit(';').next().is_some_and(|last| last.contains(".pragma")) {
        body += 1 + rest[body + 1..].find(['{', ';']).ok_or("a declaration never ends")?;
    }
    let head = &rest[..body];
    let name = names(head).find(|(at, _)| depth(&head[..*at]) == 0);
    let before = &head[..name.map_or(0, |(at, _)| at)];
    let has = |wanted: &str| before.split([' ', '\t', '\n', '\r', '(']).any(|word| word == wanted);
    let has_body = rest[body..].starts_with('{');
    let kind = match () {
        _ if !rest.starts_with('.') => None,
        _ if has(".entry") && has_body => Some(Kind::Entry),
        _ if has(".func") && has_body => Some(Kind::Function),
        _ if has(".entry") || has(".func") => Some(Kind::Prototype),
        _ if head.contains(',') && !head.contains('(') => {
            return Err("variables can be linked only if each has its own declaration".into());
        }
        _ => [".global", ".const", ".shared"].into_iter().any(has).then_some(Kind::Variable),
    };
    let (Some(kind), Some((_, name))) = (kind, name) else {
        let first = rest.split_whitespace().next().unwrap_or_default();
        return Err(format!("`{first:.40}` begins no function or variable"));
    };
    let linkage = match () {
        // Every such array is the one dynamic shared memory, whatever its name.
        _ if has(".extern") && has(".shared") && head.contains("[]") => Linkage::Local,
        _ if has(".extern") => Linkage::Extern,
        _ if has(".weak") || has(".common") => Linkage::Weak,
        _ if has(".visible") || kind == Kind::Entry => Linkage::Visible,
        _ => Linkage::Local,
    };
    let mut open = 0;
    let end = rest[body..].find(|c| {
        open += i32::from(c == '{') - i32::from(c == '}');
        open == 0 && c == if has_body { '}' } else { ';' }
    });
    let end = body + end.ok_or_else(|| format!("`{name}` never ends"))? + 1;
    Ok(Item { name: name.into(), linkage, kind, span: start..start + end, body: start + body })
}

/// Each word that may name a function or a variable, with its offset.
pub fn names(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_part =
        |c: char| matches!(c, 'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '$' | '%' | '.' | ':');
    let words = text.split(move |c| !is_part(c));
    let placed = words.map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word));
    placed.filter(|(_, word)| {
        word.starts_with(|c: char| !c.is_ascii_digit()) && !word.contains(['.', ':'])
    })
}

/// Blanks comments and a byte order mark, and leaves every offset as it was.
fn without_comments(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(['/', '"', '\u{feff}']) {
        out += &rest[..at];
        rest = &rest[at..];
        let past = |end: &str, from: usize| {
            rest[from..].find(end).map_or(rest.len(), |found| from + found + end.len())
        };
        let (len, blank) = match rest.as_bytes() {
            [b'/', b'/', ..] => (past("\n", 2), true),
            [b'/', b'*', ..] => (past("*/", 2), true),
            [b'/', ..] => (1, false),
            [b'"', ..] => (past("\"", 1), false),
            _ => ('\u{feff}'.len_utf8(), true),
        };
        match blank {
            true => {
                out.extend(rest[..len].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }))
            }
            false => out += &rest[..len],
        }
        rest = &rest[len..];
    }
    out + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "\u{feff}// é\r\n.version 8.5\r\n.target sm_80, debug\r\n.address_size 64\r
.file 1 \"a//b.cu\"
.extern .func (.param .b32 r) g(.param .align 4 .b8 p[12], .param .f64 q);
.weak .global .align 4 .b8 $str[2] = {1, 2}; /* .func hidden() {} */
.extern .shared .align 16 .b8 dyn[];
.visible .entry k(.param .u64 p) .maxntid 1, 1, 1 .pragma \"nounroll\"; { { call g; } ret; }
.func f(.reg .b32 x) { ret; }
.section .debug_str { .b8 0 }";

    #[test]
    fn finds_each_item_however_the_file_was_saved() {
        use {Kind::*, Linkage::*};
        let unit = Unit::read(FILE).unwrap();
        assert_eq!((unit.version, &*unit.target), (85, "sm_80"));
        let items: Vec<_> =
            unit.items.iter().map(|item| (&*item.name, item.linkage, item.kind)).collect();
        let expected = [
            ("g", Extern, Prototype),
            ("$str", Weak, Variable),
            ("dyn", Local, Variable),
            ("k", Visible, Entry),
            ("f", Local, Function),
        ];
        assert_eq!(items, expected);
        let block = Carrier::Block { size: 12, align: 4 };
        let carriers = [Carrier::Scalar(4), block, Carrier::Scalar(8)];
        assert_eq!(unit.carriers(&unit.items[0]).unwrap(), carriers);
        assert_eq!(unit.carriers(&unit.items[4]), None);
    }

    #[test]
    fn any_part_of_a_file_is_read_or_refused() {
        let ends = || FILE.char_indices().map(|(at, _)| at);
        let parts = ends().map(|at| FILE[..at].to_owned());
        let holed =
            ends().zip(ends().skip(3)).map(|(from, to)| [&FILE[..from], &FILE[to..]].concat());
        let mut read = 0;
        for unit in parts.chain(holed).filter_map(|text| Unit::read(&text).ok()) {
            read += 1;
            unit.items.iter().for_each(|item| _ = unit.carriers(item));
        }
        assert!((100..FILE.len()).contains(&read), "{read}");
        assert!(Unit::read("int main() {}").unwrap_err().starts_with("line 1: `int` begins no"));
    }
}
