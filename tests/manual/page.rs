//! Reads the repository's Markdown files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use walkdir::{DirEntry, WalkDir};
use warplift_test_support::root;

/// Every text file of the repository, by its path from the root.
pub static FILES: LazyLock<Vec<(PathBuf, String)>> = LazyLock::new(|| {
    let is_generated = |entry: &DirEntry| {
        [".git", ".mypy_cache", "book", "target"].iter().any(|name| entry.file_name() == *name)
    };
    let walk = WalkDir::new(root()).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || !is_generated(entry));
    let read = |entry: DirEntry| {
        let text = fs::read_to_string(entry.path()).ok()?;
        Some((entry.path().strip_prefix(root()).unwrap().to_owned(), text))
    };
    entries.map(Result::unwrap).filter_map(read).collect()
});

/// Every Markdown file but those in `crates`, which rustdoc reads and checks.
pub static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
    let is_page =
        |path: &Path| path.extension() == Some("md".as_ref()) && !path.starts_with("crates");
    let files = FILES.iter().filter(|(path, _)| is_page(path));
    files.map(|(path, text)| Page::parse(path, text)).collect()
});

/// The book's pages and the README.
pub fn manual() -> impl Iterator<Item = &'static Page> {
    PAGES.iter().filter(|page| page.path.starts_with("docs") || page.path == Path::new("README.md"))
}

#[derive(Default)]
pub struct Page {
    /// From the root.
    pub path: PathBuf,
    pub text: String,
    /// The targets of its links and images, as they are written.
    pub links: Vec<String>,
    /// Those of its headings.
    pub anchors: Vec<String>,
    pub blocks: Vec<Block>,
    /// The code within its sentences.
    pub inline_code: Vec<String>,
}

/// A fenced block of code.
pub struct Block {
    /// The page and the line, for messages.
    pub place: String,
    /// The language, and then any attributes.
    tags: Vec<String>,
    pub code: String,
}

impl Block {
    pub fn has(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }
}

impl Page {
    pub fn parse(path: &Path, text: &str) -> Self {
        let mut page = Self { path: path.into(), text: text.into(), ..Self::default() };
        // The text since the last heading or block began.
        let mut gathered = String::new();
        for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => gathered.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&gathered)),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let info = if let CodeBlockKind::Fenced(info) = &kind { info } else { "" };
                    let line = text[..range.start].matches('\n').count() + 1;
                    page.blocks.push(Block {
                        place: format!("{}:{line}", path.display()),
                        tags: info.split([',', ' ']).map(String::from).collect(),
                        code: String::new(),
                    });
                    gathered.clear();
                }
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.last_mut().unwrap().code.clone_from(&gathered);
                }
                Event::Text(part) => gathered.push_str(&part),
                Event::Code(code) => {
                    gathered.push_str(&code);
                    page.inline_code.push(code.into_string());
                }
                _ => {}
            }
        }
        page
    }

    /// The file that a link leads to, which need not exist, and the heading's anchor. It is `None`
    /// for a link to the web.
    pub fn follow<'a>(&self, link: &'a str) -> Option<(PathBuf, &'a str)> {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let own = root().join(&self.path);
        let target = if file.is_empty() { own } else { own.with_file_name(file) };
        (!file.contains("://")).then_some((target, anchor))
    }

    /// Its first block in a language.
    #[track_caller]
    pub fn code(&self, language: &str) -> &str {
        &self.blocks.iter().find(|block| block.has(language)).expect("such a block").code
    }
}

/// What GitHub and mdBook call a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
    heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}
