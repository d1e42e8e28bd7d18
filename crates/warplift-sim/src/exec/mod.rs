//! Running decoded ops: lanes in a warp, warps in a block, and blocks on host threads.

mod access;
mod barrier;
mod block;
mod context;
mod launch;
mod op;
mod progress;
mod rendezvous;
mod stack;
mod warp;

pub(crate) use access::{Access, Pointers, SHARED_START};
pub(crate) use barrier::{Arrival, BARRIERS};
pub(crate) use context::Cx;
pub(crate) use launch::run;
pub(crate) use op::{Action, Class, Flow, Guard, Kind, Lanes, Op, Reg, Slot, Step, action, lanes};
pub(crate) use progress::Progress;
pub(crate) use rendezvous::{Collective, Exchange};
pub(crate) use stack::Span;
