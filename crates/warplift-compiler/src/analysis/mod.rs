//! What can be learnt of the IR without changing it. Any stage may ask.

pub mod addresses;
pub mod conditions;
pub mod flow;
pub mod graph;
pub mod needs;
pub mod origin;
pub mod pointers;
pub mod points_to;
pub mod polynomial;
pub mod post_dominators;
pub mod reach;
pub mod stack;
pub mod symbolic;
pub mod uniformity;
