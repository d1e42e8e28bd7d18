//! Gathers a page's blocks into programs, each with the output that the page shows for it.

use std::fs;
use std::path::Path;

use crate::page::{Block, Page};

pub struct Program<'a> {
    /// The block that it starts with, whose attributes apply.
    pub first: &'a Block,
    pub code: String,
    /// The `console` blocks that follow it.
    pub sessions: Vec<Session<'a>>,
}

/// A command, and some of what it prints.
pub struct Session<'a> {
    pub place: &'a str,
    /// What follows `cargo warplift`.
    pub args: Vec<&'a str>,
    shown: &'a str,
}

impl Program<'_> {
    /// The name of its module, such as `docs_tutorial_bugs_md_12`.
    pub fn name(&self) -> String {
        self.first.place.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "_")
    }

    /// Its file. The code keeps its lines and columns, which the page's messages quote.
    pub fn source(&self) -> String {
        let code = self.code.trim_end();
        let whole = if code.contains("fn main(") {
            code.into()
        } else if code.ends_with("(())") {
            format!("fn main() -> impl std::process::Termination {{ {code}\n}}")
        } else {
            format!("fn main() {{ {code}\n}}")
        };
        whole
            + "\npub fn report() -> std::process::ExitCode { std::process::Termination::report(main()) }\n"
    }
}

impl Session<'_> {
    /// The first line that is shown, but was not printed in that order. Spacing does not count, and
    /// `...` stands for more lines, or for the rest of one.
    pub fn first_missing(&self, printed: &str) -> Option<&str> {
        let tidy = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
        let mut printed = printed.lines().map(tidy);
        let mut shown = self.shown.lines().filter(|line| !["", "..."].contains(&line.trim()));
        shown.find(|line| {
            let line = tidy(line);
            match line.strip_suffix("...") {
                Some(start) => !printed.any(|other| other.starts_with(start.trim_end())),
                None => !printed.any(|other| other == line),
            }
        })
    }
}

/// The page's programs. Blocks that it copies from source files are left to those files' tests.
pub fn programs(page: &Page) -> Vec<Program<'_>> {
    let mut all = Vec::<Program>::new();
    // Whether the latest Rust block is part of the last program.
    let mut is_open = false;
    for block in &page.blocks {
        let Block { place, code, .. } = block;
        if block.has("continued") {
            let program = all.last_mut().filter(|_| is_open);
            let end = program.as_ref().and_then(|program| program.code.rfind("    Ok(())"));
            let Some((program, end)) = program.zip(end) else {
                panic!("{place}: no program with an `Ok(())` comes before this");
            };
            program.code.insert_str(end, code);
        } else if block.has("rust") {
            is_open = !is_excerpt(block, page);
            if is_open {
                assert!(!block.has("ignore"), "{place}: this is in no file that the page links to");
                all.push(Program { first: block, code: code.clone(), sessions: Vec::new() });
            }
        } else if let Some(text) = code.strip_prefix("$ cargo warplift ")
            && let Some(program) = all.last_mut().filter(|_| is_open)
        {
            let (args, shown) = text.split_once('\n').unwrap_or((text, ""));
            program.sessions.push(Session { place, args: args.split(' ').collect(), shown });
        }
    }
    all
}

/// Whether a file that the page links to has the block's code, spacing aside.
fn is_excerpt(block: &Block, page: &Page) -> bool {
    let squeeze = |text: &str| String::from_iter(text.split_whitespace());
    let files = page.links.iter().filter_map(|link| Some(page.follow(link)?.0));
    let mut sources = files.filter(|file| file.extension() == Some("rs".as_ref()));
    sources.any(|file| {
        fs::read_to_string(file)
            .is_ok_and(|source| squeeze(&source).contains(&squeeze(&block.code)))
    })
}

#[test]
fn a_program_gets_its_continuation_and_its_output() {
    let text = "```rust\nfn main() -> R {\n    Ok(())\n}\n```\n\n```rust,continued\nmore();\n```\n\n\
                ```console\n$ cargo warplift run\none  two\n...\nthree ...\n```\n";
    let page = Page::parse(Path::new("page.md"), text);
    let [program] = &programs(&page)[..] else { panic!("there is one") };
    assert_eq!(program.code, "fn main() -> R {\nmore();\n    Ok(())\n}\n");
    let session = &program.sessions[0];
    assert_eq!(session.first_missing("zero\n one two\nthree four"), None);
    assert_eq!(session.first_missing("three four\none two"), Some("three ..."));
    assert_eq!(session.first_missing("one two three"), Some("one  two"));
}
