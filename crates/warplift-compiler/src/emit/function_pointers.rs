//! `ptxas` and AMD's back end charge a kernel that has a function pointer for the registers and
//! shared memory of every function whose address is taken anywhere in its module. An address also
//! means nothing in another module, and SPIR-V has none at all.
//!
//! So a function pointer becomes a number, and a call through one becomes a call of a dispatcher: a
//! `switch` over the functions that the kernel can have a pointer to. Whatever leads to a dispatcher
//! is copied for each set of such functions, so that no kernel pays for another's.

use std::collections::{BTreeMap, HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64;

use super::Names;
use crate::analysis::points_to::{Pointee, PointsTo};
use crate::analysis::reach::{Calls, Reach, is_indirect};
use crate::analysis::stack::NEVER_MADE;
use crate::diagnostic::Result;
use crate::emit::hashes::Hashes;
use crate::llvm::{Builder, Kind, Linkage, Opcode, Slot, Type, Value};
use crate::program::Program;
use crate::traverse::closure;

/// `has_cuda` says whether CUDA C++ may be linked with the code.
pub fn run(program: &Program, has_cuda: bool) -> Result {
    let calls = Calls::new(&program.module);
    let mut reaches: Vec<_> =
        program.roots().into_iter().map(|root| calls.reach(root, &[])).collect();
    reaches.retain(Reach::has_function_pointers);
    if reaches.is_empty() {
        return Ok(());
    }
    let crossings = match reaches.len() > 1 || has_cuda {
        true => Crossings::find(program, &calls, &reaches),
        false => Crossings::default(),
    };
    // CUDA C++ gives and takes real addresses.
    if has_cuda && crossings.may_meet_cuda {
        return Ok(());
    }
    for &receiver in &crossings.receivers {
        reaches[receiver] = calls.reach(reaches[receiver].globals[0], &crossings.left_behind);
    }

    let is_taken = |function: &Value| calls.graph.is_address_taken(*function);
    let taken: Vec<_> = program.module.functions().filter(is_taken).collect();
    let mut copies = Copies {
        program,
        calls: &calls,
        numbers: number(&taken)?,
        names: Names(program.module.globals().map(Value::name).collect()),
        signatures: HashMap::new(),
        made: HashMap::new(),
    };
    reaches.iter().for_each(|reach| copies.specialise(reach));
    for function in taken {
        let direct = function.calls();
        function.replace_uses(Value::address(copies.numbers[&function]));
        direct.into_iter().for_each(|call| call.set_callee(function));
    }
    for ((original, _), copy) in copies.made {
        if let Callee::Function(original) = original
            && original != copy
        {
            original.set_linkage(Linkage::Internal);
        }
    }
    program.run("globaldce")
}

/// The number that stands for each function, which depends only on its name.
fn number(functions: &[Value]) -> Result<HashMap<Value, u64>> {
    let mut hashes = Hashes::default();
    let numbered = |&function: &Value| {
        let name = function.name();
        // It is not null, and code may count on the low bits of an address being clear.
        let number = xxh3_64(name.as_bytes()) >> 6 << 4 | 1 << 62;
        hashes.claim(number.into(), name.as_bytes(), "functions")?;
        Ok((function, number))
    };
    functions.iter().map(numbered).collect()
}

/// The function pointers that go from one launch to another, as in a static `Box<dyn Trait>`.
#[derive(Default)]
struct Crossings {
    /// The functions that some kernel may leave a pointer to.
    left_behind: Vec<Value>,
    /// The indices of the kernels that may call a pointer which they did not make.
    receivers: Vec<usize>,
    /// Whether a pointer may be left behind, or come in an argument.
    may_meet_cuda: bool,
}

impl Crossings {
    fn find(program: &Program, calls: &Calls, reaches: &[Reach]) -> Self {
        let mut found = Self::default();
        let mut escaped = HashSet::new();
        for (index, reach) in reaches.iter().enumerate() {
            let points_to = PointsTo::new(program, reach);
            let mut left: Vec<_> = points_to.escaped().collect();
            let instructions = reach.functions().flat_map(Value::instructions);
            for call in instructions.filter(|&call| is_indirect(call)) {
                let callee = call.callee().expect("it is a call");
                if points_to.may_be_earlier(callee) {
                    found.receivers.push(index);
                    found.may_meet_cuda |=
                        points_to.of(callee).any(|pointee| pointee == Pointee::Earlier(None));
                    left.extend(points_to.reachable_from(&call.args()));
                }
            }
            escaped.extend(left.into_iter().filter_map(|pointee| match pointee {
                Pointee::Object(object) if object.is_global() => Some(object),
                _ => None,
            }));
        }
        found.receivers.dedup();
        // Another kernel's function may make further pointers, and leave those.
        let roots = Vec::from_iter(escaped.iter().copied());
        let further = calls.graph.reach_all(&roots).into_iter();
        let edges = further.flat_map(|global| calls.graph.from(global));
        escaped.extend(edges.filter(|edge| edge.takes_address()).map(|edge| edge.to));
        found.left_behind =
            escaped.into_iter().filter(|global| global.kind() == Kind::Function).collect();
        found.left_behind.sort_by_cached_key(|function| function.name());
        found.may_meet_cuda |= !found.left_behind.is_empty();
        found
    }
}

/// For each signature that a function leads to, by its index, the numbers of the functions that a
/// call of it can go to. Two kernels can share a copy of the function if they agree on this.
type Tables = BTreeMap<usize, Vec<u64>>;

struct Copies<'a> {
    program: &'a Program<'a>,
    calls: &'a Calls,
    numbers: HashMap<Value, u64>,
    names: Names,
    signatures: HashMap<Type, usize>,
    made: HashMap<(Callee, Tables), Value>,
}

