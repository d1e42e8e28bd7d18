//! What Warplift's compiler, device library and runtime agree on.
//!
//! This crate is internal: programs reach it only through `warplift`.

#![no_std]

#[cfg(feature = "image")]
extern crate alloc;

pub mod aarch64;
pub mod arch;
pub mod atomic;
#[cfg(feature = "image")]
pub mod bundle;
pub mod descriptor;
pub mod element;
#[cfg(feature = "image")]
pub mod image;
#[cfg(feature = "image")]
pub mod lines;
pub mod linking;
pub mod observe;
pub mod op;
pub mod predicate;
pub mod print;
pub mod printf;
pub mod report;
pub mod rules;
pub mod shipped;
pub mod target;
pub mod tma;
pub mod x86;
