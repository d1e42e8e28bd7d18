//! Reads the tokens of a panic report. A faulty kernel may have written anything there.

use warplift_abi::report::{Header, Report, Token};

use super::format;

/// A report's tokens as text.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Message {
    pub text: String,
    /// `file:line:column`, if a token gave it.
    pub place: Option<String>,
}

impl Message {
    pub fn decode(report: &Report) -> Self {
        let mut words = Words(report.words.get(..report.len as usize).unwrap_or(&report.words));
        let mut message = Self::default();
        let mut whole = true;
        while whole && !words.0.is_empty() {
            whole = message.take_token(&mut words).is_some();
        }
        if !whole || report.truncated != 0 {
            message.text += " [the rest is cut off]";
        }
        message
    }

    fn take_token(&mut self, words: &mut Words<'_>) -> Option<()> {
        let Header { token, style, options } = Header::from_words(words.take()?)?;
        let wide = |[low, high]: [u64; 2]| u128::from(low) | u128::from(high) << 64;
        self.text += &match token {
            Token::Text => format::text(&words.text()?, options),
            Token::QuotedText => format!("{:?}", words.text()?),
            Token::Place => {
                let [line, column, _, _] = words.take()?;
                self.place = Some(format!("{}:{line}:{column}", words.text()?));
                return Some(());
            }
            Token::Bounds => {
                let [index, len] = words.take()?;
                format!("index out of bounds: the len is {len} but the index is {index}")
            }
            Token::Unsigned => format::integer(wide(words.take()?), style, options),
            Token::Signed => format::integer(wide(words.take()?) as i128, style, options),
            Token::F32 => format::float(f32::from_bits(wide(words.take()?) as u32), style, options),
            Token::F64 => format::float(f64::from_bits(wide(words.take()?) as u64), style, options),
            Token::Char => {
                format::character(char::from_u32(wide(words.take()?) as u32)?, style, options)
            }
        };
        Some(())
    }
}

struct Words<'a>(&'a [u64]);

impl Words<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u64; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    /// A length and that many bytes, or as many of them as there are.
    fn text(&mut self) -> Option<String> {
        let [len] = self.take()?;
        let (taken, rest) = self.0.split_at((len.div_ceil(8) as usize).min(self.0.len()));
        self.0 = rest;
        let bytes: Vec<_> = taken.iter().flat_map(|w| w.to_le_bytes()).take(len as usize).collect();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}
