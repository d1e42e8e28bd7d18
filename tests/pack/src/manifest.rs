//! What a pack holds: `cargo xtask pack` writes this, and the runner reads it.

use serde::{Deserialize, Serialize};

/// The manifest's file in the pack.
pub const FILE: &str = "manifest.json";

/// The pack's programs and what they load. In one archive, the code that they share is stored once.
pub const PACKED: &str = "programs.tar.xz";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// A hash of the files and the tests, so that two builds' results are never mixed.
    pub id: String,
    /// The commit that it was built from.
    pub revision: String,
    /// In the order in which they start.
    pub tests: Vec<Test>,
}

/// One process. It passes if it ends with success and prints what is `expected`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Test {
    pub suite: String,
    pub name: String,
    /// A program and its arguments, run among the unpacked files.
    pub command: Vec<String>,
    pub expected: String,
    /// Tests of one suite and group may launch the same kernels.
    pub group: Option<String>,
    /// Whether it measures time, and so must have the machine to itself.
    pub timed: bool,
    /// What it needs, in the words of a skip's reason, if it can't find that out itself.
    pub needs: Option<String>,
    /// The AMD architectures that it has code for.
    pub amd: Vec<String>,
}

/// `run` stands for `run-release` and `run-dev`.
pub fn is_named(suite: &str, wanted: &str) -> bool {
    suite.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}
