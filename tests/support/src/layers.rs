//! Checks that a crate's top-level modules refer to each other in one direction only.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// Panics if a module of the crate in `source` refers to one that comes later in `order`, which must
/// list every top-level module. A name that the crate's root imports belongs to the module that it
/// comes from.
#[track_caller]
pub fn assert_layered(source: &Path, order: &[&str]) {
    let faults = violations(source, order);
    assert!(faults.is_empty(), "the order is {order:?}, but:\n{}", faults.join("\n"));
}

fn violations(source: &Path, order: &[&str]) -> Vec<String> {
    let rank = |module: &str| order.iter().position(|listed| *listed == module);
    let roots = ["lib.rs", "main.rs"].map(|name| source.join(name));
    let homes: BTreeMap<_, _> =
        roots.iter().filter(|root| root.exists()).flat_map(|root| imports(&tokens(root))).collect();
    let mut faults = Vec::new();
    for file in files(source).iter().filter(|file| !roots.contains(file)) {
        let shown = file.strip_prefix(source).expect("it is in that folder");
        let path = shown.with_extension("");
        let modules: Vec<_> = path.iter().filter(|name| *name != "mod").collect();
        let Some(own) = modules[0].to_str().and_then(rank) else {
            faults.push(format!("{} is in no listed module", shown.display()));
            continue;
        };
        for name in names_at_root(&tokens(file), modules.len()) {
            let home = homes.get(&name).filter(|_| rank(&name).is_none()).unwrap_or(&name);
            if name == "*" || rank(home) > Some(own) {
                faults.push(format!("{} uses `crate::{name}`, of `{home}`", shown.display()));
            }
        }
    }
    faults
}

fn files(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return Vec::from_iter((path.extension() == Some("rs".as_ref())).then(|| path.into()));
    }
    let entries = fs::read_dir(path).expect("a source folder");
    entries.flat_map(|entry| files(&entry.expect("a readable folder").path())).collect()
}

fn tokens(file: &Path) -> Vec<TokenTree> {
    let text = fs::read_to_string(file).expect("a readable file");
    text.parse::<TokenStream>().expect("Rust source").into_iter().collect()
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && token.to_string() == text)
}

/// Each name that a `use` in the root brings in, with the first segment of its path.
fn imports(root: &[TokenTree]) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for item in root.split(|token| is(Some(token), ";")) {
        let Some(start) = item.iter().position(|token| is(Some(token), "use")) else { continue };
        let text = TokenStream::from_iter(item[start + 1..].iter().cloned()).to_string();
        let mut words = text
            .split(|character: char| !character.is_alphanumeric() && character != '_')
            .filter(|word| !["", "crate", "self", "as"].contains(word));
        let home = words.next().expect("a `use` has a path");
        found.extend(words.map(|word| (word.to_owned(), home.to_owned())));
    }
    found
}

/// What follows each `crate::`, or each chain of `super::` that reaches the root, in a module this
/// many levels below it.
fn names_at_root(tokens: &[TokenTree], depth: usize) -> Vec<String> {
    let mut names = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let before = |distance: usize| tokens.get(index.wrapping_sub(distance));
        let follows = |word, segments| is(before(3 * segments), word) && is(before(1), ":");
        let is_at_root = follows("crate", 1) || (1..=depth).all(|level| follows("super", level));
        match token {
            TokenTree::Group(group) => {
                let inner: Vec<_> = group.stream().into_iter().collect();
                if is_at_root {
                    let paths = inner.split(|token| is(Some(token), ","));
                    names.extend(paths.filter_map(|path| path.first()).map(ToString::to_string));
                } else {
                    names.extend(names_at_root(&inner, depth + usize::from(is(before(2), "mod"))));
                }
            }
            _ if is_at_root => names.push(token.to_string()),
            _ => {}
        }
    }
    names
}
