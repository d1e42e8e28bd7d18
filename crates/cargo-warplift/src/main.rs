//! The cargo subcommand that builds and runs Warplift programs.

fn main() {}
