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

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Favours round and special values.
    fn any_float(random: &mut Rng) -> f64 {
        let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, -f64::INFINITY, 1e16, 0.5];
        match random.u8(..3) {
            0 => special[random.usize(..special.len())],
            1 => f64::from(random.u16(..2000)) / 8.0 - 100.0,
            _ => f64::from_bits(random.u64(..)),
        }
    }

    /// Reads the options of a format such as `é^+#0w$.p$`.
    fn options(spec: &str, width: u16, precision: u16) -> Options {
        let flag = |mark, flag| if spec.contains(mark) { flag } else { 0 };
        let align = ['<', '>', '^'].iter().position(|&mark| spec.contains(mark)).unwrap_or(3);
        let flags = u32::from(if spec.contains('é') { 'é' } else { ' ' })
            | (align as u32) << Options::ALIGN_SHIFT
            | flag("+", Options::PLUS)
            | flag("#", Options::ALTERNATE)
            | flag("0", Options::ZERO_PAD)
            | flag("w$", Options::WIDTH)
            | flag("p$", Options::PRECISION)
            | flag("x?", DEBUG_LOWER_HEX)
            | flag("X?", DEBUG_UPPER_HEX);
        Options { flags, width, precision }
    }

    /// Compares `$ours` with `format!` for each of the formats, in each of the styles.
    macro_rules! compare {
        ($ours:expr, $value:expr, $sizes:expr, $($letter:literal $style:ident)*) => {$(
            compare!(@ $ours, $value, $sizes, $letter $style:
                "" "+" "#" "w$" "<w$" "é^w$" "é>+#w$" "0w$" "é<+#0w$" ".p$" "+0w$.p$" "é^#w$.p$");
        )*};
        (@ $ours:expr, $value:expr, $sizes:expr, $letter:literal $style:ident: $($spec:literal)*) => {$(
            let (value, (w, p), spec) = ($value, $sizes, concat!($spec, $letter));
            // Empty strings keep both sizes in use, whatever the format.
            let expected = format!(
                concat!("{0:", $spec, $letter, "}{1:.w$}{1:.p$}"),
                value, "", w = usize::from(w), p = usize::from(p)
            );
            assert_eq!($ours(value, Style::$style, options(spec, w, p)), expected, "{spec} {w} {p}");
        )*};
    }

    #[test]
    fn agrees_with_core_on_every_style_and_option() {
        let mut random = Rng::with_seed(1);
        for _ in 0..500 {
            let sizes = (random.u16(..50), random.u16(..12));
            let n = random.i128(..) >> random.u32(..128);
            let x = any_float(&mut random);
            compare!(integer, n, sizes, "" Display "?" Debug "x?" Debug "X?" Debug "x" LowerHex
                "X" UpperHex "o" Octal "b" Binary "e" LowerExp "E" UpperExp);
            compare!(|n, s, o| integer(u128::from(n), s, o), n as u32, sizes,
                "" Display "x" LowerHex "e" LowerExp);
            compare!(float, x, sizes, "" Display "?" Debug "e" LowerExp "E" UpperExp);
            compare!(float, x as f32, sizes, "" Display "?" Debug "e" LowerExp);
            let c = ['a', 'é', '\n', '\'', '🦀'][random.usize(..5)];
            compare!(character, c, sizes, "" Display "?" Debug);
            let s = ["", "naïve 🦀 text", "a\"b"][random.usize(..3)];
            compare!(|s, _, o| text(s, o), s, sizes, "" Display);
            compare!(|s: &str, _, _| format!("{s:?}"), s, sizes, "?" Debug);
        }
    }

    #[test]
    fn the_largest_precision_does_not_panic() {
        let digits = float(1.5_f64, Style::LowerExp, options(".p$", 0, u16::MAX));
        assert!(digits.starts_with("1.500") && digits.ends_with("e0"));
    }
}
