//! An `asm!` on registers and immediates, as a row's call for each lane of each line.
//!
//! A line's first operand takes its result, except that a comparison's goes to the flags. A word such
//! as a condition is part of a row's name, as in `csel.ne`, and that row's last operand is the flags.
//! The rows for vector registers start with `v.`.

use super::{call_row, from_word, lane, shape, to_word, width, with_lane};
use crate::llvm::{Builder, Kind, Opcode, Type, Value};
use crate::lower::x86::{immediate, results, without_comments};

const COMPARISONS: [&str; 2] = ["cmp", "tst"];

/// The register of the flags. The operands' follow it.
const FLAGS: Register = Register { index: 0, bits: 64, lanes: 1, is_vector: false };

pub struct Assembly {
    /// The register of each argument.
    inputs: Vec<usize>,
    /// The register of each result.
    outputs: Vec<usize>,
    lines: Vec<Line>,
    /// Whether the optimiser must move no access across it.
    orders_memory: bool,
}

struct Line {
    row: String,
    result: Option<Register>,
    operands: Vec<Operand>,
}

#[derive(Clone, Copy)]
enum Operand {
    Register(Register),
    Immediate(i64),
}

/// The part of a register that a line names.
#[derive(Clone, Copy)]
struct Register {
    index: usize,
    bits: u32,
    lanes: u32,
    is_vector: bool,
}

/// Every register has 128 bits, seen as lanes of some width.
fn lanes_of(bits: u32) -> Type {
    Type::int(bits).vector(128 / bits)
}

fn size(ty: Type) -> Option<u32> {
    Some(width(ty)? * shape(ty).1).filter(|&bits| bits <= 128 && bits.is_power_of_two())
}

impl Assembly {
    /// One with no instructions is the same on any host, and is left to [`crate::lower::x86`].
    pub fn of(call: Value) -> Option<Self> {
        // An `asm!` with a label is a `callbr`, whose jump no row expresses.
        let code = call.callee().filter(|_| call.opcode() != Opcode::CallBr)?;
        (code.kind() == Kind::Assembly && !code.is_intel_syntax()).then_some(())?;
        let mut types = call.args().into_iter().map(Value::ty).chain(results(call));
        types.all(|ty| size(ty).is_some()).then_some(())?;

        let constraints = code.assembly_constraints();
        let (mut registers, mut inputs, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for constraint in constraints.split_terminator(',').filter(|one| !one.starts_with('~')) {
            let register = match constraint.trim_start_matches(['=', '&']) {
                "r" | "w" => FLAGS.index + 1 + registers.len(),
                tied => *registers.get(tied.parse::<usize>().ok()?)?,
            };
            registers.push(register);
            if constraint.starts_with('=') { &mut outputs } else { &mut inputs }.push(register);
        }
        let text = without_comments(&code.assembly_text());
        // `#` opens a comment only at the start of a line.
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let statements = lines.flat_map(|line| line.split(';')).map(str::trim);
        let statements = statements.filter(|statement| !statement.is_empty());
        let lines =
            statements.map(|line| Line::read(line, &registers)).collect::<Option<Vec<_>>>()?;
        let orders_memory = constraints.contains("~{memory}");
        (!lines.is_empty()).then_some(Self { inputs, outputs, lines, orders_memory })
    }

    pub fn into_rows(self) -> impl Iterator<Item = String> {
        self.lines.into_iter().map(|line| line.row)
    }

    /// Does nothing unless every line has a row.
    pub fn replace(&self, call: Value, row: impl Fn(&str) -> Option<Value>) {
        let rows = self.lines.iter().map(|line| row(&line.row)).collect::<Option<Vec<_>>>();
        let Some(rows) = rows else { return };
        let builder = &Builder::before(call);
        let seen_as = |value, ty| builder.cast(Opcode::BitCast, value, ty);
        let mut registers = vec![lanes_of(64).zero(); 1 + self.inputs.len() + self.outputs.len()];
        for (&register, arg) in self.inputs.iter().zip(call.args()) {
            registers[register] = match size(arg.ty()) {
                Some(bits @ ..128) => {
                    with_lane(builder, lanes_of(bits).zero(), 0, seen_as(arg, Type::int(bits)))
                }
                _ => arg,
            };
        }
        for (line, row) in self.lines.iter().zip(rows) {
            line.run(builder, row, &mut registers);
        }
        if self.orders_memory {
            builder.compiler_fence();
        }
        let output = |(ty, &register): (Type, &usize)| match size(ty) {
            Some(bits @ ..128) => {
                seen_as(lane(builder, seen_as(registers[register], lanes_of(bits)), 0), ty)
            }
            _ => seen_as(registers[register], ty),
        };
        match Vec::from_iter(results(call).into_iter().zip(&self.outputs).map(output))[..] {
            [] => call.erase(),
            [only] => call.replace_with(only),
            ref several => call.replace_with(builder.aggregate(call.ty(), several)),
        }
    }
}

impl Line {
    fn read(statement: &str, registers: &[usize]) -> Option<Self> {
        let (mnemonic, rest) = statement.split_once([' ', '\t']).unwrap_or((statement, ""));
        let (mut row, mut operands) = (mnemonic.to_owned(), Vec::new());
        for word in rest.split_terminator(',').map(str::trim) {
            match Operand::read(word, registers) {
                Some(operand) => operands.push(operand),
                None => row += &format!(".{word}"),
            }
        }
        let is_qualified = row != mnemonic;
        let result = match operands[..] {
            // It writes only a register of the system's.
            _ if mnemonic == "msr" => None,
            [] => None,
            [Operand::Register(first), ..] if COMPARISONS.contains(&mnemonic) => {
                Some(Register { bits: first.bits, ..FLAGS })
            }
            // With only an immediate, a vector instruction reads its result's register too.
            [Operand::Register(Register { is_vector: true, .. }), Operand::Immediate(_), ..]
            | [Operand::Immediate(_), ..] => return None,
            [Operand::Register(first), ..] => {
                operands.remove(0);
                Some(first)
            }
        };
        if result.is_some_and(|result| result.is_vector) {
            row.insert_str(0, "v.");
        }
        operands.extend(is_qualified.then_some(Operand::Register(FLAGS)));
        let kind = |register: Register| (register.lanes, register.is_vector);
        let suits = |operand: &Operand| match *operand {
            Operand::Register(source) => kind(source) == kind(result.unwrap_or(FLAGS)),
            Operand::Immediate(_) => true,
        };
        (operands.len() <= 3 && operands.iter().all(suits)).then_some(Self {
            row,
            result,
            operands,
        })
    }

