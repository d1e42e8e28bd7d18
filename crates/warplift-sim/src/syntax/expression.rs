//! Literals and constant expressions.

use super::Ty;
use super::lexer::{Token, Tokens};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Constant {
    Integer(u64),
    /// The bits of a `0f` literal.
    Single(u32),
    Double(f64),
}

impl Constant {
    /// The constant as a value of `ty`, if PTX allows it there.
    pub fn bits(self, ty: Ty) -> Option<u64> {
        match (self, ty) {
            (Self::Integer(value), Ty::Pred) => Some(u64::from(value != 0)),
            (Self::Integer(value), _) if ty.is_integer() || ty.is_bits() => Some(value),
            (Self::Single(bits), Ty::F32 | Ty::B32) => Some(bits.into()),
            (Self::Single(bits), Ty::F64) => Some(f64::from(f32::from_bits(bits)).to_bits()),
            (Self::Double(value), Ty::F32) => Some((value as f32).to_bits().into()),
            (Self::Double(value), Ty::F64 | Ty::B64) => Some(value.to_bits()),
            _ => None,
        }
    }
}

fn literal(text: &str) -> Option<Constant> {
    let integer = |digits: &str, radix| {
        let digits = digits.strip_suffix('U').unwrap_or(digits);
        u64::from_str_radix(digits, radix).ok().map(Constant::Integer)
    };
    match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => integer(digits, 16),
        Some(("0b" | "0B", digits)) => integer(digits, 2),
        Some(("0f" | "0F", digits)) if digits.len() == 8 => {
            u32::from_str_radix(digits, 16).ok().map(Constant::Single)
        }
        Some(("0d" | "0D", digits)) if digits.len() == 16 => {
            u64::from_str_radix(digits, 16).ok().map(|bits| Constant::Double(f64::from_bits(bits)))
        }
        _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Constant::Double),
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

/// Binary operators from the loosest to the tightest. `<` and `>` stand for the shifts.
const OPERATORS: [&str; 6] = ["|", "^", "&", "<>", "+-", "*/%"];

impl Tokens<'_> {
    pub fn constant(&mut self) -> Result<Constant> {
        self.binary(0)
    }

    pub fn integer(&mut self) -> Result<u64> {
        match self.constant()? {
            Constant::Integer(value) => Ok(value),
            _ => Err(self.invalid("expected an integer, found a float")),
        }
    }

    /// The `+4` or `-4` that may follow a name.
    pub fn displacement(&mut self) -> Result<u64> {
        if matches!(self.next, Token::Punct('+' | '-')) { self.integer() } else { Ok(0) }
    }

    fn binary(&mut self, loosest: usize) -> Result<Constant> {
        let mut left = self.unary()?;
        while let Token::Punct(operator) = self.next
            && let Some(level) = OPERATORS.iter().position(|level| level.contains(operator))
            && level >= loosest
        {
            self.advance()?;
            if matches!(operator, '<' | '>') && !self.eat(operator)? {
                return Err(self.unsupported("comparisons in constant expressions"));
            }
            let (Constant::Integer(a), Constant::Integer(b)) = (left, self.binary(level + 1)?)
            else {
                return Err(self.unsupported("arithmetic on float constants"));
            };
            // Where signed and unsigned arithmetic agree, an operand's type need not be tracked.
            let plain = (a | b) >> 63 == 0;
            left = Constant::Integer(match operator {
                '|' => a | b,
                '^' => a ^ b,
                '&' => a & b,
                '+' => a.wrapping_add(b),
                '-' => a.wrapping_sub(b),
                '*' => a.wrapping_mul(b),
                '<' if b < 64 => a << b,
                '>' if plain && b < 64 => a >> b,
                '/' if plain && b != 0 => a / b,
                '%' if plain && b != 0 => a % b,
                _ => return Err(self.unsupported(format_args!("`{operator}` on {a:#x}, {b:#x}"))),
            });
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Constant> {
        use Constant::*;
        let value = match self.next {
            Token::Number(text) => literal(text).ok_or_else(|| self.expected("a valid number"))?,
            Token::Name("WARP_SZ") => Integer(32),
            Token::Punct('(') => {
                self.advance()?;
                let value = self.nested(Self::constant)?;
                self.expect(')')?;
                return Ok(value);
            }
            Token::Punct(operator @ ('+' | '-' | '~' | '!')) => {
                self.advance()?;
                return match (operator, self.nested(Self::unary)?) {
                    ('+', value) => Ok(value),
                    ('-', Integer(value)) => Ok(Integer(value.wrapping_neg())),
                    ('-', Single(bits)) => Ok(Single(bits ^ 1 << 31)),
                    ('-', Double(value)) => Ok(Double(-value)),
                    ('~', Integer(value)) => Ok(Integer(!value)),
                    ('!', Integer(value)) => Ok(Integer(u64::from(value == 0))),
                    _ => Err(self.invalid(format_args!("`{operator}` needs an integer"))),
                };
            }
            _ => return Err(self.expected("a number")),
        };
        self.advance()?;
        Ok(value)
    }
}
