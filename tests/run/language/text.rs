//! `core`'s strings, parsing and formatting, much of which comes prebuilt for the host.

use std::fmt::Write;
use std::net::Ipv6Addr;

use crate::differential::{Bits, log, noise, same};

/// Texts as a kernel's inputs, padded with NULs.
fn padded(texts: &[&str]) -> Vec<[u8; 96]> {
    let pad = |text: &&str| std::array::from_fn(|i| text.as_bytes().get(i).copied().unwrap_or(0));
    texts.iter().map(pad).collect()
}

fn unpadded(bytes: &[u8]) -> &str {
    std::ffi::CStr::from_bytes_until_nul(bytes).unwrap().to_str().unwrap()
}

#[test]
fn searching_and_splitting() {
    let texts = [
        "",
        "  a needle ",
        "Ünïcödé ß, 漢字 and 🦀,\r\nover two lines that are long enough for a needle",
        "only ASCII, and at such length that the wide paths are taken: neadle, needle!",
    ];
    same(&padded(&texts), |bytes, log| {
        let text = unpadded(bytes);
        log!(log, text.trim(), text.chars().count(), text.is_ascii(), text.lines().last());
        log!(log, text.contains("needle"), text.find("needle"), text.rfind("an"), text.find('🦀'));
        log!(log, text.split(',').nth(1), text.split_whitespace().count(), text.get(1..5));
        log!(
            log,
            text.eq_ignore_ascii_case("  A NEEDLE "),
            text.cmp("only"),
            text.encode_utf16().last()
        );
        log!(log, str::from_utf8(&bytes[..20]).map_err(|error| error.valid_up_to()));
        for c in text.chars().take(16) {
            log!(log, c.is_alphabetic(), c.is_numeric(), c.to_uppercase().last(), c.to_digit(16));
        }
    });
}

#[test]
fn parsing() {
    let texts = [
        "",
        "-0",
        "255",
        "-129",
        "ff",
        "true",
        "1e-320",
        "3.4028236e38",
        "nan",
        "0.1",
        "2001:db8::1",
        "340282366920938463463374607431768211455",
        "9007199254740993.00000000000000000000000000000000000000000000001",
    ];
    same(&padded(&texts), |bytes, log| {
        let text = unpadded(bytes);
        log!(log, text.parse::<u8>().ok(), text.parse::<i64>().ok(), text.parse::<u128>().ok());
        log!(log, i16::from_str_radix(text, 16).ok(), text.parse::<bool>().ok());
        log!(log, text.parse().ok().map(f32::bits), text.parse().ok().map(f64::bits));
        log!(log, text.parse::<Ipv6Addr>().ok());
    });
}

#[derive(Debug)]
#[expect(dead_code, reason = "only formatting reads the fields")]
struct Record<'a> {
    name: &'a str,
    parts: [Option<(i8, char)>; 2],
}

#[test]
fn formatting() {
    same(&noise::<2>(6), |&[a, b], log| {
        let wide = (u128::from(a) * u128::from(b)) as i128;
        let width = b as usize % 12;
        write!(log, "{a} {wide} {:#06x} {:+>width$b} {:e}", a as u8, b as i8, a as u32).unwrap();
        let (double, single) = (f64::from_bits(a), b as f32 / 1e17);
        write!(log, "{double:e} {single} {single:9.3} {:?}", f32::from_bits(b as u32)).unwrap();
        let record = Record { name: "tab\t\u{300}é", parts: [None, Some((a as i8, '\n'))] };
        write!(log, "{record:?} {record:#x?} {:^7.2}", record.name).unwrap();
    });
}