/// A step in a chain of calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    Function(Value),
    Dispatcher(Type),
}

impl Copies<'_> {
    /// Gives one kernel its dispatchers, and its copies of the functions that lead to them.
    fn specialise(&mut self, reach: &Reach) {
        let entry = reach.globals[0];
        let mut tables = self.tables(reach);
        let mut own = HashMap::new();
        let mut fresh = Vec::new();
        let functions = reach.functions().map(Callee::Function);
        for callee in functions.chain(reach.signatures.iter().copied().map(Callee::Dispatcher)) {
            let Some(tables) = tables.remove(&callee) else { continue };
            let key = (callee, tables);
            let copy = self.made.get(&key).copied().unwrap_or_else(|| {
                let copy = if callee == Callee::Function(entry) { entry } else { self.make(&key) };
                self.made.insert(key, copy);
                fresh.push((callee, copy));
                copy
            });
            own.insert(callee, copy);
        }
        for (callee, function) in fresh {
            if let Callee::Dispatcher(signature) = callee {
                let switch = self.dispatch(function, reach.targets(signature));
                if self.program.target.stacks_registers && formats(reach, signature) {
                    feign_recursion(function, switch);
                }
            }
            redirect(function, &own);
        }
    }

    /// A copy of a function, or a dispatcher with no body, under a name that tells its tables apart.
    fn make(&mut self, (callee, tables): &(Callee, Tables)) -> Value {
        let hash = tables.values().flatten().fold(0u64, |sum, &number| sum.wrapping_add(number));
        let mut name = |stem: &str| self.names.claim(format!("{stem}_{:08x}", (hash >> 4) as u32));
        let module = &self.program.module;
        match *callee {
            Callee::Function(function) => function.duplicate(module, &name(&function.name())),
            Callee::Dispatcher(signature) => {
                let params = [signature.params(), vec![Type::pointer()]].concat();
                module.add_function(&name("call_pointer"), signature.result().function(&params))
            }
        }
    }

    /// The tables of each function and dispatcher that leads to a call through a pointer.
    fn tables(&mut self, reach: &Reach) -> HashMap<Callee, Tables> {
        let mut callers = HashMap::<Callee, HashSet<Callee>>::new();
        let mut note = |caller, callee| _ = callers.entry(callee).or_default().insert(caller);
        for function in reach.functions() {
            let caller = Callee::Function(function);
            let edges = self.calls.graph.from(function).iter();
            let direct = edges.filter(|edge| edge.is_call());
            direct.for_each(|edge| note(caller, Callee::Function(edge.to)));
            let indirect = self.calls.indirect(function).iter();
            indirect.for_each(|&signature| note(caller, Callee::Dispatcher(signature)));
        }
        for &signature in &reach.signatures {
            for &target in reach.targets(signature) {
                note(Callee::Dispatcher(signature), Callee::Function(target));
            }
        }
        let mut tables = HashMap::<_, Tables>::new();
        for &signature in &reach.signatures {
            let count = self.signatures.len();
            let index = *self.signatures.entry(signature).or_insert(count);
            let mut numbers: Vec<_> =
                reach.targets(signature).iter().map(|target| self.numbers[target]).collect();
            numbers.sort_unstable();
            let above = |callee| callers.get(&callee).into_iter().flatten().copied();
            for callee in closure([Callee::Dispatcher(signature)], above) {
                tables.entry(callee).or_default().insert(index, numbers.clone());
            }
        }
        tables
    }

    /// Writes the body of a dispatcher, which takes the pointer after the arguments, and gives its
    /// `switch`.
    fn dispatch(&self, dispatcher: Value, targets: &[Value]) -> Value {
        dispatcher.mark(&["convergent", "nounwind"]);
        let params = dispatcher.params();
        let (&pointer, args) = params.split_last().expect("it takes the pointer");
        let builder = Builder::at_end(dispatcher.add_block());
        let unknown = dispatcher.add_block();
        let switch =
            builder.switch(builder.cast(Opcode::PtrToInt, pointer, Type::int(64)), unknown);
        let mut targets = targets.to_vec();
        targets.sort_unstable_by_key(|target| self.numbers[target]);
        for target in targets {
            let block = dispatcher.add_block();
            switch.add_case(Type::int(64).constant(self.numbers[&target] as i64), block);
            builder.continue_in(block);
            let call = builder.call(target, args);
            for slot in (0..args.len()).map(Slot::Param) {
                if let Some(ty) = target.type_attribute(slot, "byval") {
                    call.add_type_attribute(slot, "byval", ty);
                    if let Some(align) = target.number_attribute(slot, "align") {
                        call.add_number_attribute(slot, "align", align);
                    }
                }
            }
            builder.finish(call);
        }
        builder.continue_in(unknown);
        builder.call_named(self.program.target.unknown_function, Type::void(), &[]);
        builder.unreachable();
        switch
    }
}

