//! Safe, tuned GPU primitives, written on the public API of `warplift` alone.
