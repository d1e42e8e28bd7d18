//! Which threads agree on each value, and run each block together.
//!
//! A value is *uniform* within a scope if all the threads of that scope that compute it get the same
//! one. A block is uniform if they all run it, the same number of times, or else have left early.
//!
//! `dependences` draws an edge to each value and block from whatever can make it differ between
//! threads. A node is then as uniform as the least uniform source that reaches it, so one search of
//! the graph answers for all of them.

mod code;
mod dependences;
mod operations;
mod races;
mod stack;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

pub use code::{Body, Code};
use dependences::{Graph, Link, Node, Source};
pub use operations::{Collective, Effect, is_convergent, is_together, synchronises};

use crate::llvm::{Block, Value};
use crate::program::Scope;

/// What the analysis says of a value or a block, for one scope.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Uniform,
    /// It is computed from an index that differs within the scope. The chain of instructions leads
    /// back to the read of that index. Threads may still agree, as they do on `thread / 1024`.
    FromIndex(Vec<Value>),
    /// It depends on what only a launch can tell, such as a value that each thread loads.
    Unknown,
}

/// The results for one kernel. A function's are the least uniform over all its calls.
pub struct Uniformity {
    scopes: HashMap<Subject, Scope>,
    /// For what comes from an index: that index's scope, and the node that it came to.
    from_index: HashMap<Subject, (Scope, Node)>,
    /// The node before each on its way from the index.
    parents: HashMap<Node, Option<Node>>,
}

/// What can be asked about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Value(Value),
    Block(Block),
}

impl Uniformity {
    pub fn new(code: &Code) -> Self {
        let graph = Graph::new(code);
        let mut scopes = HashMap::new();
        spread(
            &graph,
            graph.sources.iter(),
            |_| true,
            |subject, scope, _| {
                scopes.entry(subject).or_insert(scope);
            },
        );
        let mut from_index = HashMap::new();
        let indices = graph.sources.iter().filter(|source| source.is_index);
        let parents = spread(
            &graph,
            indices,
            |link| link == Link::Value,
            |subject, scope, node| {
                from_index.entry(subject).or_insert((scope, node));
            },
        );
        Self { scopes, from_index, parents }
    }

    /// The widest scope within which it is proven uniform. It must be in a [`Body`]'s kept blocks.
    pub fn scope(&self, subject: Subject) -> Scope {
        self.scopes.get(&subject).copied().unwrap_or(Scope::Grid)
    }

    /// Whether a call is a collective operation that all the threads of its scope run together.
    pub fn proves(&self, code: &Code, call: Value) -> bool {
        let block = self.scope(Subject::Block(call.block()));
        Collective::of(code.program, call).is_some_and(|found| block >= found.scope)
    }

    pub fn verdict(&self, subject: Subject, within: Scope) -> Verdict {
        match self.from_index.get(&subject) {
            _ if self.scope(subject) >= within => Verdict::Uniform,
            Some(&(scope, last)) if scope < within => {
                let chain = std::iter::successors(Some(last), |node| self.parents[node]);
                Verdict::FromIndex(chain.filter_map(Node::value).collect())
            }
            _ => Verdict::Unknown,
        }
    }
}

/// Visits what some sources reach, from the least uniform source first. Gives each node's parent.
fn spread<'a>(
    graph: &Graph,
    sources: impl Iterator<Item = &'a Source>,
    follows: impl Fn(Link) -> bool,
    mut visit: impl FnMut(Subject, Scope, Node),
) -> HashMap<Node, Option<Node>> {
    let mut sources: Vec<_> = sources.collect();
    sources.sort_by_key(|source| source.scope);
    let mut parents = HashMap::new();
    for peers in sources.chunk_by(|a, b| a.scope == b.scope) {
        let mut queue: VecDeque<_> = peers.iter().map(|source| (source.node, None)).collect();
        while let Some((node, parent)) = queue.pop_front() {
            let Entry::Vacant(unseen) = parents.entry(node) else { continue };
            unseen.insert(parent);
            if let Some(subject) = node.subject() {
                visit(subject, peers[0].scope, node);
            }
            let edges = graph.dependents(node).iter().filter(|&&(_, link)| follows(link));
            queue.extend(edges.map(|&(dependent, _)| (dependent, Some(node))));
        }
    }
    parents
}
