//! Contexts, their streams, events and graphs, and the order of the work on them.

pub mod context;
pub mod event;
pub mod priority;
pub mod stream;

pub(crate) mod capture;
pub(crate) mod graph;
pub(crate) mod mirrors;
pub(crate) mod ordering;
pub(crate) mod pause;
pub(crate) mod queue;
pub(crate) mod session;
pub(crate) mod tearing;
pub(crate) mod trial;

mod exit;
mod kept;
mod staging;
mod waiter;
