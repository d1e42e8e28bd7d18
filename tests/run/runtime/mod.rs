//! The host's side of a program, with compiled kernels: buffers, streams, statics and refusals.

mod buffers;
mod loading;
mod refusals;
mod statics;
mod streams;
