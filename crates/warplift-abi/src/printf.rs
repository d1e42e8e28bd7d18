//! The bytes of one call of `gpu_printf!`. Its values travel raw, and the host formats them.

/// An argument, or the template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// An integer that is not negative.
    Natural(u128),
    /// The magnitude of one that is.
    Negative(u128),
    /// An `f32`.
    F32(f32),
    /// An `f64`.
    F64(f64),
    /// A string.
    Text(&'a str),
}

/// Writes a template in C's notation, and its arguments. Each is a tag, the number of bytes that
/// hold a number, those bytes, and for text that many more.
#[inline(always)]
pub fn encode(values: &[Value<'_>], mut write: impl FnMut(&[u8])) {
    for value in values {
        let (tag, number, text) = match *value {
            Value::Natural(number) => (0, number, ""),
            Value::Negative(number) => (1, number, ""),
            Value::F32(number) => (2, number.to_bits().into(), ""),
            Value::F64(number) => (3, number.to_bits().into(), ""),
            Value::Text(text) => (4, text.len() as u128, text),
        };
        let len = 16_usize.saturating_sub(number.leading_zeros() as usize / 8);
        write(&[tag, len as u8]);
        write(&number.to_le_bytes()[..len]);
        write(text.as_bytes());
    }
}

/// Takes one value off the front of what [`encode`] wrote, if it starts with one.
pub fn decode<'a>(bytes: &mut &'a [u8]) -> Option<Value<'a>> {
    let &[tag, len] = bytes.split_off(..2)? else { return None };
    let digits = bytes.split_off(..len.into())?.iter().rev();
    let number = digits.fold(0, |high, &byte| high << 8 | u128::from(byte));
    Some(match tag {
        0 => Value::Natural(number),
        1 => Value::Negative(number),
        2 => Value::F32(f32::from_bits(number as u32)),
        3 => Value::F64(f64::from_bits(number as u64)),
        4 => Value::Text(str::from_utf8(bytes.split_off(..number as usize)?).ok()?),
        _ => return None,
    })
}
