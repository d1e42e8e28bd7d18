//! Crates are compiled for an x86 host, and use its intrinsics and assembly without asking. This
//! runs those that the device library has a meaning for, and leaves the others to validation.
//!
//! An intrinsic, or each line of an `asm!`, becomes a call of a Rust function over an array of registers,
//! which inlining then removes. A new instruction is one row in the device library's `builtins/`.

use warplift_abi::x86::{COUNT, FLAGS, PREFIX, RAX, RBX, RCX, RDX, WIDTH};

use crate::llvm::{Builder, Kind, Opcode, Type, TypeKind, Value};
use crate::program::Program;

/// The registers that assembly may name, at 64, 32, 16 and 8 bits.
const NAMED: [(usize, [&str; 4]); 4] = [
    (RAX, ["rax", "eax", "ax", "al"]),
    (RBX, ["rbx", "ebx", "bx", "bl"]),
    (RCX, ["rcx", "ecx", "cx", "cl"]),
    (RDX, ["rdx", "edx", "dx", "dl"]),
];

/// What a call does, in terms of the device library's registers.
#[derive(Default)]
struct Routine {
    /// How many registers it uses beyond those with a fixed use.
    used: usize,
    /// The register of each argument.
    inputs: Vec<usize>,
    /// The register of each result.
    outputs: Vec<usize>,
    immediates: Vec<(usize, i64)>,
    steps: Vec<Step>,
    /// Whether the optimiser must move no access across it.
    orders_memory: bool,
}

struct Step {
    helper: String,
    operands: Vec<usize>,
    bits: u32,
}

pub fn helpers(call: Value) -> Vec<String> {
    let steps = Routine::of(call).into_iter().flat_map(|routine| routine.steps);
    steps.map(|step| step.helper).collect()
}

pub fn run(program: &Program) {
    for call in program.module.instructions() {
        let Some(routine) = Routine::of(call).filter(|_| program.operation(call).is_none()) else {
            continue;
        };
        let helpers = routine.steps.iter().map(|step| program.helper(&step.helper));
        if let Some(helpers) = helpers.collect::<Option<Vec<_>>>() {
            routine.replace(call, &helpers);
        }
    }
}

impl Routine {
    fn of(call: Value) -> Option<Self> {
        // An `asm!` with a label is a `callbr`, whose jump no routine expresses.
        let callee = call.callee().filter(|_| call.opcode() != Opcode::CallBr)?;
        let mut routine = Self::default();
        if callee.kind() == Kind::Assembly {
            routine.read_assembly(callee)?;
        } else if callee.is_intrinsic() {
            let helper = format!("{PREFIX}{}", callee.name().strip_prefix("llvm.x86.")?);
            let operands = vec![routine.fresh()?, routine.fresh()?, routine.fresh()?];
            routine.inputs = operands.get(..call.args().len())?.to_vec();
            routine.outputs = operands.get(..results(call).len())?.to_vec();
            routine.steps.push(Step { helper, operands, bits: 64 });
        } else {
            return None;
        }
        let fits = |ty: Type| match ty.kind() {
            TypeKind::Vector(element, lanes) => match element.kind() {
                TypeKind::Int(bits) | TypeKind::Float(bits) => bits * lanes <= 8 * WIDTH as u32,
                _ => false,
            },
            kind => {
                matches!(kind, TypeKind::Int(..=64) | TypeKind::Float(_) | TypeKind::Pointer(0))
            }
        };
        call.args().into_iter().map(Value::ty).chain(results(call)).all(fits).then_some(routine)
    }

    fn fresh(&mut self) -> Option<usize> {
        self.used += 1;
        Some(FLAGS + self.used).filter(|&register| register < COUNT)
    }

    fn read_assembly(&mut self, assembly: Value) -> Option<()> {
        let constraints = assembly.assembly_constraints();
        self.orders_memory = constraints.contains("~{memory}");
        // The register of each operand, in the order in which the text numbers them.
        let mut operands = Vec::<(&str, usize)>::new();
        for constraint in
            constraints.split_terminator(',').filter(|constraint| !constraint.starts_with('~'))
        {
            let class = constraint.trim_start_matches(['=', '&']);
            let name = class.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            let register = match (class.parse::<usize>(), name) {
                (Ok(tied), _) => operands.get(tied)?.1,
                (_, Some(name)) => (named(name).map(|(register, _)| register))
                    .or_else(|| Some(operands.iter().find(|(other, _)| *other == class)?.1))
                    .or_else(|| self.fresh())?,
                // AArch64's `w` is here for assembly that has no instructions.
                _ if ["r", "q", "Q", "x", "w"].contains(&class) => self.fresh()?,
                _ => return None,
            };
            operands.push((class, register));
            if constraint.starts_with('=') { &mut self.outputs } else { &mut self.inputs }
                .push(register);
        }
        for statement in statements(&assembly.assembly_text()) {
            if !assembly.is_intel_syntax() {
                return None;
            }
            let (mnemonic, rest) = statement.split_once([' ', '\t']).unwrap_or((&statement, ""));
            let read = rest.split_terminator(',').map(|text| self.operand(text.trim(), &operands));
            let read = read.collect::<Option<Vec<_>>>().filter(|read| read.len() <= 3)?;
            self.steps.push(Step {
                helper: format!("{PREFIX}{mnemonic}"),
                operands: read.iter().map(|&(register, _)| register).collect(),
                bits: read.first().map_or(64, |&(_, bits)| bits),
            });
        }
        Some(())
    }

