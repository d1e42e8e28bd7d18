//! Formats a call of `gpu_printf!` as C's `printf` would.

use std::ffi::{CString, c_int};

use libc::snprintf;
use warplift_abi::printf::{Value, decode};

/// A width or a precision from an argument is cut to this.
const WIDEST: usize = 65_535;

/// The text of an encoded call.
pub(crate) fn render(mut bytes: &[u8]) -> String {
    let mut text = String::new();
    if render_into(&mut text, || decode(&mut bytes)).is_none() {
        text += "[the rest of this `gpu_printf!` was damaged]\n";
    }
    text
}

fn render_into<'a>(text: &mut String, mut next: impl FnMut() -> Option<Value<'a>>) -> Option<()> {
    let Value::Text(mut template) = next()? else { return None };
    while let Some((before, rest)) = template.split_once('%') {
        *text += before;
        let (options, rest) = rest.split_at(rest.find(|c| !"-+ #.*0123456789".contains(c))?);
        let conversion = rest.chars().next()?;
        template = &rest[conversion.len_utf8()..];
        match conversion {
            '%' => text.push('%'),
            _ => *text += &Field::new(options, conversion, &mut next)?.show(next()?)?,
        }
    }
    *text += template;
    Some(())
}

/// One placeholder.
struct Field<'a> {
    flags: &'a str,
    left: bool,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

