//! Running decoded ops: lanes in a warp, warps in a block, and clusters of blocks on host threads.

mod access;
mod barrier;
mod block;
mod bulk;
mod cluster;
mod context;
mod copies;
mod dependent;
mod geometry;
mod launch;
mod mbarrier;
pub(crate) mod observe;
mod op;
mod progress;
mod rendezvous;
mod stack;
mod unwritten;
mod warp;
mod wgmma;

pub(crate) use access::{Access, Pointers, RANK_STRIDE, SHARED_START};
pub(crate) use barrier::{Arrival, BARRIERS};
pub(crate) use bulk::{BulkLoad, BulkStore, Run, Swizzle, read_racing};
pub(crate) use context::Cx;
pub(crate) use copies::Issued;
pub(crate) use launch::run;
pub(crate) use mbarrier::Mbarrier;
pub(crate) use observe::Event;
pub(crate) use op::{
    Action, Class, Flow, Guard, Kind, Lanes, Op, Reg, Slot, Step, action, infallible, lanes,
    mask_of, per_lane,
};
pub(crate) use progress::Progress;
pub(crate) use rendezvous::{Collective, Exchange};
pub(crate) use stack::Span;
pub(crate) use wgmma::Piece;
