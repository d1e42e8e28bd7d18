//! Crates are compiled for an AArch64 host, and use NEON and assembly without asking. This runs what the
//! device library has a meaning for, and leaves the rest to validation.
//!
//! Each lane, or each line of an `asm!`, becomes a call of a function on scalars, which inlining then
//! removes. A new instruction is one row in the device library's `builtins/`.

mod assembly;
mod lanes;
mod moves;

use warplift_abi::aarch64::PREFIX;

use crate::llvm::{Builder, Opcode, Type, TypeKind, Value};
use crate::program::Program;

use assembly::Assembly;
use lanes::Arithmetic;

pub fn helpers(call: Value) -> Vec<String> {
    let lines = Assembly::of(call).into_iter().flat_map(Assembly::into_rows);
    let rows = lines.chain(Arithmetic::of(call).map(|arithmetic| arithmetic.row));
    rows.map(|row| format!("{PREFIX}{row}")).collect()
}

pub fn run(program: &Program) {
    let row = |name: &str| program.helper(&format!("{PREFIX}{name}"));
    for call in program.module.instructions().filter(|&call| program.operation(call).is_none()) {
        if let Some(assembly) = Assembly::of(call) {
            assembly.replace(call, row);
        } else if let Some(arithmetic) = Arithmetic::of(call)
            && let Some(row) = row(&arithmetic.row)
        {
            arithmetic.replace(call, row);
        } else if let Some(name) = instruction(call) {
            moves::replace(call, &name);
        }
    }
}

/// The instruction that an intrinsic stands for, as `fmax` for `llvm.aarch64.neon.fmax.v4f32`.
fn instruction(call: Value) -> Option<String> {
    let name = call.callee().filter(|callee| callee.is_intrinsic())?.name();
    let mut words = name.strip_prefix("llvm.aarch64.")?.split('.');
    words.find(|word| !["neon", "scalar"].contains(word)).map(String::from)
}

fn call_row(builder: &Builder, row: Value, operands: &[Value], bits: u32) -> Value {
    let operand = |n: usize| operands.get(n).copied().unwrap_or(Type::int(64).zero());
    let args = [operand(0), operand(1), operand(2), Type::int(32).constant(bits.into())];
    let call = builder.call(row, &args);
    call.mark(&["alwaysinline"]);
    call
}

/// The type of a lane, and how many there are. A scalar is one lane.
fn shape(ty: Type) -> (Type, u32) {
    if let TypeKind::Vector(lane, count) = ty.kind() { (lane, count) } else { (ty, 1) }
}

/// The width of a type's lanes, if a row can take them. Half precision is an optional extension.
fn width(ty: Type) -> Option<u32> {
    match shape(ty).0.kind() {
        TypeKind::Int(bits @ 8..=64) | TypeKind::Float(bits @ (32 | 64)) => Some(bits),
        _ => None,
    }
}

/// A lane of a vector. A scalar stands for every lane.
fn lane(builder: &Builder, value: Value, index: u32) -> Value {
    match value.ty().is_vector() {
        true => builder.lane(value, Type::int(32).constant(index.into())),
        false => value,
    }
}

fn with_lane(builder: &Builder, vector: Value, index: u32, new: Value) -> Value {
    match vector.ty().is_vector() {
        true => builder.insert_lane(vector, new, Type::int(32).constant(index.into())),
        false => new,
    }
}

/// A value of type `ty`, made lane by lane.
fn from_lanes(builder: &Builder, ty: Type, make: impl Fn(u32) -> Value) -> Value {
    (0..shape(ty).1).fold(ty.poison(), |all, index| with_lane(builder, all, index, make(index)))
}

/// A scalar's bits, as a row takes them.
fn to_word(builder: &Builder, scalar: Value) -> Value {
    let bits = Type::int(width(scalar.ty()).expect("it was checked"));
    builder.cast(Opcode::ZExt, builder.cast(Opcode::BitCast, scalar, bits), Type::int(64))
}

fn from_word(builder: &Builder, word: Value, ty: Type) -> Value {
    let bits = Type::int(width(ty).expect("it was checked"));
    builder.cast(Opcode::BitCast, builder.cast(Opcode::Trunc, word, bits), ty)
}