/// Whether a signature is that of `Display::fmt`, in a kernel that formats.
fn formats(reach: &Reach, signature: Type) -> bool {
    signature == Type::int(1).function(&[Type::pointer(); 2])
        && reach.functions().any(|function| function.name() == "core__fmt__write")
}

/// Formatting is a long chain of calls that seldom runs, and takes `ptxas` 102 registers where it
/// takes 66 if each function saves its caller's. It does that below a function that calls itself.
fn feign_recursion(dispatcher: Value, switch: Value) {
    let block = dispatcher.add_block();
    // No function has this number.
    switch.add_case(Type::int(64).constant(1), block);
    let builder = Builder::at_end(block);
    let args: Vec<_> = dispatcher.params().into_iter().map(|param| param.ty().zero()).collect();
    let call = builder.call(dispatcher, &args);
    call.add_tag(NEVER_MADE, "");
    builder.finish(call);
}

/// Makes a function call one kernel's copies and dispatchers.
fn redirect(function: Value, own: &HashMap<Callee, Value>) {
    for call in function.instructions() {
        let Some(callee) = call.callee() else { continue };
        if is_indirect(call) {
            let dispatcher = own[&Callee::Dispatcher(call.call_type())];
            let args = [call.args(), vec![callee]].concat();
            call.replace_with(Builder::before(call).call(dispatcher, &args));
        } else if let Some(&copy) = own.get(&Callee::Function(callee)) {
            call.set_callee(copy);
        }
    }
}