impl<'a> Field<'a> {
    fn new<'v>(
        options: &'a str,
        conversion: char,
        next: &mut impl FnMut() -> Option<Value<'v>>,
    ) -> Option<Self> {
        let counts = options.trim_start_matches(['-', '+', ' ', '#', '0']);
        let flags = options.strip_suffix(counts)?;
        // Gives whether the count is negative, and its magnitude.
        let mut count = |text: &str| {
            let value = match text {
                "*" => next()?,
                _ => Value::Natural(text.parse().unwrap_or(0)),
            };
            let (Value::Natural(count) | Value::Negative(count)) = value else { return None };
            Some((value != Value::Natural(count), count.min(WIDEST as u128) as usize))
        };
        let mut parts = counts.split('.');
        let (negative, width) = count(parts.next()?)?;
        let precision = match parts.next() {
            Some(text) => {
                Some(count(text)?).filter(|(negative, _)| !negative).map(|(_, places)| places)
            }
            None => None,
        };
        Some(Self { flags, left: negative || flags.contains('-'), width, precision, conversion })
    }

    fn show(&self, value: Value<'_>) -> Option<String> {
        Some(match value {
            Value::Text(text) => {
                let kept = text.chars().take(self.precision.unwrap_or(usize::MAX));
                self.pad("", &kept.collect::<String>(), false)
            }
            Value::Natural(code) if self.conversion == 'c' => {
                let c = char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
                self.pad("", &c.to_string(), false)
            }
            Value::Natural(magnitude) => self.integer(false, magnitude),
            Value::Negative(magnitude) => self.integer(true, magnitude),
            Value::F64(value) if self.conversion != 'v' => self.in_c(value)?,
            Value::F64(value) => self.in_rust(value, value.is_finite()),
            Value::F32(value) => self.in_rust(value, value.is_finite()),
        })
    }

    fn sign(&self, negative: bool) -> &'static str {
        let flag = ["+", " "].into_iter().find(|&flag| self.flags.contains(flag));
        if negative { "-" } else { flag.unwrap_or("") }
    }

    fn pad(&self, prefix: &str, body: &str, may_use_zeros: bool) -> String {
        let missing = self.width.saturating_sub(prefix.len() + body.chars().count());
        match (self.left, may_use_zeros && self.flags.contains('0')) {
            (true, _) => [prefix, body, &" ".repeat(missing)].concat(),
            (false, true) => [prefix, &"0".repeat(missing), body].concat(),
            (false, false) => [&" ".repeat(missing), prefix, body].concat(),
        }
    }

    fn integer(&self, negative: bool, magnitude: u128) -> String {
        let (radix, digits) = match self.conversion {
            'x' | 'p' => ("0x", format!("{magnitude:x}")),
            'X' => ("0X", format!("{magnitude:X}")),
            'o' => ("0", format!("{magnitude:o}")),
            'b' => ("0b", format!("{magnitude:b}")),
            _ => ("", magnitude.to_string()),
        };
        let least = self.precision.unwrap_or(1);
        let digits = format!("{:0>least$}", digits.trim_start_matches('0'));
        let marked = match self.conversion {
            'p' => true,
            'o' => self.flags.contains('#') && !digits.starts_with('0'),
            _ => self.flags.contains('#') && magnitude != 0,
        };
        let prefix = match radix {
            "" => self.sign(negative),
            _ if marked => radix,
            _ => "",
        };
        self.pad(prefix, &digits, self.precision.is_none())
    }

    /// A float whose placeholder names no conversion has the digits that `print!` gives it.
    fn in_rust(&self, value: impl std::fmt::Display, finite: bool) -> String {
        let text = match self.precision {
            Some(places) => format!("{value:.places$}"),
            None => value.to_string(),
        };
        self.pad(self.sign(text.starts_with('-')), text.trim_start_matches('-'), finite)
    }

    fn in_c(&self, value: f64) -> Option<String> {
        let conversion = Some(self.conversion).filter(|&letter| "feEgGaA".contains(letter))?;
        let flags = "+ #0".chars().filter(|&flag| self.flags.contains(flag));
        let flags: String = flags.chain(self.left.then_some('-')).collect();
        let format = CString::new(format!("%{flags}*.*{conversion}")).ok()?;
        let precision = self.precision.map_or(-1, |places| places as c_int);
        // An `f64` has at most 309 digits before its point.
        let mut buffer = vec![0_u8; self.width + self.precision.unwrap_or(0) + 400];
        // SAFETY: the format takes two `int`s and a `double`, and the size is the buffer's.
        let len = unsafe {
            let start = buffer.as_mut_ptr().cast();
            snprintf(start, buffer.len(), format.as_ptr(), self.width as c_int, precision, value)
        };
        Some(String::from_utf8_lossy(buffer.get(..usize::try_from(len).ok()?)?).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(values: &[Value<'_>]) -> Vec<u8> {
        let mut bytes = Vec::new();
        warplift_abi::printf::encode(values, |part| bytes.extend(part));
        bytes
    }

    #[test]
    fn integers_are_as_the_c_library_shows_them() {
        for flags in 0..32 {
            let flags = "-+ #0".chars().enumerate().filter(|(bit, _)| flags >> bit & 1 == 1);
            let flags: String = flags.map(|(_, flag)| flag).collect();
            for counts in ["", "7", ".", ".0", ".4", "9.4"] {
                for conversion in ['d', 'x', 'X', 'o'] {
                    for number in [0, 8, 255, -42, i64::MIN] {
                        let format = format!("%{flags}{counts}ll{conversion}\0");
                        let mut text = [0_u8; 64];
                        let out = text.as_mut_ptr().cast();
                        // SAFETY: the format takes one `long long`, and the size is the buffer's.
                        let len = unsafe { snprintf(out, 64, format.as_ptr().cast(), number) };
                        let value = match conversion {
                            'd' if number < 0 => Value::Negative(number.unsigned_abs().into()),
                            _ => Value::Natural((number as u64).into()),
                        };
                        let template = format!("%{flags}{counts}{conversion}");
                        let ours = render(&encoded(&[Value::Text(&template), value]));
                        assert_eq!(ours.as_bytes(), &text[..len as usize], "{template} {number}");
                    }
                }
            }
        }
    }

    #[test]
    fn a_damaged_call_says_so() {
        let bytes =
            encoded(&[Value::Text("%*s %f"), Value::Natural(3), Value::Text("é"), Value::F64(1.0)]);
        assert_eq!(render(&bytes), "  é 1.000000");
        assert!((0..bytes.len()).all(|len| render(&bytes[..len]).contains("damaged")));
        assert!(render(&encoded(&[Value::Text("%n"), Value::F64(1.0)])).contains("damaged"));
    }
}
