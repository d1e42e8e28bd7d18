//! The graph of what can make each value and each block differ between threads.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::Subject;
use super::code::{Body, Code};
use super::operations::{Collective, Effect};
use super::races::racy_reads;
use super::stack::{Part, Place};
use crate::analysis::reach::is_indirect;
use crate::llvm::{Block, Kind, Opcode, Ordering, Value};
use crate::program::Scope;
use crate::traverse::closure;

/// A function is analysed apart for this many calls. Further calls, and so a recursion's, share one
/// context, which keeps the cost linear.
const MOST_CONTEXTS: usize = 8;

/// A function, as analysed for one call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Context {
    pub function: Value,
    number: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    /// For a terminator, which threads take each of its edges.
    Value(Context, Value),
    Block(Context, Block),
    /// Which threads enter the function.
    Entry(Context),
    Result(Context),
    /// The contents of an `alloca`.
    Stack(Context, Value, Part),
}

impl Node {
    pub fn subject(self) -> Option<Subject> {
        match self {
            Self::Value(_, value) => Some(Subject::Value(value)),
            Self::Block(_, block) => Some(Subject::Block(block)),
            _ => None,
        }
    }

    pub fn value(self) -> Option<Value> {
        if let Self::Value(_, value) = self { Some(value) } else { None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The dependent is computed from it.
    Value,
    /// It only picks which data the dependent is, and all that data may be equal.
    Selects,
}

/// A node that is uniform only within a scope, whatever it depends on.
pub struct Source {
    pub node: Node,
    pub scope: Scope,
    pub is_index: bool,
}

pub struct Graph<'a> {
    pub sources: Vec<Source>,
    pub(super) code: &'a Code<'a>,
    /// Where each pointer into the stack points, if that is known.
    pub(super) places: HashMap<Node, Place>,
    edges: HashMap<Node, Vec<(Node, Link)>>,
    calls: HashMap<Value, usize>,
    pending: Vec<Context>,
}

impl<'a> Graph<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        let mut graph = Self {
            sources: Vec::new(),
            code,
            places: HashMap::new(),
            edges: HashMap::new(),
            calls: HashMap::new(),
            pending: Vec::new(),
        };
        let root = graph.context(code.root);
        if code.kernel.is_none() {
            for param in code.root.params() {
                graph.unknown(Node::Value(root, param), Scope::Thread);
            }
        }
        while let Some(context) = graph.pending.pop() {
            graph.function(context);
        }
        graph
    }

    pub fn dependents(&self, node: Node) -> &[(Node, Link)] {
        self.edges.get(&node).map_or(&[], Vec::as_slice)
    }

    pub(super) fn link(&mut self, dependent: Node, on: Node, link: Link) {
        let is_constant =
            |value: Value| !matches!(value.kind(), Kind::Instruction | Kind::Parameter);
        if !on.value().is_some_and(is_constant) {
            self.edges.entry(on).or_default().push((dependent, link));
        }
    }

    pub(super) fn depend(&mut self, dependent: Node, on: Node) {
        self.link(dependent, on, Link::Value);
    }

    pub(super) fn unknown(&mut self, node: Node, scope: Scope) {
        self.sources.push(Source { node, scope, is_index: false });
    }

    /// The context for one more call of a function.
    fn context(&mut self, function: Value) -> Context {
        let earlier = self.calls.entry(function).or_default();
        let context = Context { function, number: MOST_CONTEXTS.min(*earlier) };
        if *earlier <= MOST_CONTEXTS {
            self.pending.push(context);
        }
        *earlier += 1;
        context
    }

    fn function(&mut self, context: Context) {
        let body = self.code.body(context.function);
        // A phi may come before the pointer that it is given.
        for instruction in body.blocks().flat_map(Block::instructions) {
            self.trace(context, instruction);
        }
        let racy = racy_reads(self.code, context.function, &body);
        for block in body.blocks() {
            self.depend(Node::Block(context, block), Node::Entry(context));
            for controlled in body.post_dominators.controlled_by(block) {
                self.depend(
                    Node::Block(context, controlled),
                    Node::Value(context, block.terminator()),
                );
            }
            for instruction in block.instructions() {
                self.instruction(context, &body, instruction);
                if racy.contains(&instruction) {
                    self.unknown(Node::Value(context, instruction), Scope::Thread);
                }
            }
        }
    }

    fn instruction(&mut self, context: Context, body: &Body, instruction: Value) {
        let node = Node::Value(context, instruction);
        let block = Node::Block(context, instruction.block());
        let operand = |index| Node::Value(context, instruction.operand(index));
        let size = |value: Value| Some(self.code.program.module.layout().size(value.ty()));
        match instruction.opcode() {
            Opcode::Branch | Opcode::Switch => {
                self.depend(node, block);
                if body.successors(instruction.block()).len() > 1 {
                    self.depend(node, operand(0));
                }
            }
            Opcode::Return => {
                self.depend(Node::Result(context), block);
                self.use_operands(Node::Result(context), context, instruction);
            }
            Opcode::Phi => {
                self.depend(node, block);
                self.use_operands(node, context, instruction);
                for sources in deciding_edges(body, instruction) {
                    match gate(body, &sources, instruction.block()) {
                        Some(gate) => self.depend(node, Node::Block(context, gate)),
                        None => sources.iter().for_each(|from| {
                            self.depend(node, Node::Value(context, from.terminator()))
                        }),
                    }
                }
            }
            Opcode::Load => {
                self.read(context, instruction, instruction.operand(0), size(instruction));
                // Threads that read one after another may see different writes.
                if instruction.is_volatile() || instruction.ordering() != Ordering::NotAtomic {
                    self.unknown(node, Scope::Thread);
                }
            }
            Opcode::Store => {
                let size = size(instruction.operand(0));
                self.write(context, instruction, instruction.operand(1), size);
                self.use_value(node, operand(0));
            }
            Opcode::AtomicRmw | Opcode::CmpXchg => self.opaque(context, instruction),
            Opcode::Call => self.call(context, instruction),
            _ if self.places.contains_key(&node) => {
                instruction
                    .operands()
                    .for_each(|used| self.depend(node, Node::Value(context, used)));
            }
            _ => self.use_operands(node, context, instruction),
        }
    }

    fn use_operands(&mut self, node: Node, context: Context, instruction: Value) {
        instruction.operands().for_each(|used| self.use_value(node, Node::Value(context, used)));
    }

    /// An instruction whose result does not follow from its operands.
    fn opaque(&mut self, context: Context, instruction: Value) {
        self.unknown(Node::Value(context, instruction), Scope::Thread);
        instruction.operands().for_each(|used| _ = self.escape(Node::Value(context, used)));
    }

    fn call(&mut self, context: Context, call: Value) {
        let node = Node::Value(context, call);
        let callees = self.code.callees(call);
        if !callees.is_empty() {
            return callees.into_iter().for_each(|callee| self.enter(context, call, callee));
        }
        match Effect::of(self.code.program, call) {
            Effect::Hint => {}
            effect @ (Effect::Copy | Effect::Fill) => self.transfer(context, call, effect),
            Effect::Computes => self.use_operands(node, context, call),
            Effect::Index(scope) => self.sources.push(Source { node, scope, is_index: true }),
            Effect::Uniform(Scope::Grid) => {}
            Effect::Uniform(scope) => self.unknown(node, scope),
            Effect::Vote(scope) => {
                self.unknown(node, scope);
                self.link(node, Node::Block(context, call.block()), Link::Selects);
                if let Some(mask) =
                    Collective::of(self.code.program, call).and_then(|vote| vote.mask)
                {
                    self.link(node, Node::Value(context, mask), Link::Selects);
                }
            }
            Effect::Unknown => self.opaque(context, call),
        }
    }

    fn enter(&mut self, caller: Context, call: Value, function: Value) {
        let node = Node::Value(caller, call);
        if function.is_declaration() {
            return self.opaque(caller, call);
        }
        let callee = self.context(function);
        self.depend(Node::Entry(callee), Node::Block(caller, call.block()));
        if let Some(pointer) = call.callee().filter(|_| is_indirect(call)) {
            self.depend(Node::Entry(callee), Node::Value(caller, pointer));
        }
        self.depend(node, Node::Result(callee));
        for (param, argument) in function.params().into_iter().zip(call.args()) {
            let param = Node::Value(callee, param);
            let argument = Node::Value(caller, argument);
            match self.places.get(&argument) {
                Some(&place) if callee.number < MOST_CONTEXTS => {
                    self.places.insert(param, place);
                    self.depend(param, argument);
                }
                _ => self.use_value(param, argument),
            }
        }
    }
}

