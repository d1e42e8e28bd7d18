//! The runtime against hand-written PTX, on the simulator and on the test driver.

use std::borrow::BorrowMut;
use std::process::Command;

use warplift_test_support::{Run, command, test_hip_folder};

/// Declares tests that run once on each of the [`Backends`] named. The backend is chosen once in a process, and
/// a fault poisons the test driver's, so each run gets a process of its own.
macro_rules! tests {
    ($(#[on($($backend:ident $(($($setting:expr),*))?),*)] fn $name:ident() $body:block)*) => {$(
        #[test]
        fn $name() {
            if crate::is_child() {
                return $body;
            }
            $(crate::passes(crate::child().$backend($($($setting),*)?));)*
        }
    )*};
}

mod allocation;
mod autotune;
mod buffers;
mod captures;
mod choice;
mod contracts;
mod cost;
mod dependent;
mod fixture;
mod header;
mod host_functions;
mod layers;
mod machines;
mod modules;
mod ordering;
mod panics;
mod programs;
mod raw_calls;
mod raw_graphs;
mod refusals;
mod registers;
mod unreturned;
mod variants;
mod views;

const CHILD: &str = "RUNTIME_TEST_CHILD";

fn is_child() -> bool {
    std::env::var_os(CHILD).is_some()
}

/// A command that runs the present test, whose name its thread has.
fn child() -> Command {
    let mut command = command(std::env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(CHILD, "1");
    command
}

/// Runs a child, and gives its stderr.
#[track_caller]
fn passes(child: &mut Command) -> String {
    let ran = child.succeeds();
    assert!(ran.stdout.contains("1 passed"), "no test ran: {}", ran.stdout);
    ran.stderr
}

trait Backends: BorrowMut<Command> {
    fn sim(&mut self) -> &mut Command {
        self.borrow_mut().on_simulator()
    }

    fn sim_with(&mut self, variable: &str, value: &str) -> &mut Command {
        self.sim().env(variable, value)
    }

    fn cuda(&mut self) -> &mut Command {
        self.borrow_mut().on_test_driver()
    }

    fn hip(&mut self) -> &mut Command {
        self.borrow_mut().env("WARPLIFT_DEVICE", "hip").env("LD_LIBRARY_PATH", test_hip_folder())
    }

    /// The test driver as another machine's, with the choice of backend left to the runtime.
    fn emulating(&mut self, machine: &str) -> &mut Command {
        self.cuda().env("WARPLIFT_TEST_DRIVER", machine).env_remove("WARPLIFT_DEVICE")
    }
}

impl Backends for Command {}

/// Asserts that a call failed, and that its error says each of these things.
#[track_caller]
fn assert_says<T, E: std::error::Error>(outcome: Result<T, E>, parts: &[&str]) -> E {
    let error = outcome.err().expect("the call must fail");
    for part in parts {
        assert!(error.to_string().contains(part), "`{part}` is not in: {error}");
    }
    error
}
