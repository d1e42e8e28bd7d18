//! A kernel's `printf`, whose arguments lie naturally aligned in a buffer. As on a GPU, the host's C
//! library formats each.

use std::ffi::{CString, c_int};

use super::service::Reader;
use crate::error::{Result, bail};

/// The widest field, and the greatest precision.
const MAX_WIDTH: usize = 60_000;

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
            printer.convert(&mut rest)?;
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

    fn number(&mut self, rest: &mut &[u8]) -> Result<c_int> {
        let number = match take_while(rest, b"*") {
            [] => take_while(rest, b"0123456789")
                .iter()
                .fold(0i64, |n, digit| n.saturating_mul(10).saturating_add((digit - b'0').into())),
            _ => (self.argument(4)? as i32).into(),
        };
        if number.unsigned_abs() > MAX_WIDTH as u64 {
            bail!(Unsupported, "a `printf` width or precision of {number} is over {MAX_WIDTH}");
        }
        Ok(number as c_int)
    }

    /// Prints one conversion, such as the `-08.3lld` that follows a `%`.
    fn convert(&mut self, rest: &mut &[u8]) -> Result<()> {
        let flags = take_while(rest, b"-+ #0").escape_ascii();
        let width = self.number(rest)?;
        let precision = if take_while(rest, b".").is_empty() { -1 } else { self.number(rest)? };
        let length = take_while(rest, b"hlzjt");
        let letter = rest.split_off_first().copied().unwrap_or(b'%');
        // An `f64` has at most 309 digits before its point.
        let digits = precision.max(0) as usize + 400;
        macro_rules! print {
            ($length:expr, $room:expr, $precision:expr, $value:expr) => {{
                let format = format!("%{flags}*.*{}{}\0", $length, char::from(letter));
                let mut field = vec![0_u8; width.unsigned_abs() as usize + $room];
                let (to, value) = (field.as_mut_ptr().cast(), $value);
                // SAFETY: the format takes two `int`s and the value, and the size is the buffer's.
                let len = unsafe {
                    libc::snprintf(
                        to,
                        field.len(),
                        format.as_ptr().cast(),
                        width,
                        $precision,
                        value,
                    )
                };
                self.text.extend(field.iter().take(len.max(0) as usize));
            }};
        }
        match letter {
            b'%' => self.text.push(b'%'),
            b'c' => print!("", digits, -1, self.argument(4)? as c_int),
            b'p' => print!("", digits, -1, self.argument(8)? as *const u8),
            b's' => {
                let text = match self.argument(8)? {
                    0 => b"(null)".to_vec(),
                    at => self.reader.string(at, precision.try_into().unwrap_or(usize::MAX))?,
                };
                let text = CString::new(text).unwrap_or_default();
                print!("", text.count_bytes() + 1, -1, text.as_ptr());
            }
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => match length {
                b"" | b"h" | b"hh" => {
                    print!(length.escape_ascii(), digits, precision, self.argument(4)? as c_int)
                }
                _ => print!("ll", digits, precision, self.argument(8)?),
            },
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                print!("", digits, precision, f64::from_bits(self.argument(8)?))
            }
            _ => bail!(Unsupported, "`printf` has no conversion `%{}`", letter.escape_ascii()),
        }
        Ok(())
    }
}
