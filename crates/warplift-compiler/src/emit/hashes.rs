//! Hashes that stand for things in the code. Two things must never share one.

use std::collections::HashMap;

use crate::Diagnostic;

/// What each hash so far stands for.
#[derive(Default)]
pub struct Hashes(HashMap<u128, Vec<u8>>);

impl Hashes {
    /// Records that `hash` stands for `identity`, one of `what`.
    pub fn claim(&mut self, hash: u128, identity: &[u8], what: &str) -> Result<(), Diagnostic> {
        if self.0.entry(hash).or_insert_with(|| identity.to_vec()) == identity {
            return Ok(());
        }
        let message = format!("two {what} have the hash {hash:x}, so they can't both be named");
        Err(Diagnostic::unsupported(message).help("change either of them in any way"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collision_is_an_error_and_a_repeat_is_not() {
        let mut hashes = Hashes::default();
        assert!(hashes.claim(0xab, b"one", "constants").is_ok());
        assert!(hashes.claim(0xab, b"one", "constants").is_ok());
        let error = hashes.claim(0xab, b"two", "constants").unwrap_err();
        assert!(error.message.starts_with("two constants have the hash ab"));
    }
}
