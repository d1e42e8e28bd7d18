//! The file in which a crate ships its compiled kernels, for builds by plain Cargo.
//!
//! It opens with [`HEADING`]. A line follows for each source file: its [`fingerprint`] in
//! hexadecimal, a space, and its path from the package's root. Then come an empty line and an image,
//! whose keys are [`key`]s of Rust paths, since a `TypeId` differs between builds.

/// The first line.
pub const HEADING: &str = "warplift kernels 1\n";

/// FNV-1a, which no release of Rust changes.
fn hash<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> u128 {
    const BASIS: u128 = 0x6c62272e07bb014262b821756295c58d;
    const PRIME: u128 = 1 << 88 | 0x13b;
    bytes.into_iter().fold(BASIS, |sum, &byte| (sum ^ u128::from(byte)).wrapping_mul(PRIME))
}

/// What changes with a source file's text, but not with how it was saved.
pub fn fingerprint(text: &[u8]) -> u128 {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    hash(text.iter().filter(|&&byte| byte != b'\r'))
}

/// The key of the kernel or the constant whose path is these parts, joined.
pub fn key(parts: &[&str]) -> u128 {
    hash(parts.iter().flat_map(|part| part.as_bytes()))
}

/// A file's lines of sources, and its image.
pub fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    file.starts_with(HEADING.as_bytes()).then_some(())?;
    let rest = &file[HEADING.len() - 1..];
    let end = rest.windows(2).position(|pair| pair == b"\n\n")?;
    Some((str::from_utf8(&rest[1..=end]).ok()?, &rest[end + 2..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_the_same_however_it_was_saved() {
        assert_eq!(fingerprint("\u{feff}a\r\nb".as_bytes()), fingerprint(b"a\nb"));
        assert_ne!(fingerprint(b"a\nb"), fingerprint(b"a\nc"));
        // The published value for this text.
        assert_eq!(key(&["", "a"]), 0xd228cb696f1a8caf78912b704e4a8964);
    }

    #[test]
    fn splits_a_file_with_and_without_sources() {
        let file = b"warplift kernels 1\n1f src/lib.rs\n\nimage\n\n";
        assert_eq!(split(file), Some(("1f src/lib.rs\n", &b"image\n\n"[..])));
        assert_eq!(split(b"warplift kernels 1\n\nimage"), Some(("", &b"image"[..])));
        assert_eq!(split(b"warplift kernels 2\n\nimage"), None);
    }
}
