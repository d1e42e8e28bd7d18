//! The book as a whole: mdBook builds it, it has every page, and it stays short.

use std::path::Path;

use warplift_test_support::{Run, command, conda};

use crate::assert_none;
use crate::page::{Page, manual};

const MDBOOK: &str = "mdbook=0.5.2";
const SUMMARY: &str = "docs/SUMMARY.md";

/// The most words in the users' pages, as `wc -w` counts them.
const MOST_WORDS: usize = 18_000;

fn pages() -> impl Iterator<Item = &'static Page> {
    manual().filter(|page| page.path.starts_with("docs"))
}

#[test]
fn mdbook_builds_it_with_no_warning() {
    let Some(home) = conda::install("mdbook", &[MDBOOK]) else {
        return println!("skipped: {}", conda::MISSING);
    };
    let folder = tempfile::tempdir().unwrap();
    let mut mdbook = command(home.join("bin/mdbook"));
    mdbook.args(["build", "--dest-dir"]).arg(folder.path()).env("MDBOOK_LOG", "warn");
    assert_eq!(mdbook.succeeds().stderr, "");
    assert!(folder.path().join("tutorial/iterators.html").exists());
}

#[test]
fn the_summary_lists_every_page() {
    let summary = pages().find(|page| page.path == Path::new(SUMMARY)).unwrap();
    let is_listed =
        |page: &Page| summary.links.iter().any(|link| Path::new("docs").join(link) == page.path);
    let missing = pages().filter(|page| page.path != summary.path && !is_listed(page));
    assert_none(missing.map(|page| format!("{} is not in {SUMMARY}", page.path.display())));
}

#[test]
fn github_shows_what_mdbook_does() {
    let is_hidden = |line: &str| line.trim() == "#" || line.trim_start().starts_with("# ");
    let mut faults = Vec::new();
    for block in manual().flat_map(|page| &page.blocks) {
        if block.code.contains("{{#") || block.has("rust") && block.code.lines().any(is_hidden) {
            faults.push(format!("{}: only mdBook knows hidden lines and includes", block.place));
        }
    }
    assert_none(faults);
}

#[test]
fn the_users_pages_are_short() {
    let users = pages().filter(|page| !page.path.starts_with("docs/contributing"));
    let words: usize = users.map(|page| page.text.split_whitespace().count()).sum();
    println!("the users' pages have {words} words");
    assert!(words <= MOST_WORDS, "move some reference to rustdoc or `--help`");
}
