//! Reads the tokens of a panic report. A faulty kernel may have written anything there.

use warplift_abi::report::{Header, Report, Token};

use super::format;

/// A report's tokens as text.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Message {
    pub text: String,
    /// `file:line:column`, if a token gave it.
    pub place: Option<String>,
    /// Whether it is that of a `gpu_assert!`.
    pub assertion: bool,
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
            Token::Assertion => {
                self.assertion = true;
                return words.take::<2>().map(drop);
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

#[cfg(test)]
mod tests {
    use warplift_abi::report::{MESSAGE_WORDS, Options, Style};

    use super::*;

    fn token(token: Token, payload: &[u64]) -> Vec<u64> {
        let header = Header { token, style: Style::Display, options: Options::NONE };
        [&header.to_words(), payload].concat()
    }

    fn text(kind: Token, text: &str) -> Vec<u64> {
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let words = text.as_bytes().chunks(8).map(word);
        token(kind, &[text.len() as u64].into_iter().chain(words).collect::<Vec<_>>())
    }

    fn decode(used: &[u64], len: u32) -> Message {
        let mut words = [0; MESSAGE_WORDS];
        words[..used.len()].copy_from_slice(used);
        let (block, thread) = ([0; 3], [0; 3]);
        Message::decode(&Report { complete: 1, len, truncated: 0, block, thread, site: 0, words })
    }

    fn sample() -> Vec<u64> {
        [
            token(Token::Place, &[12, 5]),
            text(Token::Text, "src/main.rs"),
            text(Token::Text, "détails: "),
            text(Token::QuotedText, "a\n"),
            token(Token::Signed, &[-3_i64 as u64, u64::MAX]),
            token(Token::Char, &['/'.into(), 0]),
            token(Token::Unsigned, &[0, 1]),
            token(Token::F32, &[(-0.1_f32).to_bits().into(), 0]),
            token(Token::F64, &[(-2.5_f64).to_bits(), 0]),
        ]
        .concat()
    }

    #[test]
    fn reads_every_token() {
        let Message { text, place, .. } = decode(&sample(), sample().len() as u32);
        assert_eq!(text, r#"détails: "a\n"-3/18446744073709551616-0.1-2.5"#);
        assert_eq!(place.as_deref(), Some("src/main.rs:12:5"));
    }

    #[test]
    fn survives_any_length_and_any_damaged_word() {
        let words = sample();
        assert!(
            decode(&words, words.len() as u32 - 1).text.ends_with("-0.1 [the rest is cut off]")
        );
        for len in (0..=words.len() as u32).chain([1001, u32::MAX]) {
            assert!(decode(&words, len).text.len() < 100);
        }
        for index in 0..words.len() {
            for junk in [0, 5, 7999, 0xd800, 1 << 63, u64::MAX] {
                let mut damaged = words.clone();
                damaged[index] = junk;
                assert!(decode(&damaged, u32::MAX).text.len() < 1 << 18);
            }
        }
    }
}
