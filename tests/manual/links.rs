//! Every link in a page, and every mention of a page in another file, leads to something.

use std::path::Path;

use warplift_test_support::root;

use crate::assert_none;
use crate::page::{FILES, PAGES};

/// Whether the file exists, and has a heading with this anchor, unless that is empty.
fn exists(file: &Path, anchor: &str) -> bool {
    let Ok(file) = file.canonicalize() else { return false };
    let root = root().canonicalize().unwrap();
    let page = PAGES.iter().find(|page| root.join(&page.path) == file);
    anchor.is_empty() || page.is_some_and(|page| page.anchors.iter().any(|own| own == anchor))
}

/// The paths of pages in a text, each with any anchor. One within a longer path or a URL is left out.
fn mentions(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"/._-#".contains(letter));
    let paths = words.map(|word| word.trim_start_matches("../").trim_end_matches('.'));
    let paths = paths.map(|path| path.split_once('#').unwrap_or((path, "")));
    paths.filter(|(file, _)| file.starts_with("docs/") && file.ends_with(".md"))
}

#[test]
fn links_lead_to_files_and_headings() {
    let mut faults = Vec::new();
    for page in PAGES.iter() {
        for link in &page.links {
            if page.follow(link).is_some_and(|(file, anchor)| !exists(&file, anchor)) {
                faults.push(format!("{}: there is no {link}", page.path.display()));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn the_pages_that_any_file_names_exist() {
    let mut named = Vec::new();
    for (path, text) in FILES.iter() {
        named.extend(mentions(text).map(|(file, anchor)| (path, file, anchor)));
    }
    assert!(named.iter().any(|(path, ..)| path.ends_with("manual/main.rs")));
    named.retain(|(_, file, anchor)| !exists(&root().join(file), anchor));
    assert_none(
        named
            .iter()
            .map(|(path, file, anchor)| format!("{}: there is no {file} {anchor}", path.display())),
    );
}

#[test]
fn a_missing_page_or_heading_is_noticed() {
    let safety = root().join("docs/reference/safety.md");
    assert!(exists(&safety, "if-you-write-unsafe"));
    assert!(!exists(&safety, "if-you-write") && !exists(&safety.with_extension("txt"), ""));
}
