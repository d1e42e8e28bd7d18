//! What each value of one kernel may point to, by Andersen's analysis.
//!
//! It tells neither an object's fields apart nor a function's callers. It follows pointers, and
//! integers and aggregates that are wide enough to hold one.

use std::collections::{HashMap, HashSet};

use warplift_abi::descriptor::ParamKind;

use indexmap::IndexSet;

use crate::analysis::reach::{Reach, is_indirect};
use crate::llvm::{Kind, Opcode, Slot, Type, TypeKind, Value};
use crate::program::{Param, Program, crosses, is_link};
use crate::target::Spaces;
use crate::traverse::closure;

/// Something that a value can point to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointee {
    /// A function, a variable, a stack slot, or the blocks of one call of `malloc`.
    Object(Value),
    /// The elements of a slice parameter.
    Buffer,
    /// Whatever was there before the launch: in this static, or else in an argument.
    Earlier(Option<Value>),
}

/// Something that holds pointers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(Value),
    /// What a function returns.
    Result(Value),
    /// The memory at a pointee.
    Contents(Pointee),
    /// What an instruction moves from one place in memory to another.
    Moved(Value),
    /// All that other launches can find afterwards.
    Escaped,
    /// What other launches may have left.
    Foreign,
}

#[derive(Default)]
struct Node {
    pointees: HashSet<Pointee>,
    /// The nodes that get its pointees.
    copies: HashSet<usize>,
    /// The nodes that get what its pointees hold.
    loads: Vec<usize>,
    /// The nodes that its pointees come to hold.
    stores: Vec<usize>,
}

/// The solved analysis.
pub struct PointsTo<'a> {
    spaces: &'a Spaces,
    indices: HashMap<Holder, usize>,
    nodes: Vec<Node>,
    /// Each node's new pointees, which have yet to be passed on.
    pending: Vec<(usize, Pointee)>,
}

fn can_hold_pointer(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Int(bits) => bits >= 64,
        TypeKind::Pointer(_) => true,
        TypeKind::Struct(_) => ty.fields().into_iter().any(can_hold_pointer),
        // A copy of memory may be one of narrower lanes.
        TypeKind::Vector(lane, lanes) if let TypeKind::Int(bits) = lane.kind() => {
            bits * lanes >= 64
        }
        TypeKind::Array(element, _) | TypeKind::Vector(element, _) => can_hold_pointer(element),
        TypeKind::Float(_) | TypeKind::Other => false,
    }
}

/// What each of an entry's parameters may point to.
fn arguments(program: &Program, entry: Value) -> Vec<Option<Pointee>> {
    let anything = Some(Pointee::Earlier(None));
    let Some(kernel) = program.kernel_of(entry) else {
        return vec![anything; entry.params().len()];
    };
    let mut slice = None;
    let pointee = |param: &'_ Param| match param.kind {
        ParamKind::Input | ParamKind::Slice => {
            slice = Some(param.name.clone());
            Some(Pointee::Buffer)
        }
        // Its length, or the width of its rows.
        _ if slice.as_ref() == Some(&param.name) => None,
        _ => anything,
    };
    kernel.passed().map(pointee).collect()
}

impl<'a> PointsTo<'a> {
    /// Analyses a kernel, or an exported function.
    pub fn new(program: &Program<'a>, reach: &Reach) -> Self {
        let spaces = &program.target.spaces;
        let mut all =
            Self { spaces, indices: HashMap::new(), nodes: Vec::new(), pending: Vec::new() };
        let entry = reach.globals[0];
        let escaped = all.node(Holder::Escaped);
        let foreign = all.node(Holder::Foreign);
        all.nodes[escaped].loads.push(escaped);
        all.nodes[escaped].stores.push(foreign);
        all.add(foreign, Pointee::Earlier(None));
        let result = all.node(Holder::Result(entry));
        all.copy(result, escaped);
        for (param, pointee) in entry.params().into_iter().zip(arguments(program, entry)) {
            if let Some((node, pointee)) = all.value(param).zip(pointee) {
                all.add(node, pointee);
            }
        }
        for instruction in reach.functions().flat_map(Value::instructions) {
            all.constrain(instruction, reach);
        }
        all.solve();
        all
    }

