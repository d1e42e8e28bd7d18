//! Our loader checks a launch against its contract and its outputs, and writes a module's relocations. Under any
//! other, the kernel would compute with false assumptions and null pointers. This makes an exported
//! kernel do both jobs itself.

use warplift_abi::descriptor::ParamKind;
use warplift_abi::image::Relocation;

use crate::analysis::graph::Graph;
use crate::llvm::{Builder, Linkage, Opcode, Ordering, Predicate, Relation, Slot, Type, Value};
use crate::program::{Contract, Kernel, Program};

pub fn run(program: &Program, relocations: &[Relocation]) {
    relocate(program, relocations);
    for (kernel, entry) in program.kernels_and_entries() {
        let guard = Guard { program, kernel, entry };
        guard.outputs();
        if let Some(contract) = &kernel.launches.contract {
            guard.contract(contract);
        }
    }
}

/// Adds checks to the start of one kernel.
struct Guard<'a> {
    program: &'a Program<'a>,
    kernel: &'a Kernel,
    entry: Value,
}

/// No sum or product of two sizes overflows this many bits.
const WIDE: u32 = 128;

const AXES: [&str; 3] = ["x", "y", "z"];

fn number(value: u64) -> Value {
    Type::int(64).constant(value as i64)
}

fn unsigned(builder: &Builder, left: Value, relation: Relation, right: Value) -> Value {
    builder.compare(left, Predicate { relation, signed: false }, right)
}

impl Guard<'_> {
    fn register(&self, builder: &Builder, name: &str) -> Value {
        let name = format!("{}read.ptx.sreg.{name}", self.program.target.intrinsic_prefix);
        let read = self.program.module.declare(&name, Type::int(32).function(&[]));
        builder.resize(builder.call(read, &[]), 64, false)
    }

    /// Whether the launch has more than `most` threads along an axis.
    fn exceeds(&self, builder: &Builder, axis: &str, most: u64) -> Value {
        let [block, grid] =
            ["ntid", "nctaid"].map(|size| self.register(builder, &format!("{size}.{axis}")));
        unsigned(builder, builder.binary(Opcode::Mul, block, grid), Relation::Greater, number(most))
    }

    /// Refuses the shapes that a safe launch refuses for an output's sake.
    fn outputs(&self) {
        let passed = Vec::from_iter(self.kernel.passed().zip(self.entry.params()));
        for (at, (output, _)) in
            passed.iter().enumerate().filter(|(_, (param, _))| param.partition.rank != 0)
        {
            let (name, partition, len) = (&output.name, output.partition, passed[at + 1].1);
            let wide = |value: usize| Type::int(WIDE).wide_constant(value as i128);
            let width = |builder: &Builder| match passed.get(at + 2) {
                Some((next, width)) if next.name == *name => builder.resize(*width, WIDE, false),
                _ => wide(partition.width),
            };
            let refuse = |term: String, broken: &dyn Fn(&Builder) -> Value| {
                self.refuse(&term, |builder| {
                    let has_elements = unsigned(builder, len, Relation::Unequal, number(0));
                    builder.binary(Opcode::And, has_elements, broken(builder))
                });
            };
            if partition.rank == 2 {
                refuse(format!("more than one row of threads, for `{name}`"), &|builder| {
                    let [row, column] = partition.second_row().map(wide);
                    let row = builder.binary(Opcode::Mul, row, width(builder));
                    let (last, len) = (
                        builder.binary(Opcode::Add, row, column),
                        builder.resize(len, WIDE, false),
                    );
                    let is_line = builder.equal(self.exceeds(builder, "y", 1), Type::int(1).zero());
                    builder.binary(
                        Opcode::And,
                        is_line,
                        unsigned(builder, last, Relation::Less, len),
                    )
                });
            }
            refuse(format!("rows of at least {}, for `{name}`", partition.columns), &|builder| {
                unsigned(builder, width(builder), Relation::Less, wide(partition.columns))
            });
            for axis in AXES.iter().skip(partition.rank as usize) {
                let term = format!("one thread along {axis}, for `{name}`");
                refuse(term, &|builder| self.exceeds(builder, axis, 1));
            }
        }
    }

    fn contract(&self, contract: &Contract) {
        // Each check goes before those that are there.
        for (shown, postfix) in contract.requires.iter().zip(&self.kernel.launches.postfix).rev() {
            self.refuse(shown, |builder| self.breaks(builder, postfix));
        }
        let [least, most] = contract.dynamic_shared.map(u64::from);
        self.refuse(&format!("from {least} to {most} bytes of dynamic shared memory"), |builder| {
            let spare = builder.binary(
                Opcode::Sub,
                self.register(builder, "dynamic_smem_size"),
                number(least),
            );
            unsigned(builder, spare, Relation::Greater, number(most - least))
        });
        if contract.u32_coordinates {
            self.refuse("coordinates = u32", |builder| self.exceeds(builder, "x", 1 << 32));
        }
        for axis in AXES.iter().skip(contract.domain as usize) {
            self.refuse(&format!("domain = {}", contract.domain), |builder| {
                self.exceeds(builder, axis, 1)
            });
        }
    }

    /// Whether a relation is false, or some step of it leaves the range of `u64`.
    fn breaks(&self, builder: &Builder, postfix: &str) -> Value {
        let wide = |value: u64| Type::int(WIDE).wide_constant(value.into());
        let (mut stack, mut broken) = (Vec::new(), Type::int(1).zero());
        for word in postfix.split(' ') {
            let opcode = [("+", Opcode::Add), ("-", Opcode::Sub), ("*", Opcode::Mul)];
            let opcode = opcode.into_iter().find(|(it, _)| *it == word);
            let opposite = match word {
                "==" => Some(Relation::Unequal),
                "!=" => Some(Relation::Equal),
                "<" => Some(Relation::AtLeast),
                "<=" => Some(Relation::Greater),
                ">" => Some(Relation::AtMost),
                ">=" => Some(Relation::Less),
                _ => None,
            };
            let mut pair = || stack.pop().zip(stack.pop()).expect("an operator has two operands");
            let fails = if let Some((_, opcode)) = opcode {
                let (right, left) = pair();
                let result = builder.binary(opcode, left, right);
                stack.push(result);
                unsigned(builder, result, Relation::Greater, wide(u64::MAX))
            } else if let Some(opposite) = opposite {
                let (right, left) = pair();
                unsigned(builder, left, opposite, right)
            } else {
                let param = || builder.resize(self.param(word), WIDE, false);
                stack.push(word.parse().map_or_else(|_| param(), wide));
                continue;
            };
            broken = builder.binary(Opcode::Or, broken, fails);
        }
        broken
    }

    /// The integer parameter that `name` or `name.len()` stands for.
    fn param(&self, word: &str) -> Value {
        let name = word.trim_end_matches(".len()");
        let mut params = self.kernel.passed().zip(self.entry.params());
        let found = params.find(|(it, _)| it.name == name && it.kind == ParamKind::Integer);
        found.expect("`requires` names only unsigned parameters and slices").1
    }

    /// Makes the launch fail, with a message that the driver prints, where `broken` is true.
    fn refuse(&self, term: &str, broken: impl FnOnce(&Builder) -> Value) {
        let module = &self.program.module;
        let start = self.entry.blocks().next().expect("an entry has a body").prepend_entry();
        let (broken, refusal) =
            (broken(&Builder::before(start.terminator())), self.entry.add_block());
        start.divert(broken, refusal);
        let text = |text: &str| {
            let bytes = text.bytes().chain([0]).map(|it| Type::int(8).constant(it.into()));
            let bytes = Value::constant_array(&Vec::from_iter(bytes));
            let names = (0..).map(|number| format!("{}$text{number}", self.kernel.function));
            let name = names.into_iter().find(|it| module.global(it).is_none());
            let space = self.program.target.spaces.global;
            let variable = module.add_variable(&name.unwrap_or_default(), bytes.ty(), space);
            variable.set_initialiser(bytes);
            variable.set_read_only(true);
            variable.to_generic()
        };
        let (message, function) =
            (text(&format!("launch contract: {term}")), text(&self.kernel.path()));
        let args = [message, function, Type::int(32).zero(), function, Type::int(64).constant(1)];
        let fail = module.declare("__assertfail", Type::void().function(&args.map(Value::ty)));
        let builder = Builder::at_end(refusal);
        builder.finish(builder.call(fail, &args));
    }
}

