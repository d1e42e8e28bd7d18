//! Picks the tests that the options name.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Result, ensure};

use crate::Options;
use crate::manifest::{Test, is_named};

/// One of `count` parts, from 1.
#[derive(Clone, Copy)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (number, count) = text.split_once('/').unwrap_or_default();
        match (number.parse(), count.parse()) {
            (Ok(number @ 1..), Ok(count)) if number <= count => Ok(Self { number, count }),
            _ => Err("a shard is written as in `2/3`, and the first is 1"),
        }
    }
}

pub fn choose<'a>(all: &'a [Test], options: &Options) -> Result<Vec<&'a Test>> {
    for wanted in &options.suite {
        let mut suites = Vec::from_iter(all.iter().map(|test| &*test.suite));
        suites.sort_unstable();
        suites.dedup();
        let exists = suites.iter().any(|suite| is_named(suite, wanted));
        ensure!(exists, "there is no suite `{wanted}`: the pack has {}", suites.join(", "));
    }
    let is_wanted = |test: &&Test| {
        let Options { suite: suites, filters, skip, .. } = options;
        let has = |text: &String| test.name.contains(text);
        (suites.is_empty() || suites.iter().any(|wanted| is_named(&test.suite, wanted)))
            && (filters.is_empty() || filters.iter().any(has))
            && !skip.iter().any(has)
    };
    let mut tests = Vec::from_iter(all.iter().filter(is_wanted));
    ensure!(!tests.is_empty(), "no test has such a name: `--list` shows them all");

    // Groups are dealt out whole and in order, so each shard has its own modules to compile, and
    // some of the most telling tests.
    let (Shard { number, count }, mut places) = (options.shard, BTreeMap::new());
    tests.retain(|test| {
        let unit = (&test.suite, test.group.as_ref().ok_or(&test.name));
        let next = places.len();
        *places.entry(unit).or_insert(next) % count + 1 == number
    });
    ensure!(!tests.is_empty(), "shard {number} is empty, as the tests make {} parts", places.len());
    Ok(tests)
}
