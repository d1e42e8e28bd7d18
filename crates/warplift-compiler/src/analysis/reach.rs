//! The code that one kernel can run, following calls through pointers too.
//!
//! Such a call can go to any function of its signature whose address the kernel has.

use std::collections::{HashMap, HashSet};

use crate::analysis::graph::Graph;
use crate::llvm::{Kind, Module, Type, Value};

/// A module's references, and the signatures that each function calls through a pointer.
pub struct Calls {
    pub graph: Graph,
    indirect: HashMap<Value, Vec<Type>>,
}

/// What one kernel reaches.
#[derive(Default)]
pub struct Reach {
    /// Its entry, and then the functions that it can call and the variables that they use.
    pub globals: Vec<Value>,
    /// The signatures that it calls through a pointer.
    pub signatures: Vec<Type>,
    /// The functions whose addresses it has, by signature.
    targets: HashMap<Type, Vec<Value>>,
}

/// Whether an instruction is a call through a pointer.
pub fn is_indirect(call: Value) -> bool {
    call.callee().is_some_and(|callee| !matches!(callee.kind(), Kind::Function | Kind::Assembly))
}

impl Calls {
    pub fn new(module: &Module) -> Self {
        let mut indirect = HashMap::<_, Vec<_>>::new();
        for call in module.instructions().filter(|&call| is_indirect(call)) {
            indirect.entry(call.function()).or_default().push(call.call_type());
        }
        Self { graph: Graph::new(module), indirect }
    }

    /// The signature of each call that a function makes through a pointer.
    pub fn indirect(&self, function: Value) -> &[Type] {
        self.indirect.get(&function).map_or(&[], Vec::as_slice)
    }

    /// What an entry reaches, if it may also be handed the addresses of the `received` functions.
    pub fn reach(&self, entry: Value, received: &[Value]) -> Reach {
        let mut reach = Reach::default();
        let mut pending = vec![entry];
        let mut seen = HashSet::new();
        let mut taken = HashSet::new();
        let mut take = |function: Value, reach: &mut Reach, pending: &mut Vec<Value>| {
            let signature = function.content_type();
            if taken.insert(function) {
                reach.targets.entry(signature).or_default().push(function);
                pending.extend(reach.signatures.contains(&signature).then_some(function));
            }
        };
        received.iter().for_each(|&function| take(function, &mut reach, &mut pending));
        while let Some(global) = pending.pop() {
            if !seen.insert(global) {
                continue;
            }
            reach.globals.push(global);
            for edge in self.graph.from(global) {
                let is_taken = edge.takes_address();
                if is_taken {
                    take(edge.to, &mut reach, &mut pending);
                }
                if !is_taken || edge.is_call() {
                    pending.push(edge.to);
                }
            }
            for &signature in self.indirect(global) {
                if !reach.signatures.contains(&signature) {
                    reach.signatures.push(signature);
                    pending.extend(reach.targets(signature));
                }
            }
        }
        reach
    }
}

impl Reach {
    /// The functions that a call of this signature through a pointer can go to.
    pub fn targets(&self, signature: Type) -> &[Value] {
        self.targets.get(&signature).map_or(&[], Vec::as_slice)
    }

    /// Whether it takes a function's address or calls through one.
    pub fn has_function_pointers(&self) -> bool {
        !self.targets.is_empty() || !self.signatures.is_empty()
    }

    /// The functions that it can call, and its entry.
    pub fn functions(&self) -> impl Iterator<Item = Value> {
        self.globals.iter().copied().filter(|global| global.kind() == Kind::Function)
    }
}
