//! Reads an operation's descriptor, and moves its operands between the marker's memory and values.

use std::mem::offset_of;

use warplift_abi::arch::{Features, Needs};
use warplift_abi::op::{self, Effects, OP_MARKER, OpKind, Scalar, Scope, Uniformity};

use crate::data::Data;
use crate::llvm::{Builder, Layout, Opcode, Type, Value};
use crate::program::{Operation, Program};

/// An [`op::Op`], with one operand for each register.
pub struct Op {
    pub kind: OpKind,
    pub targets: u32,
    pub effects: Effects,
    pub text: String,
    pub operation: Operation,
    pub outputs: Vec<op::Operand>,
    pub inputs: Vec<op::Operand>,
    pub immediates: Vec<i64>,
}

impl Op {
    /// The operation of a call of the marker.
    pub fn of(call: Value, layout: Layout) -> Option<Self> {
        use op::Op as Raw;
        call.callee_name().filter(|name| name == OP_MARKER)?;
        let data = Data::at(call.operand(0), layout)?;
        let kind = OpKind::from_number(data.u32(offset_of!(Raw, kind))?)?;
        let operands = |at| data.list::<op::Operand, _>(at, |data| read_operand(&data, kind));
        let outputs = operands(offset_of!(Raw, outputs))?;
        let inputs = operands(offset_of!(Raw, inputs))?;
        let named = outputs.iter().chain(inputs.iter().skip(usize::from(kind == OpKind::InPlace)));
        let text = number_lists(&data.text(offset_of!(Raw, text))?, named.map(Vec::len))?;
        let mut outputs = outputs.concat();
        let inputs = inputs.concat();
        let updated =
            if kind == OpKind::InPlace { std::mem::take(&mut outputs) } else { Vec::new() };
        let needs = data.plus(offset_of!(Raw, needs));
        let operation = Operation {
            name: data.text(offset_of!(Raw, name))?,
            scope: Scope::from_number(data.u32(offset_of!(Raw, scope))?)?,
            aligned: data.u8(offset_of!(Raw, aligned))? != 0,
            waits: data.u8(offset_of!(Raw, waits))? != 0,
            mask: usize::try_from(data.u8(offset_of!(Raw, mask))? as i8).ok(),
            result: Uniformity::from_number(data.u32(offset_of!(Raw, result))?)?,
            needs: Needs {
                features: Features(needs.u64(offset_of!(Needs, features))?),
                version: needs.u32(offset_of!(Needs, version))?,
            },
            known: (0..inputs.len()).filter(|&index| inputs[index].ty == Scalar::Known).collect(),
            in_place: updated.first().map(|first| (first.ty, updated.len())),
        };
        Some(Self {
            kind,
            targets: data.u32(offset_of!(Raw, targets))?,
            effects: Effects::from_number(data.u32(offset_of!(Raw, effects))?)?,
            text,
            operation,
            outputs,
            inputs,
            immediates: data
                .list::<i64, _>(offset_of!(Raw, immediates), |data| Some(data.u64(0)? as i64))?,
        })
    }

    pub fn signature(&self) -> Type {
        let result = match &Vec::from_iter(self.outputs.iter().map(operand_type))[..] {
            [] => Type::void(),
            [only] => *only,
            several => Type::tuple(several),
        };
        let immediates = self.immediates.iter().map(|_| self.immediate_type());
        result.function(&Vec::from_iter(self.inputs.iter().map(operand_type).chain(immediates)))
    }

    fn immediate_type(&self) -> Type {
        Type::int(if self.kind == OpKind::Intrinsic { 32 } else { 64 })
    }

