//! PTX text to tokens, one at a time.

use std::fmt;

use super::MAX_NESTING;
use crate::Error;
use crate::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// A directive or modifier, without its dot.
    Dotted(&'a str),
    Number(&'a str),
    Text,
    Punct(char),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Token::Name(text) | Token::Number(text) => write!(f, "`{text:.80}`"),
            Token::Dotted(text) => write!(f, "`.{text:.80}`"),
            Token::Text => write!(f, "a string"),
            Token::Punct(c) => write!(f, "`{}`", c.escape_debug()),
            Token::End => write!(f, "the end of the text"),
        }
    }
}

/// A place in the text from which lexing can resume.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub offset: usize,
    pub line: u32,
}

/// A stream of tokens with one of look-ahead.
pub(super) struct Tokens<'a> {
    text: &'a str,
    cursor: usize,
    depth: usize,
    pub next: Token<'a>,
    /// Where `next` starts.
    pub position: Position,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, position: Position) -> Result<Self> {
        let mut tokens =
            Self { text, cursor: position.offset, depth: 0, next: Token::End, position };
        tokens.advance()?;
        Ok(tokens)
    }

    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.cursor + ahead).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, keep: impl Fn(u8) -> bool) {
        let rest = &self.text.as_bytes()[self.cursor..];
        self.cursor += rest.iter().position(|&byte| !keep(byte)).unwrap_or(rest.len());
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            match (self.byte(0), self.byte(1)) {
                (b'\n', _) => {
                    self.position.line += 1;
                    self.cursor += 1;
                }
                (b' ' | b'\t' | b'\r' | 0x0c, _) => self.cursor += 1,
                (b'/', b'/') => self.skip_while(|byte| byte != b'\n'),
                (b'/', b'*') => {
                    let Some((comment, _)) = self.text[self.cursor + 2..].split_once("*/") else {
                        return Err(self.invalid("a comment is never closed"));
                    };
                    self.position.line += comment.matches('\n').count() as u32;
                    self.cursor += comment.len() + 4;
                }
                _ => return Ok(()),
            }
        }
    }

    /// Takes the next token.
    pub fn advance(&mut self) -> Result<Token<'a>> {
        self.skip_blanks()?;
        let start = self.cursor;
        self.position.offset = start;
        let Some(first) = self.text[start..].chars().next() else {
            return Ok(std::mem::replace(&mut self.next, Token::End));
        };
        self.cursor += first.len_utf8();
        let token = match first {
            '.' if is_word(self.byte(0)) => {
                self.skip_while(is_word);
                while self.byte(0) == b':' && self.byte(1) == b':' {
                    self.cursor += 2;
                    self.skip_while(is_word);
                }
                Token::Dotted(&self.text[start + 1..self.cursor])
            }
            '0'..='9' => {
                self.skip_while(|byte| is_word(byte) || byte == b'.');
                let mantissa = self.text[start..self.cursor].strip_suffix(['e', 'E']);
                if matches!(self.byte(0), b'+' | b'-')
                    && mantissa.is_some_and(|m| m.bytes().all(|b| b.is_ascii_digit() || b == b'.'))
                {
                    self.cursor += 1;
                    self.skip_while(is_word);
                }
                Token::Number(&self.text[start..self.cursor])
            }
            '%' if !is_word(self.byte(0)) => Token::Punct('%'),
            'a'..='z' | 'A'..='Z' | '_' | '$' | '%' => {
                self.skip_while(is_word);
                Token::Name(&self.text[start..self.cursor])
            }
            '"' => {
                loop {
                    self.skip_while(|byte| !matches!(byte, b'"' | b'\\' | b'\n'));
                    match (self.byte(0), self.byte(1)) {
                        (b'\\', b'"' | b'\\') => self.cursor += 2,
                        (b'\\', _) => self.cursor += 1,
                        (b'"', _) => break,
                        _ => return Err(self.invalid("a string is never closed")),
                    }
                }
                self.cursor += 1;
                Token::Text
            }
            other => Token::Punct(other),
        };
        Ok(std::mem::replace(&mut self.next, token))
    }

    pub fn invalid(&self, message: impl fmt::Display) -> Error {
        error!(InvalidPtx, "{message}").on_line(self.position.line)
    }

    pub fn unsupported(&self, what: impl fmt::Display) -> Error {
        error!(Unsupported, "the simulator does not support {what}").on_line(self.position.line)
    }

    pub fn expected(&self, what: impl fmt::Display) -> Error {
        self.invalid(format_args!("expected {what}, found {}", self.next))
    }

    /// Takes the next token if it is `token`.
    pub fn take(&mut self, token: Token<'_>) -> Result<bool> {
        let found = self.next == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn eat(&mut self, punct: char) -> Result<bool> {
        self.take(Token::Punct(punct))
    }

    pub fn expect(&mut self, punct: char) -> Result<()> {
        if self.eat(punct)? { Ok(()) } else { Err(self.expected(Token::Punct(punct))) }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        let Token::Name(name) = self.next else { return Err(self.expected("a name")) };
        self.advance()?;
        Ok(name)
    }

    /// Runs `parse` one level deeper, within the limit that keeps recursion safe.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.unsupported(format_args!("nesting deeper than {MAX_NESTING}")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Parses items between commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close)? {
            if !items.is_empty() && !self.eat(',')? {
                return Err(self.expected(format_args!("`,` or `{close}`")));
            }
            items.push(self.nested(&mut item)?);
        }
        Ok(items)
    }

    /// Skips tokens up to and including `close`.
    pub fn skip_past(&mut self, close: char) -> Result<()> {
        while !self.eat(close)? {
            if self.advance()? == Token::End {
                return Err(self.expected(Token::Punct(close)));
            }
        }
        Ok(())
    }
}
