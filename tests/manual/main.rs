//! Checks the manual: the book builds, its links lead somewhere, and its code does what it shows.
//!
//! `docs/contributing/manual.md` says how each kind of block is checked.

mod book;
mod commands;
mod links;
mod page;
mod program;
mod projects;
mod running;

/// Fails with every fault, so that one run shows them all.
#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
