//! The commands that the manual shows have only options that exist, and its Python parses.

use std::collections::HashMap;

use warplift_test_support::{Run, cargo, command, warplift};

use crate::assert_none;
use crate::page::manual;

#[test]
fn every_command_and_option_exists() {
    let cargos = cargo().args(["test", "--help"]).succeeds().stdout
        + &cargo().args(["install", "--help"]).succeeds().stdout;
    let mut helps = HashMap::new();
    let mut faults = Vec::new();
    for page in manual() {
        let lines = page.blocks.iter().flat_map(|block| block.code.lines());
        let texts = lines.chain(page.inline_code.iter().map(String::as_str));
        for call in texts.flat_map(|text| text.split("cargo warplift ").skip(1)) {
            let ours = call.split_whitespace().take_while(|word| !["--", "#", "&&"].contains(word));
            let words = Vec::from_iter(ours);
            let Some(&name) = words.iter().find(|&&word| word != "help") else { continue };
            // A word in capitals stands for any command.
            if name == name.to_uppercase() {
                continue;
            }
            let help = helps.entry(name).or_insert_with(|| warplift().args([name, "--help"]).ran());
            let known = Vec::from_iter(
                [&help.stdout, &cargos].into_iter().flat_map(|text| text.split([' ', ',', '\n'])),
            );
            let mut options = words.iter().filter(|word| word.starts_with('-'));
            if !help.status.success() || !options.all(|option| known.contains(option)) {
                faults
                    .push(format!("{}: there is no `cargo warplift {call}`", page.path.display()));
            }
        }
    }
    assert!(helps.contains_key("sanitize"));
    assert_none(faults);
}

#[test]
fn python_parses() {
    for block in manual().flat_map(|page| &page.blocks).filter(|block| block.has("python")) {
        let parse =
            "import ast, sys, textwrap; ast.parse(textwrap.dedent(sys.argv[1]), sys.argv[2])";
        command("python3").args(["-c", parse, &block.code, &block.place]).succeeds();
    }
}
