//! Chooses the `#[device]` functions that are compiled for other languages, and their symbols.

use std::collections::HashMap;
use std::iter::repeat;

use crate::diagnostic::{Errors, Result};
use crate::linking::{DRIVER_FUNCTIONS, Files, signature};
use crate::program::Export;
use crate::{Crate, Diagnostic};

/// What decides which exports are compiled.
pub struct Demand<'a> {
    pub files: &'a Files<'a>,
    pub crates: &'a [Crate],
    /// Whether all that the user's crates offer are wanted, beside those that the files call.
    pub all: bool,
    pub warnings: &'a mut Vec<Diagnostic>,
}

impl Demand<'_> {
    /// The exports that are wanted, with their symbols.
    pub fn choose<T>(&mut self, mut offered: Vec<(Export, T)>) -> Result<Vec<(Export, T)>> {
        offered.retain(|(export, _)| !export.types[0].rust.ends_with("::linking::Associated"));
        offered.sort_by_cached_key(|(export, _)| export.path());
        offered.dedup_by_key(|(export, _)| export.path());
        let mut errors = Vec::new();
        let all: Vec<_> = offered.iter().map(|(export, _)| export).collect();
        let symbols: Vec<_> =
            all.iter().map(|export| self.symbols(export, &all, &mut errors)).collect();
        let mut owners = HashMap::new();
        let owned = all.iter().zip(&symbols);
        for (export, symbol) in owned.flat_map(|(export, own)| repeat(export).zip(own)) {
            if let Some(other) = owners.insert(symbol, export) {
                let (first, second) = (other.path(), export.path());
                let message = format!("`{first}` and `{second}` would both be `{symbol}` in C++");
                errors.push(Diagnostic::error(message).help("rename one of them"));
            }
        }
        Errors::check(errors)?;
        offered.iter_mut().zip(symbols).for_each(|((export, _), symbols)| export.symbols = symbols);
        offered.retain(|(export, _)| !export.symbols.is_empty());
        Ok(offered)
    }

    fn symbols(
        &mut self,
        own: &Export,
        all: &[&Export],
        errors: &mut Vec<Diagnostic>,
    ) -> Vec<String> {
        let name = &own.name;
        let krate = own.crate_name();
        let path = own.path();
        let namesakes: Vec<_> = all.iter().filter(|other| other.name == *name).collect();
        // CUDA's own headers have taken most short names, so ours declares this one.
        let qualified = match namesakes.iter().filter(|other| other.crate_name() == krate).count() {
            1 => format!("{krate}_device_{name}"),
            _ => format!(
                "{krate}_device{}",
                path[krate.len()..].replace("r#", "").replace("::", "_")
            ),
        };
        let requests = self.files.requests(name);
        if let (Some(&request), [_, _, ..]) = (requests.first(), &namesakes[..]) {
            let paths: Vec<_> =
                namesakes.iter().map(|other| format!("`{}`", other.path())).collect();
            let file = self.files.file(request);
            let paths = paths.join(" or ");
            let message = format!("`{file}` declares `{name}`, which could be {paths}");
            errors.push(Diagnostic::error(message).help("rename one of them"));
        }
        let is_asked = |symbol: &String| !self.files.requests(symbol).is_empty();
        let mut symbols = vec![qualified, name.clone()];
        let is_offered =
            self.all && self.crates.iter().any(|user| user.local && user.name == krate);
        let obstacle = match symbols[0].is_ascii() {
            true => signature::agree(&own.types, None).err(),
            false => Some("its name is not ASCII".into()),
        };
        if let Some(why) = obstacle.as_ref().filter(|_| is_offered) {
            self.warnings.push(Diagnostic::warning(format!("`{path}` is not exported: {why}")));
        }
        let is_free = |symbol: &String| {
            self.files.definition(symbol).is_none()
                && (symbol != name || namesakes.len() == 1)
                && !DRIVER_FUNCTIONS.contains(&&**symbol)
        };
        symbols.retain(|symbol| {
            is_asked(symbol) || is_offered && obstacle.is_none() && is_free(symbol)
        });
        symbols
    }
}