    /// What a value may point to.
    pub fn of(&self, value: Value) -> impl Iterator<Item = Pointee> {
        self.held_by(Holder::Value(value))
    }

    /// What other launches, or code in another language, may be left pointing to.
    pub fn escaped(&self) -> impl Iterator<Item = Pointee> {
        self.held_by(Holder::Escaped)
    }

    /// What some values may point to, directly or through the memory that the launch writes.
    pub fn reachable_from(&self, values: &[Value]) -> IndexSet<Pointee> {
        let direct = values.iter().flat_map(|&value| self.of(value));
        closure(direct, |pointee| self.held_by(Holder::Contents(pointee)))
    }

    /// Whether a value may have been made before the launch.
    pub fn may_be_earlier(&self, value: Value) -> bool {
        self.of(value).any(|pointee| matches!(pointee, Pointee::Earlier(_)))
    }

    fn held_by(&self, holder: Holder) -> impl Iterator<Item = Pointee> {
        let node = self.indices.get(&holder).map(|&index| &self.nodes[index]);
        node.into_iter().flat_map(|node| node.pointees.iter().copied())
    }

    /// What a launch may find at a pointee that outlasts it. The runtime's links hold nothing of
    /// the program's.
    fn earlier(&self, pointee: Pointee) -> Option<Pointee> {
        match pointee {
            Pointee::Object(object) => {
                let lasts = object.kind() == Kind::Variable
                    && !object.is_read_only()
                    && object.address_space() != self.spaces.shared
                    && !is_link(object);
                lasts.then_some(Pointee::Earlier(Some(object)))
            }
            Pointee::Buffer => Some(Pointee::Earlier(None)),
            Pointee::Earlier(_) => Some(pointee),
        }
    }

    fn node(&mut self, holder: Holder) -> usize {
        if let Some(&index) = self.indices.get(&holder) {
            return index;
        }
        let index = self.nodes.len();
        self.nodes.push(Node::default());
        self.indices.insert(holder, index);
        let (constant, earlier) = match holder {
            Holder::Value(value) => (Some(value), None),
            Holder::Contents(pointee @ Pointee::Object(object)) => {
                (object.initialiser(), self.earlier(pointee))
            }
            Holder::Contents(pointee) => (None, self.earlier(pointee)),
            _ => (None, None),
        };
        earlier.into_iter().for_each(|pointee| self.add(index, pointee));
        if let Some(constant) = constant {
            constant.for_each_global(&mut |global| self.add(index, Pointee::Object(global)));
        }
        index
    }

    fn value(&mut self, value: Value) -> Option<usize> {
        let is_plain = matches!(value.kind(), Kind::Integer | Kind::Data | Kind::Undefined);
        (!is_plain && can_hold_pointer(value.ty())).then(|| self.node(Holder::Value(value)))
    }

    fn add(&mut self, node: usize, pointee: Pointee) {
        if self.nodes[node].pointees.insert(pointee) {
            self.pending.push((node, pointee));
        }
    }

    fn copy(&mut self, from: usize, to: usize) {
        if self.nodes[from].copies.insert(to) {
            let known = Vec::from_iter(self.nodes[from].pointees.iter().copied());
            known.into_iter().for_each(|pointee| self.add(to, pointee));
        }
    }

    /// Does nothing unless both can hold a pointer, as with the next two.
    fn flow(&mut self, from: Option<usize>, to: Option<usize>) {
        from.zip(to).into_iter().for_each(|(from, to)| self.copy(from, to));
    }

    fn load(&mut self, pointer: Value, to: Option<usize>) {
        if let Some((pointer, to)) = self.value(pointer).zip(to) {
            self.nodes[pointer].loads.push(to);
        }
    }

    fn store(&mut self, pointer: Value, from: Option<usize>) {
        if let Some((pointer, from)) = self.value(pointer).zip(from) {
            self.nodes[pointer].stores.push(from);
        }
    }