    /// The register and the width of an operand that is a register or an immediate.
    fn operand(&mut self, text: &str, operands: &[(&str, usize)]) -> Option<(usize, u32)> {
        if let Some(placeholder) = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
            let (index, modifier) = placeholder.split_once(':').unwrap_or((placeholder, ""));
            // rustc leaves out the modifier only for a byte register.
            let widths = [("", 8), ("b", 8), ("w", 16), ("k", 32), ("q", 64), ("x", 128)];
            let (_, bits) = widths.into_iter().find(|&(letter, _)| letter == modifier)?;
            return Some((operands.get(index.parse::<usize>().ok()?)?.1, bits));
        }
        named(text).or_else(|| {
            let value = immediate(text)?;
            let register = self.fresh()?;
            self.immediates.push((register, value));
            Some((register, 64))
        })
    }

    fn replace(&self, call: Value, helpers: &[Value]) {
        let registers = Builder::at_start(call.function().first_block())
            .alloca(Type::bytes((COUNT * WIDTH) as u64))
            .aligned(WIDTH as u32);
        let builder = Builder::before(call);
        let word = Type::int(64);
        let at = |register: usize| builder.offset(registers, (register * WIDTH) as i64);
        let stored = |ty: Type| if let TypeKind::Int(_) = ty.kind() { word } else { ty };

        for register in 0..=FLAGS + self.used {
            let argument = self.inputs.iter().position(|&input| input == register);
            let value = argument.map(|index| call.operand(index));
            // Mixing types in one register would keep the optimiser from seeing its lanes.
            if !value.is_some_and(|value| matches!(value.ty().kind(), TypeKind::Vector(..))) {
                builder.store(word.zero(), at(register));
                builder.store(word.zero(), builder.offset(at(register), 8));
            }
            if let Some(value) = value {
                builder.store(builder.cast(Opcode::ZExt, value, stored(value.ty())), at(register));
            }
        }
        for &(register, value) in &self.immediates {
            builder.store(word.constant(value), at(register));
        }
        for (step, &helper) in self.steps.iter().zip(helpers) {
            let index = |n: usize| word.constant(*step.operands.get(n).unwrap_or(&RAX) as i64);
            let bits = Type::int(32).constant(step.bits.into());
            let args = [registers, index(0), index(1), index(2), bits];
            builder.call(helper, &args).mark(&["alwaysinline"]);
        }
        if self.orders_memory {
            builder.compiler_fence();
        }
        let values = results(call).into_iter().zip(&self.outputs).map(|(ty, &register)| {
            builder.cast(Opcode::Trunc, builder.load(stored(ty), at(register)), ty)
        });
        match values.collect::<Vec<_>>()[..] {
            [] => call.erase(),
            [only] => call.replace_with(only),
            ref several => call.replace_with(builder.aggregate(call.ty(), several)),
        }
    }
}

pub(super) fn immediate(text: &str) -> Option<i64> {
    match text.strip_prefix("0x") {
        Some(digits) => Some(u64::from_str_radix(digits, 16).ok()? as i64),
        // The assembler would read a leading zero as octal.
        None => text.parse().ok().filter(|value: &i64| value.to_string() == text),
    }
}

pub(super) fn results(call: Value) -> Vec<Type> {
    match call.ty().kind() {
        TypeKind::Struct(_) => call.ty().fields(),
        _ if call.ty() == Type::void() => Vec::new(),
        _ => vec![call.ty()],
    }
}

fn named(name: &str) -> Option<(usize, u32)> {
    NAMED.iter().find_map(|(register, names)| {
        Some((*register, 64 >> names.iter().position(|&alias| alias == name)?))
    })
}

/// Assembly in lower case, without the comments that every host's has.
pub(super) fn without_comments(text: &str) -> String {
    let mut parts = text.split("/*");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once("*/").map_or("", |(_, after)| after));
    let text = [first].into_iter().chain(rest).collect::<String>().to_lowercase();
    Vec::from_iter(text.lines().filter_map(|line| line.split("//").next())).join("\n")
}

/// The instructions of some assembly.
fn statements(text: &str) -> Vec<String> {
    let text = without_comments(text);
    let code = text.lines().filter_map(|line| line.split('#').next());
    let statements = code.flat_map(|line| line.split(';')).map(str::trim);
    statements.filter(|statement| !statement.is_empty()).map(String::from).collect()
}
