//! Kinds of fault that compilers for GPUs are prone to.

mod barriers;
mod speed;
mod values;
