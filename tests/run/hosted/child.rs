//! Runs part of a test in a process of its own, to read what it prints.

use std::process::Command;

/// Says which of a test's parts the child runs.
const PART: &str = "HOSTED_TEST_PART";

/// Separates a part's text from the test harness's.
const DELIMITER: &str = "\u{1}";

/// What a part wrote.
#[derive(Debug, PartialEq)]
pub struct Printed {
    pub output: String,
    pub error: String,
}

/// The name that the harness has for the enclosing test.
macro_rules! test_name {
    () => {{
        fn here() {}
        let path = std::any::type_name_of_val(&here);
        path.split_once("::").unwrap().1.strip_suffix("::here").unwrap()
    }};
}

/// Runs each block in a child, which must not fail, and gives what each printed.
macro_rules! printed_by {
    ($($part:expr),+ $(,)?) => { $crate::child::printed(test_name!(), [$(&|| $part),+]) };
}

/// In a child, this runs the one part and exits, so no destructor or later call can print for it.
pub fn printed<const N: usize>(test: &str, parts: [&dyn Fn(); N]) -> [Printed; N] {
    if let Some(part) = part() {
        let delimit = || (print!("{DELIMITER}"), eprint!("{DELIMITER}"));
        // The notice about the simulator comes with the first context.
        drop(crate::harness::stream());
        delimit();
        parts[part]();
        delimit();
        std::process::exit(0);
    }
    std::array::from_fn(|part| {
        let ran = command(test, part).arg("--nocapture").output().unwrap();
        let [output, error] =
            [ran.stdout, ran.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(ran.status.success(), "part {part} failed:\n{error}");
        let [output, error] =
            [output, error].map(|text| text.split(DELIMITER).nth(1).unwrap().to_owned());
        Printed { output, error }
    })
}

/// The part that this process is to run, if it is a child.
pub fn part() -> Option<usize> {
    std::env::var(PART).ok().map(|part| part.parse().unwrap())
}

/// The command of a child.
pub fn command(test: &str, part: usize) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test]).env(PART, part.to_string());
    command
}