    /// A write clears the rest of its register.
    fn run(&self, builder: &Builder, row: Value, registers: &mut [Value]) {
        let Register { bits, lanes, .. } = self.result.unwrap_or(FLAGS);
        let mut result = lanes_of(bits).zero();
        for index in 0..lanes {
            let read = |operand: &Operand| match *operand {
                Operand::Register(source) => {
                    let whole = registers[source.index];
                    let whole = builder.cast(Opcode::BitCast, whole, lanes_of(source.bits));
                    to_word(builder, lane(builder, whole, index))
                }
                Operand::Immediate(value) => to_word(builder, Type::int(bits).constant(value)),
            };
            let word =
                call_row(builder, row, &Vec::from_iter(self.operands.iter().map(read)), bits);
            result = with_lane(builder, result, index, from_word(builder, word, Type::int(bits)));
        }
        self.result.iter().for_each(|register| registers[register.index] = result);
    }
}

impl Operand {
    fn read(text: &str, registers: &[usize]) -> Option<Self> {
        let Some((placeholder, suffix)) =
            text.strip_prefix("${").and_then(|rest| rest.split_once('}'))
        else {
            let number = text.trim_start_matches('#');
            let value = if ["wzr", "xzr"].contains(&number) { 0 } else { immediate(number)? };
            return Some(Self::Immediate(value));
        };
        let (index, modifier) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let (bits, lanes, is_vector) = match (modifier, suffix) {
            ("w", "") => (32, 1, false),
            ("x" | "", "") => (64, 1, false),
            ("s", "") => (32, 1, true),
            ("d", "") => (64, 1, true),
            ("", _) => {
                let mut sizes = [("b", 8), ("h", 16), ("s", 32), ("d", 64)].into_iter();
                let (letter, bits) = sizes.find(|(letter, _)| suffix.ends_with(letter))?;
                let lanes: u32 = suffix.strip_prefix('.')?.strip_suffix(letter)?.parse().ok()?;
                (bits, Some(lanes).filter(|&lanes| lanes <= 128 / bits)?, true)
            }
            _ => return None,
        };
        let index = *registers.get(index.parse::<usize>().ok()?)?;
        Some(Self::Register(Register { index, bits, lanes, is_vector }))
    }
}
