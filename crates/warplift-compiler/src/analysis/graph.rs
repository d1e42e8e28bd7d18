//! Which globals refer to which.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::llvm::{Kind, Module, Value};
use crate::traverse::{closure, postorder};

/// A reference from one global to another.
#[derive(Clone, Copy)]
pub struct Edge {
    pub from: Value,
    pub to: Value,
    /// The instruction that makes it, if `from` is a function.
    pub instruction: Option<Value>,
}

impl Edge {
    /// Whether its instruction calls what it refers to.
    pub fn is_call(&self) -> bool {
        self.instruction.and_then(Value::callee) == Some(self.to)
    }

    /// Whether it is to a function, and does more than call it.
    pub fn takes_address(&self) -> bool {
        let is_passed = || self.instruction.is_some_and(|call| call.args().contains(&self.to));
        self.to.kind() == Kind::Function && (!self.is_call() || is_passed())
    }
}

/// Every reference in a module, until the module next changes.
#[derive(Default)]
pub struct Graph {
    outgoing: HashMap<Value, Vec<Edge>>,
    incoming: HashMap<Value, Vec<Edge>>,
}

impl Graph {
    pub fn new(module: &Module) -> Self {
        let mut graph = Self::default();
        let mut add = |from, instruction, operand: Value| {
            operand.for_each_global(&mut |to| {
                let edge = Edge { from, to, instruction };
                graph.outgoing.entry(from).or_default().push(edge);
                graph.incoming.entry(to).or_default().push(edge);
            });
        };
        for from in module.functions() {
            for instruction in from.instructions() {
                instruction.operands().for_each(|operand| add(from, Some(instruction), operand));
            }
        }
        for from in module.variables() {
            from.initialiser().into_iter().for_each(|initialiser| add(from, None, initialiser));
        }
        graph
    }

    /// The references that a global makes.
    pub fn from(&self, global: Value) -> &[Edge] {
        self.outgoing.get(&global).map_or(&[], Vec::as_slice)
    }

    /// The references to a global.
    pub fn to(&self, global: Value) -> &[Edge] {
        self.incoming.get(&global).map_or(&[], Vec::as_slice)
    }

    /// The edge by which each global is first reached from `roots`, nearest first.
    pub fn search(&self, roots: &[Value]) -> Vec<Edge> {
        let mut seen: HashSet<_> = roots.iter().copied().collect();
        let mut found = Vec::new();
        for from in self.reach_all(roots) {
            found.extend(self.from(from).iter().filter(|edge| seen.insert(edge.to)));
        }
        found
    }

    /// A global and all that it reaches.
    pub fn reach(&self, root: Value) -> Vec<Value> {
        self.reach_all(&[root])
    }

    /// Some globals and all that they reach.
    pub fn reach_all(&self, roots: &[Value]) -> Vec<Value> {
        let referred = |from| self.from(from).iter().map(|edge| edge.to);
        Vec::from_iter(closure(roots.iter().copied(), referred))
    }

    /// Some globals and all that reach them, nearest first.
    pub fn users(&self, globals: impl IntoIterator<Item = Value>) -> IndexSet<Value> {
        closure(globals, |to| self.to(to).iter().map(|edge| edge.from))
    }

    /// Whether a global is a function that something does more than call.
    pub fn is_address_taken(&self, global: Value) -> bool {
        self.to(global).iter().any(Edge::takes_address)
    }

    /// The functions that can call themselves, with no pointer on the way. This is Kosaraju's algorithm.
    pub fn recursive(&self) -> HashSet<Value> {
        let is_call = |edge: &&Edge| edge.is_call();
        let callees = |function| self.from(function).iter().filter(is_call).map(|edge| edge.to);
        let callers = |function| self.to(function).iter().filter(is_call).map(|edge| edge.from);
        let mut placed = HashSet::new();
        let mut recursive = HashSet::new();
        for root in postorder(self.outgoing.keys().copied(), callees).into_iter().rev() {
            let unplaced = |function| callers(function).filter(|caller| !placed.contains(caller));
            let cycle = closure(unplaced(root), unplaced);
            recursive.extend(&cycle);
            placed.extend(cycle.into_iter().chain([root]));
        }
        recursive
    }

    /// The nearest instruction that leads to a global, through any initialisers.
    pub fn first_use(&self, global: Value) -> Option<Value> {
        let users = self.users([global]).into_iter();
        users.flat_map(|used| self.to(used)).find_map(|edge| edge.instruction)
    }
}
