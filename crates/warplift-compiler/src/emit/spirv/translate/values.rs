//! Values as lists of numbers, and the instructions that only compute.

use super::Body;
use crate::emit::spirv::code::word;
use crate::emit::spirv::integers::{Number, limb_type};
use crate::llvm::{Kind, Opcode, Type, TypeKind, Value};

/// The types of a type's own fields, elements or lanes, if it has such parts.
pub fn parts(ty: Type) -> Option<Vec<Type>> {
    match ty.kind() {
        TypeKind::Struct(_) => Some(ty.fields()),
        TypeKind::Array(element, len) => Some(vec![element; len as usize]),
        TypeKind::Vector(element, lanes) => Some(vec![element; lanes as usize]),
        _ => (ty == Type::void()).then(Vec::new),
    }
}

/// The integers, pointers and floats that a type is made of, in order.
pub fn scalars(ty: Type) -> Vec<Type> {
    parts(ty).map_or(vec![ty], |parts| parts.into_iter().flat_map(scalars).collect())
}

/// The width of one of those, unless OpenCL lacks it.
pub fn width(scalar: Type) -> Option<u32> {
    match scalar.kind() {
        TypeKind::Int(bits) | TypeKind::Float(bits @ (32 | 64)) => Some(bits),
        TypeKind::Pointer(_) => Some(64),
        _ => None,
    }
}

pub fn is_float(scalar: Type) -> bool {
    matches!(scalar.kind(), TypeKind::Float(_))
}

/// The legal types that hold a value of a type.
pub fn limb_types(ty: Type) -> Option<Vec<Type>> {
    let mut all = Vec::new();
    for scalar in scalars(ty) {
        let bits = width(scalar)?;
        let limb = if is_float(scalar) { scalar } else { limb_type(bits) };
        all.extend([limb].repeat(bits.div_ceil(64) as usize));
    }
    Some(all)
}

/// Takes the limbs of one value of a type.
pub fn gather(ty: Type, limbs: &mut impl Iterator<Item = Value>) -> Option<Vec<Number>> {
    let number = |scalar| {
        let bits = width(scalar)?;
        Some(Number { bits, limbs: limbs.by_ref().take(bits.div_ceil(64) as usize).collect() })
    };
    scalars(ty).into_iter().map(number).collect()
}

/// The numbers of a vector in each lane, or the one number of a scalar in all.
pub fn lane(numbers: &[Number], index: usize) -> &Number {
    &numbers[index % numbers.len()]
}

