//! C's `printf` formats, over a buffer of naturally aligned arguments.

use super::service::Reader;
use crate::error::{Result, bail};

/// The widest field, and the greatest precision.
const MAX_WIDTH: usize = 60_000;

/// One conversion, as in `%-08.3lld`.
#[derive(Default)]
struct Conversion {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    /// Bytes of an integer that count.
    size: u32,
}

struct Printer<'r, 'c, 'a> {
    reader: &'r mut Reader<'c, 'a>,
    next_argument: u64,
    count: u64,
    text: Vec<u8>,
}

/// Gives the text, and how many arguments it took.
pub(super) fn format(
    reader: &mut Reader<'_, '_>,
    format: u64,
    arguments: u64,
) -> Result<(Vec<u8>, u64)> {
    let format = reader.string(format, usize::MAX)?;
    let mut printer = Printer { reader, next_argument: arguments, count: 0, text: Vec::new() };
    let mut rest = &format[..];
    while let Some(&byte) = rest.split_off_first() {
        if byte == b'%' {
            let conversion = printer.conversion(&mut rest)?;
            printer.print(conversion, rest.split_off_first().copied().unwrap_or(b'%'))?;
        } else {
            printer.text.push(byte);
        }
    }
    Ok((printer.text, printer.count))
}

fn take_while<'f>(rest: &mut &'f [u8], set: &[u8]) -> &'f [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
    taken
}

impl Printer<'_, '_, '_> {
    fn argument(&mut self, size: u32) -> Result<u64> {
        let address = self.next_argument.wrapping_add(u64::from(size) - 1) & !(u64::from(size) - 1);
        (self.next_argument, self.count) = (address.wrapping_add(size.into()), self.count + 1);
        self.reader.integer(address, size)
    }

    fn number(&mut self, rest: &mut &[u8]) -> Result<i64> {
        let number = match take_while(rest, b"*") {
            [] => take_while(rest, b"0123456789")
                .iter()
                .fold(0i64, |n, digit| n.saturating_mul(10).saturating_add((digit - b'0').into())),
            _ => (self.argument(4)? as i32).into(),
        };
        if number.unsigned_abs() > MAX_WIDTH as u64 {
            bail!(Unsupported, "a `printf` width or precision of {number} is over {MAX_WIDTH}");
        }
        Ok(number)
    }

    fn conversion(&mut self, rest: &mut &[u8]) -> Result<Conversion> {
        let mut flags = take_while(rest, b"-+ #0").to_vec();
        let width = self.number(rest)?;
        flags.extend((width < 0).then_some(b'-'));
        let precision = match take_while(rest, b".") {
            [] => None,
            _ => usize::try_from(self.number(rest)?).ok(),
        };
        let size = match take_while(rest, b"hlzjt") {
            b"hh" => 1,
            b"h" => 2,
            b"" => 4,
            _ => 8,
        };
        Ok(Conversion { flags, width: width.unsigned_abs() as usize, precision, size })
    }

    fn print(&mut self, c: Conversion, letter: u8) -> Result<()> {
        let (prefix, body, zeros) = match letter {
            b'%' => (String::new(), vec![b'%'], false),
            b'c' => (String::new(), vec![self.argument(4)? as u8], false),
            b's' => match self.argument(8)? {
                0 => (String::new(), b"(null)".to_vec(), false),
                at => (
                    String::new(),
                    self.reader.string(at, c.precision.unwrap_or(usize::MAX))?,
                    false,
                ),
            },
            b'p' => match self.argument(8)? {
                0 => (String::new(), b"(nil)".to_vec(), false),
                address => ("0x".to_owned(), format!("{address:x}").into(), true),
            },
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let (prefix, digits) = c.integer(self.argument(c.size.max(4))?, letter);
                (prefix, digits.into(), c.precision.is_none())
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                let value = f64::from_bits(self.argument(8)?);
                let hexadecimal = letter.eq_ignore_ascii_case(&b'a') && value.is_finite();
                let prefix = c.sign(value.is_sign_negative()) + if hexadecimal { "0x" } else { "" };
                (
                    prefix,
                    c.float(value.abs(), letter.to_ascii_lowercase()).into(),
                    value.is_finite(),
                )
            }
            _ => bail!(Unsupported, "`printf` has no conversion `%{}`", letter.escape_ascii()),
        };
        let padding = c.width.saturating_sub(prefix.len() + body.len());
        let pad = |byte| vec![byte; padding];
        let mut field = match (c.has(b'-'), zeros && c.has(b'0')) {
            (true, _) => [prefix.into(), body, pad(b' ')],
            (false, true) => [prefix.into(), pad(b'0'), body],
            (false, false) => [pad(b' '), prefix.into(), body],
        }
        .concat();
        if letter.is_ascii_uppercase() {
            field.make_ascii_uppercase();
        }
        self.text.append(&mut field);
        Ok(())
    }
}

