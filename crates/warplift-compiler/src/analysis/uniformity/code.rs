//! The part of a kernel that bears on its collective operations.
//!
//! A thread that panics, or that will run no further collective operation, has left early. Barriers
//! and warp operations do not wait for it, so a branch by which threads leave divides nobody.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexSet;

use super::operations::Collective;
use crate::analysis::flow::Flow;
use crate::analysis::post_dominators::PostDominators;
use crate::analysis::reach::{Calls, Reach, is_indirect};
use crate::llvm::{Block, Value};
use crate::program::{Kernel, Program};
use crate::traverse::closure;

/// What a kernel, or a function that another language calls, can run.
pub struct Code<'a> {
    pub program: &'a Program<'a>,
    pub root: Value,
    pub kernel: Option<&'a Kernel>,
    /// The collective operations that safe code can call.
    pub collectives: Vec<(Value, Collective)>,
    reach: Reach,
    callers: HashMap<Value, Vec<Value>>,
    /// The functions that can reach one of `collectives`.
    convergent: HashSet<Value>,
    bodies: RefCell<HashMap<Value, Rc<Body>>>,
}

/// One function's control flow, without the ways to leave early.
pub struct Body {
    pub flow: Flow,
    pub kept: HashSet<Block>,
    dead_ends: HashSet<Block>,
    pub post_dominators: PostDominators,
}

impl Body {
    /// The kept blocks, in reverse postorder.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.flow.blocks.iter().copied().filter(|block| self.kept.contains(block))
    }

    /// Whether a block leads only to a panic, with no collective operation on the way.
    pub fn panics(&self, block: Block) -> bool {
        self.dead_ends.contains(&block) && !self.kept.contains(&block)
    }

    /// The kept blocks that one branches to, once each.
    pub fn successors(&self, block: Block) -> Vec<Block> {
        let kept = block.successors().filter(|next| self.kept.contains(next));
        IndexSet::<Block>::from_iter(kept).into_iter().collect()
    }
}

impl<'a> Code<'a> {
    /// The code of each root that has a collective operation. The others cost one search of the
    /// call graph.
    pub fn all(program: &'a Program<'a>) -> Vec<Self> {
        let mut own = HashMap::<_, Vec<_>>::new();
        for call in program.module.instructions() {
            if let Some(collective) = Collective::of(program, call) {
                own.entry(call.function()).or_default().push((call, collective));
            }
        }
        if own.is_empty() {
            return Vec::new();
        }
        let calls = Calls::new(&program.module);
        let code = |root| {
            let reach = calls.reach(root, &[]);
            let found = reach.functions().filter_map(|function| own.get(&function));
            let collectives: Vec<_> = found.flatten().copied().collect();
            (!collectives.is_empty()).then(|| {
                let mut code = Self {
                    program,
                    root,
                    kernel: program.kernel_of(root),
                    collectives,
                    callers: callers(&calls, &reach),
                    reach,
                    convergent: HashSet::new(),
                    bodies: RefCell::default(),
                };
                code.convergent = code.reaching(code.collectives.iter().map(|&(call, _)| call));
                code
            })
        };
        program.roots().into_iter().filter_map(code).collect()
    }

    /// Every instruction that a thread can run before it leaves.
    pub fn instructions(&self) -> Vec<Value> {
        let own =
            |function| Vec::from_iter(self.body(function).blocks().flat_map(Block::instructions));
        let callees = |function| own(function).into_iter().flat_map(|call| self.callees(call));
        let defined = |function| callees(function).filter(|callee| !callee.is_declaration());
        closure([self.root], defined).into_iter().flat_map(own).collect()
    }

    /// The functions that can run one of these instructions, themselves or through calls.
    pub fn reaching(&self, instructions: impl Iterator<Item = Value>) -> HashSet<Value> {
        let callers = |function| self.callers.get(&function).into_iter().flatten().copied();
        closure(instructions.map(Value::function), callers).into_iter().collect()
    }

    /// The functions that an instruction may call. A panic's own code is of no interest.
    pub fn callees(&self, call: Value) -> Vec<Value> {
        if is_indirect(call) {
            return self.reach.targets(call.call_type()).to_vec();
        }
        Vec::from_iter(call.defined_callee().filter(|_| !self.program.is_panic(call)))
    }

    /// Whether an instruction is a collective operation, or a call that can lead to one.
    pub fn is_convergent(&self, instruction: Value) -> bool {
        Collective::of(self.program, instruction).is_some()
            || self.callees(instruction).iter().any(|callee| self.convergent.contains(callee))
    }

    /// Whether a function is the kernel itself, from which a return ends the thread.
    pub fn is_entry(&self, function: Value) -> bool {
        self.kernel.is_some() && function == self.root
    }

    pub fn body(&self, function: Value) -> Rc<Body> {
        let new = || {
            let flow = Flow::new(function);
            let dead_ends = flow.dead_ends();
            let matters = |block: &Block| {
                !self.is_entry(function) && !dead_ends.contains(block)
                    || block.instructions().any(|instruction| self.is_convergent(instruction))
            };
            let last = flow.blocks.iter().copied().filter(matters);
            let kept = HashSet::from_iter(closure(last, |block| flow.predecessors(block)));
            let post_dominators = PostDominators::new(&flow, &kept);
            Rc::new(Body { flow, kept, dead_ends, post_dominators })
        };
        self.bodies.borrow_mut().entry(function).or_insert_with(new).clone()
    }
}

/// The functions that may call each function, by name or through a pointer.
fn callers(calls: &Calls, reach: &Reach) -> HashMap<Value, Vec<Value>> {
    let mut callers = HashMap::<_, Vec<_>>::new();
    for caller in reach.functions() {
        let named = calls.graph.from(caller).iter().filter(|edge| edge.is_call());
        let pointed = calls.indirect(caller).iter().flat_map(|&signature| reach.targets(signature));
        for callee in named.map(|edge| edge.to).chain(pointed.copied()) {
            callers.entry(callee).or_default().push(caller);
        }
    }
    callers
}