impl Body<'_> {
    /// The translation of a constant, or of a value that has been made by now.
    pub(super) fn numbers(&self, value: Value) -> Option<Vec<Number>> {
        let ty = value.ty();
        if self.is_placed(value) {
            return Some(vec![self.address(self.place(value)?).into()]);
        }
        match value.kind() {
            Kind::Instruction | Kind::Parameter => self.numbers.get(&value).cloned(),
            Kind::Expression => self.calculate(value),
            Kind::Integer if !ty.is_vector() => {
                Some(vec![Number::of_words(value.bits()?, &self.code.words_of(value), 0)])
            }
            Kind::Data if is_float(ty) => width(ty).map(|_| vec![value.into()]),
            // A driver's optimiser would take an undefined value further than `freeze` allows.
            _ if value.kind() == Kind::Undefined || value == ty.zero() => {
                gather(ty, &mut limb_types(ty)?.into_iter().map(Type::zero))
            }
            _ => {
                let parts =
                    (0..parts(ty)?.len()).map(|index| self.numbers(value.element(index as u64)?));
                Some(parts.collect::<Option<Vec<_>>>()?.concat())
            }
        }
    }

    /// That of a scalar.
    pub(super) fn number(&self, value: Value) -> Option<Number> {
        <[_; 1]>::try_from(self.numbers(value)?).ok().map(|[only]| only)
    }

    pub(super) fn limbs(&self, value: Value) -> Option<Vec<Value>> {
        Some(self.numbers(value)?.into_iter().flat_map(|number| number.limbs).collect())
    }

    /// Translates an instruction or a constant expression that touches no memory.
    pub(super) fn calculate(&self, value: Value) -> Option<Vec<Number>> {
        use Opcode::*;
        let code = &self.code;
        let types = scalars(value.ty());
        let mut operands =
            value.operands().map(|operand| self.numbers(operand)).collect::<Option<Vec<_>>>()?;
        let is_at = |position: &[Number], lane: usize| {
            code.equal(code.fit(&position[0], 64, false).only(), word(lane as u64))
        };
        Some(match value.opcode() {
            Freeze | AddrSpaceCast => operands.remove(0),
            BitCast => self.reinterpret(&operands[0], &types)?,
            ExtractValue => operands[0][field_start(value)?..][..types.len()].to_vec(),
            InsertValue => {
                let start = field_start(value)?;
                let field = operands.remove(1);
                operands[0].splice(start..start + field.len(), field);
                operands.remove(0)
            }
            ExtractElement => {
                let choose = |chosen: Number, (lane, number)| {
                    code.choose(is_at(&operands[1], lane), number, &chosen)
                };
                vec![operands[0].iter().enumerate().skip(1).fold(operands[0][0].clone(), choose)]
            }
            InsertElement => {
                let choose =
                    |(lane, old)| code.choose(is_at(&operands[2], lane), &operands[1][0], old);
                operands[0].iter().enumerate().map(choose).collect()
            }
            ShuffleVector => {
                let both = operands.concat();
                (0..types.len())
                    .map(|index| both[value.shuffled_lane(index).unwrap_or(0)].clone())
                    .collect()
            }
            _ => {
                let one = |(index, &ty)| {
                    let own: Vec<_> = operands.iter().map(|operand| lane(operand, index)).collect();
                    self.scalar(value, ty, &own)
                };
                types.iter().enumerate().map(one).collect::<Option<_>>()?
            }
        })
    }

    /// One lane of an instruction, whose result there is a `ty`.
    fn scalar(&self, value: Value, ty: Type, operands: &[&Number]) -> Option<Number> {
        use Opcode::*;
        let code = &self.code;
        let opcode = value.opcode();
        let bits = width(ty)?;
        let first = *operands.first()?;
        Some(match opcode {
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor => {
                code.compute(opcode, first, operands[1])
            }
            FAdd | FSub | FMul | FDiv => {
                code.binary(opcode, first.only(), operands[1].only()).into()
            }
            FNeg => code.with_sign(first, Xor, &code.least(bits)),
            ICmp => code.test(first, value.predicate(), operands[1]).into(),
            FCmp => code.compare_floats(first.only(), value.outcomes(), operands[1].only()).into(),
            Select => code.choose(first.only(), operands[1], operands[2]),
            Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr => {
                code.fit(first, bits, opcode == SExt)
            }
            FPTrunc | FPExt => code.cast(opcode, first.only(), ty).into(),
            FPToUI | FPToSI => code.truncate(first.only(), bits, opcode == FPToSI)?,
            UIToFP | SIToFP if first.bits <= 64 => {
                let whole = code.fit(first, first.bits.next_multiple_of(32), opcode == SIToFP);
                code.cast(opcode, whole.only(), ty).into()
            }
            _ => return None,
        })
    }

    /// The same bits, as scalars of other types, which are all alike.
    pub(super) fn reinterpret(&self, numbers: &[Number], types: &[Type]) -> Option<Vec<Number>> {
        let code = &self.code;
        let ty = *types.first()?;
        let bits = width(ty)?;
        let integers: Vec<_> = numbers.iter().map(|number| code.to_bits(number)).collect();
        let pieces: Vec<_> = match integers[0].bits {
            own if own % bits == 0 => {
                integers.iter().flat_map(|integer| code.split(integer, bits)).collect()
            }
            own if bits % own == 0 => {
                integers.chunks((bits / own) as usize).map(|chunk| code.join(chunk)).collect()
            }
            _ => code.split(&code.join(&integers), bits),
        };
        let typed = |piece: Number| match is_float(ty) {
            true => code.cast(Opcode::BitCast, piece.only(), ty).into(),
            false => piece,
        };
        Some(pieces.into_iter().map(typed).collect())
    }
}

/// How many scalars come before the field that an instruction names.
fn field_start(instruction: Value) -> Option<usize> {
    let mut ty = instruction.operand(0).ty();
    let mut start = 0;
    for index in instruction.field_path() {
        let fields = parts(ty)?;
        start += fields[..index as usize].iter().map(|&field| scalars(field).len()).sum::<usize>();
        ty = fields[index as usize];
    }
    Some(start)
}
