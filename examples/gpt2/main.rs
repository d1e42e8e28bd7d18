//! Continues a prompt with GPT-2, always taking the likeliest token.
//!
//! ```sh
//! cargo warplift run --example gpt2 -- "The Eiffel Tower is in"
//! ```

#![forbid(unsafe_code)]

mod command;
mod hub;
mod kernels;
mod model;
mod reference;
mod weights;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    if let Err(error) = command::run(&command::Options::parse(), &mut std::io::stdout()) {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
