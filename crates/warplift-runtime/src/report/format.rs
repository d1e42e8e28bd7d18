//! Formats a value as `core::fmt` does, with options that are known only at run time.
//!
//! Stable Rust can't build a `Formatter` from options. So `format!` makes the digits, and the sign,
//! prefix and padding, which are the same for every number, are added here.

use std::fmt::{Binary, Debug, Display, LowerExp, LowerHex, Octal, UpperExp, UpperHex};

use warplift_abi::report::{Options, Style};

/// The flags of `{:x?}` and `{:X?}`.
const DEBUG_LOWER_HEX: u32 = 1 << 25;
const DEBUG_UPPER_HEX: u32 = 1 << 26;

const LEFT: u32 = 0;
const RIGHT: u32 = 1;

fn has(options: Options, flag: u32) -> bool {
    options.flags & flag != 0
}

fn precision(options: Options) -> Option<usize> {
    has(options, Options::PRECISION).then_some(options.precision.into())
}

/// How many characters `text` is short of the width.
fn shortfall(text: &str, options: Options) -> usize {
    let width = if has(options, Options::WIDTH) { options.width.into() } else { 0_usize };
    width.saturating_sub(text.chars().count())
}

fn pad(text: &str, options: Options, default: u32) -> String {
    let missing = shortfall(text, options);
    let align = options.flags >> Options::ALIGN_SHIFT & 3;
    let before = match if align == 3 { default } else { align } {
        LEFT => 0,
        RIGHT => missing,
        _ => missing / 2,
    };
    let fill = String::from(char::from_u32(options.flags & Options::FILL).unwrap_or(' '));
    [&fill.repeat(before), text, &fill.repeat(missing - before)].concat()
}

pub(super) fn text(text: &str, options: Options) -> String {
    let kept: String = text.chars().take(precision(options).unwrap_or(usize::MAX)).collect();
    pad(&kept, options, LEFT)
}

pub(super) fn character(value: char, style: Style, options: Options) -> String {
    match style {
        Style::Debug => format!("{value:?}"),
        _ => text(&value.to_string(), options),
    }
}

pub(super) fn integer<T>(value: T, style: Style, options: Options) -> String
where
    T: Display + Debug + LowerExp + UpperExp + LowerHex + UpperHex + Octal + Binary,
{
    let (prefix, digits) = match style {
        Style::Debug if has(options, DEBUG_LOWER_HEX) => ("0x", format!("{value:x}")),
        Style::Debug if has(options, DEBUG_UPPER_HEX) => ("0x", format!("{value:X}")),
        Style::LowerHex => ("0x", format!("{value:x}")),
        Style::UpperHex => ("0x", format!("{value:X}")),
        Style::Octal => ("0o", format!("{value:o}")),
        Style::Binary => ("0b", format!("{value:b}")),
        _ => return float(value, style, options),
    };
    number(if has(options, Options::ALTERNATE) { prefix } else { "" }, &digits, options)
}

/// Formats a number in decimal.
pub(super) fn float<T>(value: T, style: Style, options: Options) -> String
where
    T: Display + Debug + LowerExp + UpperExp,
{
    // `core` itself panics on an exponent with the largest precision.
    let places = precision(options).map(|places| places.min(usize::from(u16::MAX) - 1));
    let digits = match (style, places) {
        (Style::LowerExp, None) => format!("{value:e}"),
        (Style::LowerExp, Some(places)) => format!("{value:.places$e}"),
        (Style::UpperExp, None) => format!("{value:E}"),
        (Style::UpperExp, Some(places)) => format!("{value:.places$E}"),
        (Style::Debug, None) => format!("{value:?}"),
        (_, None) => format!("{value}"),
        (_, Some(places)) => format!("{value:.places$}"),
    };
    number("", &digits, options)
}

fn number(prefix: &str, signed: &str, options: Options) -> String {
    let (sign, digits) = match signed.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None if has(options, Options::PLUS) && signed != "NaN" => ("+", signed),
        None => ("", signed),
    };
    let plain = [sign, prefix, digits].concat();
    if has(options, Options::ZERO_PAD) {
        [sign, prefix, &"0".repeat(shortfall(&plain, options)), digits].concat()
    } else {
        pad(&plain, options, RIGHT)
    }
}
