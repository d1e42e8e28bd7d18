//! Runs each `.ll` file in this folder as a test of single passes. docs/contributing/testing.md has the format.

mod lines;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use warplift_compiler::testing::{self, Input, Output};
use warplift_compiler::{Diagnostic, Severity};

const PATTERNS: [&str; 6] = ["check", "sameln", "nextln", "unordered", "not", "regex"];
const SETTINGS: [&str; 6] = ["run", "arch", "kernel", "crate", "helper", "unchanged"];

fn main() {
    let arguments = Arguments::from_args();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ir");
    let trial = |path: PathBuf| {
        let name = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        Trial::test(name, move || test(&std::fs::read_to_string(path)?, arguments.nocapture))
    };
    let mut trials: Vec<_> = files(&root).into_iter().map(trial).collect();
    trials.sort_by_key(|trial| trial.name().to_owned());
    libtest_mimic::run(&arguments, trials).exit()
}

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter((path.extension() == Some("ll".as_ref())).then(|| path.into())),
    }
}

/// The word and the text of a line such as `; run: bounds`.
fn directive(line: &str) -> Option<(&str, &str)> {
    let (word, text) = line.trim().strip_prefix("; ")?.split_once(": ")?;
    word.chars().all(|letter| letter.is_ascii_lowercase()).then_some((word, text))
}

fn test(source: &str, prints: bool) -> Result<(), Failed> {
    let mut patterns = filecheck::CheckerBuilder::new();
    patterns.directive(r"regex: V=%[\w.]+")?;
    let mut has_patterns = false;
    for (word, text) in source.lines().filter_map(directive) {
        if PATTERNS.contains(&word) {
            has_patterns = patterns.directive(&format!("{word}: {text}"))?;
        } else if !SETTINGS.contains(&word) {
            return Err(format!("`; {word}:` means nothing on a line of its own").into());
        }
    }
    let patterns = patterns.finish();
    let setting = |name: &'static str| {
        source
            .lines()
            .filter_map(directive)
            .filter(move |found| found.0 == name)
            .map(|found| found.1)
    };
    let input = Input {
        ir: &lines::attach(source),
        arch: setting("arch").next().unwrap_or("sm_75").parse()?,
        crates: &lines::crates(setting("crate")),
        kernels: &Vec::from_iter(setting("kernel")),
        helpers: &Vec::from_iter(setting("helper").map(|text| text.split_once(" = ").unwrap())),
    };
    let passes: Vec<_> = setting("run").flat_map(str::split_whitespace).collect();
    let (llvms, ours): (Vec<_>, Vec<_>) = passes.iter().partition(|pass| pass.starts_with("llvm:"));
    let output = testing::run(&input, &passes);
    let baseline = testing::run(&input, &llvms);
    let text = show(&output);
    if prints {
        println!("{text}");
    }

    let mut faults = compare_diagnostics(source, &output.diagnostics);
    let unchanged: Vec<_> = setting("unchanged").flat_map(str::split_whitespace).collect();
    let changed =
        unchanged.iter().filter(|name| part(&output.ir, name) != part(&baseline.ir, name));
    faults.extend(changed.map(|name| format!("{name} has changed")));
    if ours.is_empty() || !has_patterns && unchanged.is_empty() && output.diagnostics.is_empty() {
        faults.push("the test runs none of our passes, or expects nothing".to_owned());
    }
    if has_patterns && patterns.check(&show(&baseline), filecheck::NO_VARIABLES)? {
        faults.push("the patterns also match without our passes".to_owned());
    }
    if let (false, explanation) = patterns.explain(&text, filecheck::NO_VARIABLES)? {
        let is_fault = |line: &&str| {
            line.starts_with(if line.contains(" not: ") { "Matched #" } else { "Missed #" })
        };
        let lines: Vec<_> = explanation.lines().filter(is_fault).collect();
        faults.push(format!(
            "the patterns do not match:
{}",
            lines.join(
                "
"
            )
        ));
    }
    if faults.is_empty() { Ok(()) } else { Err(format!("{text}\n{}", faults.join("\n")).into()) }
}

fn show(output: &Output) -> String {
    let diagnostics = output.diagnostics.iter().map(|found| found.render(false) + "\n");
    format!("{}{}{}", output.ir, output.facts, String::from_iter(diagnostics))
}

/// A function such as `@f`, from its parameters to its end, or the whole module for `all`.
fn part<'a>(ir: &'a str, name: &str) -> &'a str {
    let definitions = ir.split("\ndefine ").skip(1).filter_map(|rest| rest.split("\n}\n").next());
    let mut named = definitions.filter_map(|text| text[text.find('@')?..].strip_prefix(name));
    let found = named.find(|rest| rest.starts_with('('));
    if name == "all" { ir } else { found.unwrap_or_else(|| panic!("there is no {name}")) }
}

/// Matches the `; error:`, `; warning:` and `; note:` at the ends of lines with what was reported.
fn compare_diagnostics(source: &str, reported: &[Diagnostic]) -> Vec<String> {
    let mut faults = Vec::new();
    let mut unexpected: Vec<_> = reported.iter().collect();
    for (number, line) in (1..).zip(source.lines()) {
        let (code, comment) = lines::split_comment(line);
        let Some((word, text)) = directive(comment).filter(|_| !code.is_empty()) else { continue };
        let is_expected = |found: &Diagnostic| match word {
            "note" => {
                let shown = found.render(false);
                let place = format!("{}:{number}", lines::FILE);
                let mut rests = shown.split(&place).skip(1);
                shown.contains(text) && rests.any(|rest| !rest.starts_with(char::is_numeric))
            }
            _ => {
                word == if found.severity == Severity::Warning { "warning" } else { "error" }
                    && found.place.as_ref().is_some_and(|place| place.line == number)
                    && found.message.contains(text)
            }
        };
        if !reported.iter().any(is_expected) {
            faults.push(format!("line {number} has no {word}: {text}"));
        }
        unexpected.retain(|found| word == "note" || !is_expected(found));
    }
    faults.extend(unexpected.iter().map(|found| format!("unexpected: {}", found.message)));
    faults
}
