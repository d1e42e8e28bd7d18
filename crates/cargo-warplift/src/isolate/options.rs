//! Sorts libtest's arguments into those that choose tests, shape output, and pass to each test.

use std::ffi::OsString;
use std::num::NonZero;
use std::{env, thread};

use clap::Parser;

/// Each process holds a context, which takes some hundred megabytes of the GPU's memory.
const MOST_PROCESSES: usize = 4;

/// Those of libtest's options that run tests.
#[derive(Debug, Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
pub struct Options {
    filters: Vec<String>,
    #[arg(long, allow_hyphen_values = true)]
    skip: Vec<String>,
    #[arg(long)]
    exact: bool,
    #[arg(long)]
    test: bool,
    #[arg(long)]
    ignored: bool,
    #[arg(long)]
    include_ignored: bool,
    #[arg(long)]
    exclude_should_panic: bool,
    #[arg(long, alias = "nocapture")]
    pub no_capture: bool,
    #[arg(long)]
    pub show_output: bool,
    #[arg(long, short)]
    pub quiet: bool,
    #[arg(long, value_parser = ["pretty", "terse"])]
    format: Option<String>,
    #[arg(long)]
    color: Option<String>,
    #[arg(long)]
    test_threads: Option<NonZero<usize>>,
}

impl Options {
    /// `None` if the arguments ask for something other than running tests, or are wrong: libtest
    /// itself is the one to answer those.
    pub fn read(args: &[OsString]) -> Option<Self> {
        let mut this = Self::try_parse_from(args).ok()?;
        this.no_capture |= env::var("RUST_TEST_NOCAPTURE").is_ok_and(|value| value != "0");
        this.quiet = this.format.as_ref().map_or(this.quiet, |format| format == "terse");
        if let (None, Ok(count)) = (this.test_threads, env::var("RUST_TEST_THREADS")) {
            this.test_threads = Some(count.parse().ok()?);
        }
        Some(this)
    }

    /// How many tests run at once.
    pub fn processes(&self) -> usize {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        self.test_threads.map_or(cores.min(MOST_PROCESSES), NonZero::get)
    }

    /// The arguments that choose tests.
    pub fn selection(&self) -> Vec<&str> {
        let mut args = self.forwarded();
        args.extend(self.exact.then_some("--exact"));
        args.extend(self.skip.iter().flat_map(|text| ["--skip", text]));
        args.extend(self.filters.iter().map(String::as_str));
        args
    }

    /// Those that each test's process must be given again.
    pub fn forwarded(&self) -> Vec<&str> {
        let flags = [
            self.ignored.then_some("--ignored"),
            self.include_ignored.then_some("--include-ignored"),
            self.exclude_should_panic.then_some("--exclude-should-panic"),
        ];
        flags.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Options> {
        Options::read(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn sorts_the_arguments() {
        let options = parse("add --skip=slow --ignored --nocapture --test-threads 3 -q").unwrap();
        assert_eq!(options.selection(), ["--ignored", "--skip", "slow", "add"]);
        assert_eq!(options.forwarded(), ["--ignored"]);
        assert!(options.no_capture && options.quiet && options.processes() == 3);
    }

    #[test]
    fn leaves_other_requests_to_libtest() {
        for line in ["--list", "--help", "--format json", "--test-threads 0", "--skip", "--wrong"] {
            assert!(parse(line).is_none(), "{line}");
        }
    }
}