impl Conversion {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> String {
        let sign = if negative { Some(b'-') } else { b"+ ".iter().copied().find(|&f| self.has(f)) };
        sign.map(char::from).into_iter().collect()
    }

    /// Gives the sign or radix, and the digits.
    fn integer(&self, bits: u64, letter: u8) -> (String, String) {
        let unused = 64 - 8 * self.size;
        let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let digits = match letter {
            _ if unsigned == 0 => String::new(),
            b'd' | b'i' => signed.unsigned_abs().to_string(),
            b'u' => unsigned.to_string(),
            b'o' => format!("{unsigned:o}"),
            _ => format!("{unsigned:x}"),
        };
        let digits = format!("{digits:0>width$}", width = self.precision.unwrap_or(1));
        let prefix = match letter {
            b'd' | b'i' => self.sign(signed < 0),
            b'o' if self.has(b'#') && !digits.starts_with('0') => "0".to_owned(),
            b'x' | b'X' if self.has(b'#') && unsigned != 0 => "0x".to_owned(),
            _ => String::new(),
        };
        (prefix, digits)
    }

    /// Formats a value that is not negative, in lower case.
    fn float(&self, value: f64, letter: u8) -> String {
        let precision = self.precision.unwrap_or(6);
        let scientific = |precision: usize| {
            let text = format!("{value:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let decimal = |(digits, exponent): (String, i32)| (digits, format!("e{exponent:+03}"));
        let (mut digits, suffix) = match letter {
            _ if value.is_nan() => return "nan".to_owned(),
            _ if value.is_infinite() => return "inf".to_owned(),
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'e' => decimal(scientific(precision)),
            b'a' => self.hexadecimal(value),
            _ => match (scientific(precision.max(1) - 1), precision.max(1) as i32) {
                ((_, exponent), significant) if (-4..significant).contains(&exponent) => {
                    (format!("{value:.*}", (significant - 1 - exponent) as usize), String::new())
                }
                (parts, _) => decimal(parts),
            },
        };
        if !digits.contains('.') {
            digits.push('.');
        }
        if (letter == b'g' && !self.has(b'#')) || (letter == b'a' && self.precision.is_none()) {
            digits.truncate(digits.trim_end_matches('0').len());
        }
        if !self.has(b'#') {
            digits.truncate(digits.trim_end_matches('.').len());
        }
        digits + &suffix
    }

    fn hexadecimal(&self, value: f64) -> (String, String) {
        let (field, fraction) = (value.to_bits() >> 52, value.to_bits() & ((1 << 52) - 1));
        let exponent = if value == 0.0 { 0 } else { field.max(1) as i32 - 1023 };
        let digits = self.precision.unwrap_or(13);
        let unit = 1u64 << (52 - 4 * digits.min(13));
        let significand = u64::from(field != 0) << 52 | fraction;
        let (kept, twice_lost) = (significand / unit, significand % unit * 2);
        let rounded = (kept + u64::from(twice_lost + (kept & 1) > unit)) * unit;
        let fraction = format!("{:013x}", rounded & ((1 << 52) - 1));
        (format!("{}.{fraction:0<digits$.digits$}", rounded >> 52), format!("p{exponent:+}"))
    }
}
