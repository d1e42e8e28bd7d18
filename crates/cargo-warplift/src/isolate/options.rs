//! Sorts libtest's arguments into those that choose tests, shape output, and pass to each test.

use std::ffi::OsString;
use std::num::NonZero;
use std::{env, thread};

/// Each process holds a context, which takes some hundred megabytes of the GPU's memory.
const MOST_PROCESSES: usize = 4;

/// What the user asked of a test executable.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// Filters, `--skip`, `--exact` and the like.
    pub selection: Vec<String>,
    /// What each test's process must be told again.
    pub forwarded: Vec<String>,
    pub capture: bool,
    pub show_output: bool,
    pub quiet: bool,
    pub processes: usize,
}

impl Options {
    /// `None` if the arguments ask for something other than running tests, or are wrong: libtest
    /// itself is the one to answer those.
    pub fn parse(args: &[OsString]) -> Option<Self> {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let mut this = Self {
            capture: !env::var("RUST_TEST_NOCAPTURE").is_ok_and(|value| value != "0"),
            processes: match env::var("RUST_TEST_THREADS") {
                Ok(count) => count.parse::<NonZero<usize>>().ok()?.get(),
                Err(_) => cores.min(MOST_PROCESSES),
            },
            ..Self::default()
        };
        let args: Vec<&str> = args.iter().map(|arg| arg.to_str()).collect::<Option<_>>()?;
        let mut args = args.into_iter();
        while let Some(arg) = args.next() {
            let (name, attached) = match arg.split_once('=') {
                Some((name, value)) if arg.starts_with("--") => (name, Some(value)),
                _ => (arg, None),
            };
            let mut value = || attached.or_else(|| args.next());
            match name {
                "--nocapture" | "--no-capture" => this.capture = false,
                "--show-output" => this.show_output = true,
                "-q" | "--quiet" => this.quiet = true,
                "--format" => this.quiet = ["pretty", "terse"].binary_search(&value()?).ok()? == 1,
                "--color" => _ = value()?,
                "--test-threads" => this.processes = value()?.parse::<NonZero<usize>>().ok()?.get(),
                "--skip" => this.selection.extend([name.into(), value()?.into()]),
                "--exact" | "--test" => this.selection.push(arg.into()),
                "--ignored" | "--include-ignored" | "--exclude-should-panic" => {
                    this.selection.push(arg.into());
                    this.forwarded.push(arg.into());
                }
                _ if arg.starts_with('-') => return None,
                _ => this.selection.push(arg.into()),
            }
        }
        Some(this)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Options> {
        Options::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn sorts_the_arguments() {
        let options = parse("add --skip=slow --ignored --nocapture --test-threads 3 -q").unwrap();
        assert_eq!(options.selection, ["add", "--skip", "slow", "--ignored"]);
        assert_eq!(options.forwarded, ["--ignored"]);
        assert!(!options.capture && options.quiet && options.processes == 3);
    }

    #[test]
    fn leaves_other_requests_to_libtest() {
        for line in ["--list", "--help", "--format json", "--test-threads 0", "--skip", "--wrong"] {
            assert_eq!(parse(line), None, "{line}");
        }
    }
}
