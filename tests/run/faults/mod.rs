//! Kinds of fault that compilers for GPUs are prone to.

mod barriers;
mod orderings;
mod speed;
mod values;