/// The blocks whose branches decide which value a phi takes, gathered by that value. Threads that run a
/// loop's header together are in the same iteration, so the choice between entering and repeating is no choice.
fn deciding_edges(body: &Body, phi: Value) -> Vec<IndexSet<Block>> {
    let mut sides = [IndexMap::<Value, IndexSet<Block>>::new(), IndexMap::new()];
    for (value, from) in phi.incoming() {
        if value.kind() != Kind::Undefined && body.kept.contains(&from) {
            let repeats = body.flow.dominates(phi.block(), from);
            sides[usize::from(repeats)].entry(value).or_default().insert(from);
        }
    }
    sides.into_iter().filter(|values| values.len() > 1).flat_map(IndexMap::into_values).collect()
}

/// The block from which every way leads to `join` through one of several `sources`, and which all ways
/// to those pass. The branches after it then decide nothing, as in `if uniform { x = 1; if own { .. } }`.
fn gate(body: &Body, sources: &IndexSet<Block>, join: Block) -> Option<Block> {
    let flow = &body.flow;
    let above =
        std::iter::successors(sources.get_index(1).copied(), |&block| flow.dominator(block));
    let mut above = above.take_while(|&block| !flow.dominates(block, join));
    let gate = above.find(|&block| sources.iter().all(|&from| flow.dominates(block, from)))?;
    let onward = |block| {
        let within = flow.dominates(gate, block).then(|| body.successors(block));
        within.into_iter().flatten().filter(|&next| next != join)
    };
    let is_inside = |&block: &Block| {
        flow.dominates(gate, block)
            && (sources.contains(&block) || !block.successors().any(|next| next == join))
    };
    closure([gate], onward).iter().all(is_inside).then_some(gate)
}
