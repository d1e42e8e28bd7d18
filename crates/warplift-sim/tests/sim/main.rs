//! The simulator's tests, in one binary.

mod harness;
mod twins;