    fn constrain(&mut self, instruction: Value, reach: &Reach) {
        let own = self.value(instruction);
        let operand = |index| instruction.operand(index);
        let sources = match instruction.opcode() {
            Opcode::Alloca => {
                return own.into_iter().for_each(|own| self.add(own, Pointee::Object(instruction)));
            }
            Opcode::Load => return self.load(operand(0), own),
            Opcode::Store => {
                let stored = self.value(operand(0));
                return self.store(operand(1), stored);
            }
            Opcode::AtomicRmw | Opcode::CmpXchg => {
                let stored = instruction.operands().last().and_then(|last| self.value(last));
                self.store(operand(0), stored);
                return self.load(operand(0), own);
            }
            Opcode::Return => {
                let result = self.node(Holder::Result(instruction.function()));
                let returned = instruction.operands().next().and_then(|value| self.value(value));
                return self.flow(returned, Some(result));
            }
            Opcode::Call => return self.constrain_call(instruction, own, reach),
            _ if own.is_none() => return,
            // An offset from null is how Rust makes a pointer of a number.
            Opcode::GetElementPtr if operand(0).kind() != Kind::Data => 1,
            Opcode::Sub if operand(1).opcode() == Opcode::PtrToInt => 0,
            Opcode::Mul | Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => 0,
            _ => usize::MAX,
        };
        for source in instruction.operands().take(sources) {
            let source = self.value(source);
            self.flow(source, own);
        }
    }

    fn constrain_call(&mut self, call: Value, own: Option<usize>, reach: &Reach) {
        let callee = call.callee().expect("it is a call");
        let args = call.args();
        let nodes: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
        let targets = match is_indirect(call) {
            true => self.value(callee).map_or(&[][..], |_| reach.targets(call.call_type())),
            false => &[callee],
        };
        if is_indirect(call) {
            // Another launch's function may give anything that was there before.
            let given = Some(self.node(Holder::Moved(call)));
            self.load(callee, given);
            self.flow(given, own);
            if !args.is_empty() && call.has_attribute(Slot::Param(0), "sret") {
                self.store(args[0], given);
            }
        }
        for &target in targets {
            let name = target.name();
            if target.kind() == Kind::Function && !target.is_declaration() {
                for (&arg, param) in nodes.iter().zip(target.params()) {
                    let param = self.value(param);
                    self.flow(arg, param);
                }
                let result = self.node(Holder::Result(target));
                self.flow(Some(result), own);
            } else if crosses(target) {
                let [escaped, foreign] =
                    [Holder::Escaped, Holder::Foreign].map(|end| self.node(end));
                nodes.iter().for_each(|&arg| self.flow(arg, Some(escaped)));
                self.flow(Some(foreign), own);
            } else if name == "malloc" {
                own.into_iter().for_each(|own| self.add(own, Pointee::Object(call)));
            } else if name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove") {
                let moved = Some(self.node(Holder::Moved(call)));
                self.load(args[1], moved);
                self.store(args[0], moved);
            } else if !name.starts_with("llvm.memset") {
                // An operation may give any operand back, or load or store through a pointer.
                for (&arg, &node) in args.iter().zip(&nodes) {
                    self.flow(node, own);
                    if arg.ty().is_pointer() {
                        self.load(arg, own);
                        let others = nodes.iter().filter(|&&other| other != node);
                        others.for_each(|&other| self.store(arg, other));
                    }
                }
            }
        }
    }

    fn solve(&mut self) {
        let escaped = self.node(Holder::Escaped);
        while let Some((node, pointee)) = self.pending.pop() {
            let Node { copies, loads, stores, .. } = &self.nodes[node];
            let copies = Vec::from_iter(copies.iter().copied());
            let loads = loads.clone();
            let stores = stores.clone();
            copies.into_iter().for_each(|to| self.add(to, pointee));
            if loads.is_empty() && stores.is_empty() {
                continue;
            }
            let contents = self.node(Holder::Contents(pointee));
            loads.into_iter().for_each(|to| self.copy(contents, to));
            let written = match pointee {
                _ if self.earlier(pointee).is_some() => escaped,
                Pointee::Object(object) if self.is_scratch(object) => contents,
                _ => continue,
            };
            stores.into_iter().for_each(|from| self.copy(from, written));
        }
    }

    /// Whether an object is memory that the launch itself makes, and can write.
    fn is_scratch(&self, object: Value) -> bool {
        object.kind() == Kind::Instruction || object.address_space() == self.spaces.shared
    }
}
