//! Checks the code and the errors that the compiler gives.

mod architectures;
mod barriers;
mod errors;
mod families;
mod independence;
mod layers;
mod module;
mod patterns;
mod shapes;
mod stability;
mod twins;
mod views;
