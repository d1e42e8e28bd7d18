//! Compares a kernel's output with the CPU's answer.

use std::fmt::Debug;

use crate::Result;

/// About how many elements of a long output are checked.
const SAMPLES: usize = 8192;

/// Whether `got` is `expected`, but for the rounding of terms whose sizes add up to `scale`.
pub fn is_close(got: f32, expected: f64, scale: f64) -> bool {
    (f64::from(got) - expected).abs() <= 1e-4 * scale.abs()
}

/// Fails if more than the fraction `tolerance` of the elements fail `is_ok(index, element)`.
///
/// A long output is checked at its ends and at seeded random places.
pub fn check<T: Copy + Debug>(
    what: &str,
    got: &[T],
    tolerance: f64,
    is_ok: impl Fn(usize, T) -> bool,
) -> Result {
    let mut random = fastrand::Rng::with_seed(2);
    let places: Vec<usize> = match got.len() {
        len @ ..=SAMPLES => (0..len).collect(),
        len => (2..SAMPLES).map(|_| random.usize(..len)).chain([0, len - 1]).collect(),
    };
    let wrong: Vec<usize> = places.iter().copied().filter(|&at| !is_ok(at, got[at])).collect();
    if wrong.len() as f64 > tolerance * places.len() as f64 {
        let (count, checked, at) = (wrong.len(), places.len(), wrong[0]);
        let value = got[at];
        return Err(format!(
            "{what}: {count} of {checked} elements are wrong, such as {value:?} at {at}"
        )
        .into());
    }
    Ok(())
}