    /// The arguments that lie at `operands`, and then the immediates.
    pub fn load_inputs(&self, program: &Program, builder: &Builder, operands: Value) -> Vec<Value> {
        let load = |input: &op::Operand| {
            let address = builder.offset(operands, input.offset.into());
            let ty = operand_type(input);
            match input.ty {
                Scalar::Bool => {
                    builder.cast(Opcode::Trunc, builder.load(Type::int(8), address), ty)
                }
                Scalar::SharedPointer => {
                    let generic = builder.load(Type::pointer(), address);
                    let shared = Type::pointer_in(program.target.spaces.shared);
                    let shared = builder.cast(Opcode::AddrSpaceCast, generic, shared);
                    builder.cast(Opcode::PtrToInt, shared, ty)
                }
                _ => builder.load(ty, address).aligned(size_of(input.ty)),
            }
        };
        let immediates = self.immediates.iter().map(|&value| self.immediate_type().constant(value));
        self.inputs.iter().map(load).chain(immediates).collect()
    }

    pub fn store_outputs(&self, builder: &Builder, result: Value, operands: Value) {
        for (index, output) in self.outputs.iter().enumerate() {
            let mut value =
                if self.outputs.len() == 1 { result } else { builder.field(result, index) };
            if output.ty == Scalar::Bool {
                value = builder.cast(Opcode::ZExt, value, Type::int(8));
            }
            let address = builder.offset(operands, output.offset.into());
            builder.store(value, address).aligned(size_of(output.ty));
        }
    }
}

/// The operands that one descriptor stands for. An intrinsic takes an array whole, as a vector.
fn read_operand(data: &Data, kind: OpKind) -> Option<Vec<op::Operand>> {
    use op::Operand as Raw;
    let ty = Scalar::from_number(data.u32(offset_of!(Raw, ty))?)?;
    let count = data.u32(offset_of!(Raw, count))?;
    let offset = data.u32(offset_of!(Raw, offset))?;
    if kind == OpKind::Intrinsic && count > 1 {
        return Some(vec![Raw { ty, count, offset }]);
    }
    Some((0..count).map(|n| Raw { ty, count: 1, offset: offset + n * size_of(ty) }).collect())
}

fn operand_type(operand: &op::Operand) -> Type {
    match operand.count {
        1 => type_of(operand.ty),
        lanes => type_of(operand.ty).vector(lanes),
    }
}

/// The type that an instruction takes a scalar as.
pub fn type_of(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Bool => Type::int(1),
        Scalar::I16 => Type::int(16),
        Scalar::I32 | Scalar::SharedPointer => Type::int(32),
        Scalar::I64 | Scalar::Known => Type::int(64),
        Scalar::F32 => Type::f32(),
        Scalar::F64 => Type::f64(),
        Scalar::Pointer | Scalar::SourcePointer => Type::pointer(),
    }
}

/// The bytes that a scalar takes in memory.
pub fn size_of(scalar: Scalar) -> u32 {
    match scalar {
        Scalar::Bool => 1,
        Scalar::I16 => 2,
        Scalar::I32 | Scalar::F32 => 4,
        Scalar::I64 | Scalar::F64 | Scalar::Known => 8,
        Scalar::Pointer | Scalar::SharedPointer | Scalar::SourcePointer => 8,
    }
}

/// Replaces each `$[n]` and `$(n)` of a template, given how many registers each operand has.
fn number_lists(template: &str, counts: impl Iterator<Item = usize>) -> Option<String> {
    let mut end = 0;
    let ranges: Vec<_> = counts.map(|count| (end..end + count, end += count).0).collect();
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        text += before;
        let Some(inside) = after.strip_prefix(['[', '(']) else {
            // A literal `$` is written twice.
            let (second, after) = after.split_at(usize::from(after.starts_with('$')));
            text.extend(["$", second]);
            rest = after;
            continue;
        };
        let (index, later) = inside.split_once([']', ')'])?;
        let mut registers = ranges.get(index.parse::<usize>().ok()?)?.clone();
        let name = |register| format!("${{{register}}}");
        text += &match after.starts_with('[') {
            true => format!("{{{}}}", registers.map(name).collect::<Vec<_>>().join(", ")),
            false => name(registers.next()?),
        };
        rest = later;
    }
    Some(text + rest)
}