/// Makes all that reaches a relocated global first see to it that the relocations are written.
fn relocate(program: &Program, relocations: &[Relocation]) {
    if relocations.is_empty() {
        return;
    }
    let graph = Graph::new(&program.module);
    let holders: Vec<_> = relocations.iter().map(|it| program.named(&it.symbol)).collect();
    let mut roots = program.roots();
    roots.retain(|&root| graph.reach(root).iter().any(|it| holders.contains(it)));
    let once = write_once(program, relocations);
    for root in roots {
        let start = root.blocks().next().expect("it has a body").prepend_entry();
        Builder::before(start.terminator()).call(once, &[]);
    }
}

/// A function in which the first thread to come writes the relocations, and the others wait for it.
fn write_once(program: &Program, relocations: &[Relocation]) -> Value {
    let (module, target, word) = (&program.module, program.target, Type::int(32));
    let [unwritten, claimed, written] = [0, 1, 2].map(|it| word.constant(it));
    let state = module.add_variable("__warplift_relocated", word, target.spaces.global).aligned(4);
    state.set_initialiser(unwritten);
    let function = module.add_function("__warplift_relocate", Type::void().function(&[]));
    function.set_linkage(Linkage::Internal);
    function.add_attribute(Slot::Function, "nounwind");
    let [start, look, claim, write, done] = [(); 5].map(|()| function.add_block());
    Builder::at_end(start).branch(Type::int(1).constant(1), look, look);

    let builder = Builder::at_end(look);
    let seen = builder.load(word, state);
    seen.set_ordering(Ordering::Acquire);
    builder.branch(builder.equal(seen, written), done, claim);

    let builder = Builder::at_end(claim);
    let swap = builder.compare_and_swap(state, [unwritten, claimed], Ordering::Relaxed);
    builder.branch(builder.field(swap, 1), write, look);

    let builder = Builder::at_end(write);
    for relocation in relocations {
        let pointer = program.named(&relocation.target).to_generic().plus_bytes(relocation.addend);
        let holder = program.named(&relocation.symbol).plus_bytes(relocation.offset as i64);
        builder.store(pointer, holder).aligned(1);
    }
    let publish = builder.store(written, state);
    publish.set_ordering(Ordering::Release);
    builder.finish(publish);
    Builder::at_end(done).finish(publish);
    function
}
