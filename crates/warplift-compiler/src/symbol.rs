//! What a symbol says of the Rust item that it names. Only the demangler reads its grammar.

use crate::llvm::{Scope, Value};

/// Separates a symbol from what makes its name unique among the lifted globals.
pub const SUFFIX: char = '#';

/// Is in the name of each array that the compiler makes for a `shared!`, which has no path of its own.
pub const SHARED_ARRAY: &str = "#array";

/// The item's path with its generic arguments, or the symbol itself if it is not Rust's.
pub fn path(name: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(bare(name)))
}

impl Value {
    /// The [`path`] of a global.
    pub fn path(self) -> String {
        path(&self.name())
    }
}

impl Scope {
    /// The [`path`] of the function that it is, or lies in.
    pub fn path(self) -> String {
        path(&self.symbol())
    }
}

/// As [`path`], with each crate's hash in square brackets after its name.
pub fn path_with_hashes(name: &str) -> String {
    rustc_demangle::demangle(bare(name)).to_string()
}

/// The symbol that a lifted global had in its own unit.
pub fn bare(name: &str) -> &str {
    name.split(SUFFIX).next().unwrap_or(name)
}

/// Whether the symbol is a mangled Rust name.
pub fn is_rust(name: &str) -> bool {
    rustc_demangle::try_demangle(bare(name)).is_ok()
}

/// The symbol of a generic instance without its last part, which names the crate that made it.
///
/// The path would not do instead: two items in different blocks of one function can share one.
pub fn without_instantiating_crate(name: &str) -> &str {
    // That part is a crate's name or a reference back to one, and is optional.
    const LONGEST: usize = 100;
    let whole = path_with_hashes(name);
    name.char_indices()
        .rev()
        .take(LONGEST)
        .filter(|(_, first)| ['C', 'B'].contains(first))
        .map(|(end, _)| &name[..end])
        .find(|start| is_rust(start) && path_with_hashes(start) == whole)
        .unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_instance_from_two_crates_has_one_identity() {
        let instance = "_RINvNtCsgEmfK2I1SDS_4core9panicking13assert_failedjjE";
        for maker in ["", "B4_", "Cs1234_3aBC"] {
            assert_eq!(without_instantiating_crate(&format!("{instance}{maker}")), instance);
        }
        assert_eq!(
            path(&format!("{instance}#3")),
            "core::panicking::assert_failed::<usize, usize>"
        );
        assert_eq!(without_instantiating_crate("plainC"), "plainC");
    }
}
