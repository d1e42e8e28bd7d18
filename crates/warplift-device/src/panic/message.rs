//! What the compiler calls in place of `core::fmt` while a panic's message is written.
//!
//! The types here mirror private ones of `core::fmt`. `transmute` checks their sizes, and the run
//! tests compare messages with the host's.

use core::fmt::{self, Formatter, Write};
use core::mem::transmute;
use core::ptr::NonNull;

use warplift_abi::report::{Options, Style, Token};

use super::record;

/// Writes to the panic report.
struct Recorder;

/// Gives the recorder an address that no other writer has.
static ANCHOR: u8 = 0;

#[inline(always)]
fn anchor() -> *mut Recorder {
    (&raw const ANCHOR).cast_mut().cast()
}

/// The writer of the report, which this thread must have opened.
#[inline(always)]
pub fn recorder() -> &'static mut dyn Write {
    // SAFETY: a reference to a zero-sized value needs only an aligned address.
    unsafe { &mut *anchor() }
}

impl Write for Recorder {
    #[inline(always)]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        record::text(Token::Text, Options::NONE, text);
        Ok(())
    }

    #[inline(always)]
    fn write_char(&mut self, c: char) -> fmt::Result {
        record::value(Token::Char, Style::Display, Options::NONE, [c.into(), 0]);
        Ok(())
    }
}

struct FormatterParts<'a> {
    options: Options,
    writer: &'a mut dyn Write,
}

#[derive(Clone, Copy)]
#[expect(dead_code, reason = "`format_args!` makes them")]
enum Argument {
    Value { value: NonNull<()>, format: unsafe fn(NonNull<()>, &mut Formatter<'_>) -> fmt::Result },
    Count(u16),
}

// The compiler turns `fmt::write` of a known template into a chain of these.
substitute! {
    "warplift.format.text" => write_text;
    "warplift.format.argument" => write_argument;
}

#[inline(always)]
fn write_text(failed: bool, writer: &mut dyn Write, text: &str) -> bool {
    failed || writer.write_str(text).is_err()
}

/// Bit 0 of `indirect` makes the width the index of the argument that holds it; bit 1, the precision.
#[inline(always)]
unsafe fn write_argument(
    failed: bool,
    writer: &mut dyn Write,
    arguments: *const Argument,
    index: usize,
    options: u64,
    indirect: u64,
) -> bool {
    // SAFETY: the template names only arguments that are there.
    let argument = |index: usize| unsafe { arguments.wrapping_add(index).read() };
    let count = |bit: u64, field: u16| match (indirect & bit != 0).then(|| argument(field.into())) {
        Some(Argument::Count(count)) => count,
        _ => field,
    };
    let (width, precision) = (count(1, (options >> 32) as u16), count(2, (options >> 48) as u16));
    let options = Options { flags: options as u32, width, precision };
    let (false, Argument::Value { value, format }) = (failed, argument(index)) else { return true };
    let parts = FormatterParts { options, writer };
    // SAFETY: the types have the same fields, and `format` is the one that was made for `value`.
    unsafe { format(value, &mut transmute::<FormatterParts<'_>, Formatter<'_>>(parts)).is_err() }
}

/// A formatter's options, if it writes straight to the report.
#[inline(always)]
fn recording(formatter: &Formatter<'_>) -> Option<Options> {
    // SAFETY: the types have the same fields.
    let parts = unsafe { &*core::ptr::from_ref(formatter).cast::<FormatterParts<'_>>() };
    core::ptr::addr_eq(parts.writer, anchor()).then_some(parts.options)
}

/// Stands a recorder in for a primitive's formatter. It calls the real one for any other writer.
macro_rules! recorder {
    ($ty:ty, $style:ident, $token:ident, |$value:ident| $bits:expr) => {
        const _: () = {
            #[inline(always)]
            fn record(value: &$ty, formatter: &mut Formatter<'_>) -> fmt::Result {
                let Some(options) = recording(formatter) else {
                    return fmt::$style::fmt(value, formatter);
                };
                let $value = *value;
                let bits: u128 = $bits;
                let words = [bits as u64, (bits >> 64) as u64];
                record::value(Token::$token, Style::$style, options, words);
                Ok(())
            }
    substitute!(@row "", <$ty as fmt::$style>::fmt as *const (), record, true);
        };
    };
}

/// An integer's `Debug` is inline, and calls one of these.
macro_rules! integers {
    ($($unsigned:ty, $signed:ty;)*) => {$(
        integers!(@styles $unsigned, $signed, Unsigned, Signed, $signed: Display LowerExp UpperExp);
        integers!(@styles $unsigned, $signed, Unsigned, Unsigned, $unsigned: LowerHex UpperHex Octal Binary);
    )*};
    (@styles $unsigned:ty, $signed:ty, $token:ident, $signed_token:ident, $shown:ty: $($style:ident)*) => {$(
        recorder!($unsigned, $style, $token, |value| value as u128);
        recorder!($signed, $style, $signed_token, |value| value as $shown as u128);
    )*};
}

integers! {
    u8, i8;
    u16, i16;
    u32, i32;
    u64, i64;
    usize, isize;
    u128, i128;
}

macro_rules! floats {
    ($($style:ident)*) => {$(
        recorder!(f32, $style, F32, |value| value.to_bits().into());
        recorder!(f64, $style, F64, |value| value.to_bits().into());
    )*};
}

floats!(Display Debug LowerExp UpperExp);
recorder!(char, Display, Char, |value| value.into());
recorder!(char, Debug, Char, |value| value.into());

/// What `str`, `bool` and most names are shown by.
#[inline(always)]
fn pad(formatter: &mut Formatter<'_>, text: &str) -> fmt::Result {
    let Some(options) = recording(formatter) else { return formatter.pad(text) };
    record::text(Token::Text, options, text);
    Ok(())
}

#[inline(always)]
fn quote(text: &str, formatter: &mut Formatter<'_>) -> fmt::Result {
    let Some(options) = recording(formatter) else { return fmt::Debug::fmt(text, formatter) };
    record::text(Token::QuotedText, options, text);
    Ok(())
}

substitute!(@row "", Formatter::pad as *const (), pad, true);
substitute!(@row "", <str as fmt::Debug>::fmt as *const (), quote, true);
