//! Which releases of the library this tool can compile kernels for.

use std::cmp::Ordering;

use anyhow::{Result, bail};

use crate::record::Record;

const TOOL: &str = env!("CARGO_PKG_VERSION");

/// Refuses a library of another series than the tool's, and says which of the two to update.
/// Within a series, the descriptors and the image each carry a format, which their readers check.
pub fn check(dependencies: &[Record]) -> Result<()> {
    for Record { version, .. } in
        dependencies.iter().filter(|record| record.name == "warplift_device")
    {
        let advice = match series(version).cmp(&series(TOOL)) {
            Ordering::Equal => continue,
            Ordering::Greater => {
                format!("update the tool, with `cargo install --locked cargo-warplift@{version}`")
            }
            Ordering::Less => format!(
                "update the library to {TOOL}, in each package that \
                 `cargo tree --invert warplift@{version}` lists"
            ),
        };
        bail!("the `warplift` library is {version}, and cargo-warplift is {TOOL}: {advice}");
    }
    Ok(())
}

/// A version up to its first number that is not zero, which Cargo's compatible versions share.
fn series(version: &str) -> Vec<u64> {
    let numbers: Vec<u64> = version.split(['.', '-', '+']).map_while(|n| n.parse().ok()).collect();
    let zeros = numbers.iter().take_while(|&&number| number == 0).count();
    numbers.into_iter().take(zeros + 1).collect()
}

#[cfg(test)]
mod tests {
    use super::series;

    #[test]
    fn a_series_is_what_cargo_calls_compatible() {
        assert_eq!(series("0.1.0"), series("0.1.12-beta.3"));
        assert_eq!(series("1.0.0"), series("1.9.2"));
        assert!(
            ["0.0.8", "0.0.9", "0.2.0", "0.10.0", "1.0.0"].map(series).is_sorted_by(|a, b| a < b)
        );
    }
}
