//! The intrinsics that compute, as a row's calls on their lanes.

use super::{call_row, from_lanes, from_word, instruction, lane, shape, to_word, width};
use crate::llvm::{Builder, Type, Value};

pub struct Arithmetic {
    pub row: String,
    form: Form,
}

enum Form {
    /// Each lane comes from the same lane of each operand.
    Lanewise,
    /// Each comes from two neighbours among all the operands' lanes, as for `faddp`.
    Pairwise,
    /// The result is a scalar, from a tree of such pairs, as for `faddv`.
    Across,
}

impl Arithmetic {
    pub fn of(call: Value) -> Option<Self> {
        let name = instruction(call)?;
        let args = call.args();
        let widths = args.iter().map(|arg| width(arg.ty())).collect::<Option<Vec<_>>>()?;
        let result = if call.ty() == Type::void() { *widths.first()? } else { width(call.ty())? };
        let is_conversion = name.contains("cvt");
        // A row knows one width, to which a conversion saturates.
        if args.len() > 3 || is_conversion && Some(&result) != widths.first() {
            return None;
        }
        let (row, form) = match name.split_at(name.len().checked_sub(1)?) {
            (row, "p") if !is_conversion => (row, Form::Pairwise),
            (row, "v") => (row, Form::Across),
            _ => (&*name, Form::Lanewise),
        };
        Some(Self { row: row.into(), form })
    }

    pub fn replace(&self, call: Value, row: Value) {
        let (builder, args) = (&Builder::before(call), call.args());
        let bits = width(args[0].ty()).expect("it was checked");
        let word = |arg: Value, index| to_word(builder, lane(builder, arg, index));
        let all = || {
            let lanes = |&arg: &Value| (0..shape(arg.ty()).1).map(move |index| word(arg, index));
            Vec::from_iter(args.iter().flat_map(lanes))
        };
        let pairs = |words: Vec<Value>, bits| {
            Vec::from_iter(words.chunks(2).map(|pair| call_row(builder, row, pair, bits)))
        };
        let (ty, count) = shape(call.ty());
        let words = match self.form {
            Form::Lanewise => Vec::from_iter((0..count).map(|index| {
                let operands = Vec::from_iter(args.iter().map(|&arg| word(arg, index)));
                call_row(builder, row, &operands, bits)
            })),
            Form::Pairwise => pairs(all(), bits),
            Form::Across => {
                let mut words = pairs(all(), bits);
                while words.len() > 1 {
                    // A sum may have outgrown a lane.
                    words = pairs(words, width(ty).expect("it was checked"));
                }
                words
            }
        };
        if ty == Type::void() {
            return call.erase();
        }
        let result = |index| from_word(builder, words[index as usize], ty);
        call.replace_with(from_lanes(builder, call.ty(), result));
    }
}
