//! The host's side of a program, with compiled kernels: buffers, streams, statics and refusals.

mod autotune;
mod buffers;
mod graphs;
mod kept_slices;
mod lazy;
mod loading;
mod memory;
mod outputs;
mod refusals;
mod sharing;
mod statics;
mod streams;
mod views;
