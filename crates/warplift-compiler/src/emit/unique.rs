//! Keeps names apart where Rust's would come out alike.

use std::collections::HashSet;

/// The names that are taken.
#[derive(Default)]
pub struct Names(pub(crate) HashSet<String>);

impl Names {
    /// `name`, or the first of `name_2`, `name_3`… that is free.
    pub fn claim(&mut self, name: String) -> String {
        let mut all = [name.clone()].into_iter().chain((2..).map(|n| format!("{name}_{n}")));
        all.find(|name| self.0.insert(name.clone())).expect("there are always more numbers")
    }
}
