//! Comparisons and selection.

use super::bits::{boolean, negate};
use super::float::{self, Floats};
use super::movement::copy;
use super::rule::{Rule, by_type, by_width, each, on_masks, wide};
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{Class, Reg};
use crate::syntax::Operand;
use crate::syntax::Ty::{self, *};

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

/// The outcomes for which each comparison holds. Bit types have only the first 2, and integers 6.
const COMPARISONS: [(&str, u8); 14] = [
    ("eq", EQUAL),
    ("ne", LESS | GREATER),
    ("lt", LESS),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
    ("equ", UNORDERED | EQUAL),
    ("neu", UNORDERED | LESS | GREATER),
    ("ltu", UNORDERED | LESS),
    ("leu", UNORDERED | LESS | EQUAL),
    ("gtu", UNORDERED | GREATER),
    ("geu", UNORDERED | GREATER | EQUAL),
    ("num", LESS | EQUAL | GREATER),
    ("nan", UNORDERED),
];
const UNSIGNED: [(&str, u8); 4] =
    [("lo", LESS), ("ls", LESS | EQUAL), ("hi", GREATER), ("hs", GREATER | EQUAL)];

/// The types that can be compared. The first 11 can be selected.
const TYPES: [Ty; 15] =
    [B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64, F16, F16x2, Bf16, Bf16x2];

#[inline(always)]
fn holds<T: PartialOrd>(outcomes: u8, a: T, b: T) -> bool {
    let when = |outcome: u8| outcomes & outcome != 0;
    let (less, equal, greater) = (a < b, a == b, a > b);
    (less & when(LESS))
        | (equal & when(EQUAL))
        | (greater & when(GREATER))
        | (!(less | equal | greater) & when(UNORDERED))
}

/// A comparison whose operands have been read.
struct Comparison {
    ty: Ty,
    outcomes: u8,
    flushes: bool,
    operands: [Reg; 2],
    /// The operation with, and the value of, a further predicate.
    combination: Option<(&'static str, Reg)>,
}

impl Comparison {
    /// Takes the comparison, and gives the target operand too.
    fn take<'a>(d: &mut Decoder<'a>) -> Result<(Self, &'a Operand<'a>)> {
        let ty = d.ty(&TYPES)?;
        let known = match ty {
            _ if ty.is_bits() => 2,
            _ if ty.is_integer() => 6,
            _ => COMPARISONS.len(),
        };
        let outcomes = d.choice(&COMPARISONS[..known]);
        let outcomes =
            outcomes.or_else(|| d.choice(if ty.is_unsigned() { &UNSIGNED } else { &[] }));
        let flushes = matches!(ty, F16 | F16x2 | F32) && d.flag("ftz");
        let (outcomes, target, a, b, combination) =
            match (outcomes, d.one_of(&["and", "or", "xor"]), d.operands) {
                (Some(outcomes), None, [target, a, b]) => (outcomes, target, a, b, None),
                (Some(outcomes), Some(name), [target, a, b, c]) => {
                    (outcomes, target, a, b, Some((name, d.source(c, Pred)?)))
                }
                _ => return Err(bad_form()),
            };
        let operands = [d.source(a, ty)?, d.source(b, ty)?];
        Ok((Self { ty, outcomes, flushes, operands, combination }, target))
    }

    fn is_packed(&self) -> bool {
        matches!(self.ty, F16x2 | Bf16x2)
    }

    /// Emits the comparison of the elements at bit `shift`.
    fn emit(&self, d: &mut Decoder<'_>, target: Reg, shift: u32) {
        let Self { ty, outcomes, flushes, operands: [a, b], .. } = *self;
        let inverse = outcomes.count_ones() == 2;
        let (rule, operands): (Rule, _) = match (ty, if inverse { outcomes ^ 7 } else { outcomes })
        {
            (F32, _) if !flushes => (wide(move |a: f32, b: f32| holds(outcomes, a, b)), [a, b]),
            (F64, _) => (wide(move |a: f64, b: f64| holds(outcomes, a, b)), [a, b]),
            _ if float::TYPES.contains(&ty) => {
                let floats = Floats { flushes, ..Floats::plain(ty) };
                let value = move |bits: u64| floats.format.value(floats.input(bits >> shift));
                (each(move |[a, b, ..]| holds(outcomes, value(a), value(b)).into()), [a, b])
            }
            (_, EQUAL) => (by_width!(ty, T, move |a: T, b: T| (a == b) != inverse), [a, b]),
            (_, outcome) => {
                let rule = by_type!(ty, T, move |a: T, b: T| (a < b) != inverse);
                (rule, if outcome == LESS { [a, b] } else { [b, a] })
            }
        };
        d.apply(rule, target, &operands);
    }

    /// Emits the first result, and if `both` the second: its inverse, or the upper elements'.
    fn results(&self, d: &mut Decoder<'_>, both: bool) -> Vec<Reg> {
        let mut results = vec![d.temporary(Class::Pred)];
        self.emit(d, results[0], 0);
        if both && self.is_packed() {
            results.push(d.temporary(Class::Pred));
            self.emit(d, results[1], 16);
        } else if both {
            results.push(negate(d, results[0]));
        }
        if let Some((name, with)) = self.combination {
            for &result in &results {
                d.apply(on_masks(boolean(name)), result, &[result, with]);
            }
        }
        results
    }
}

pub(super) fn set_predicate(d: &mut Decoder<'_>) -> Result<()> {
    let (comparison, target) = Comparison::take(d)?;
    match d.target_pair(target, Pred)? {
        (p, None) if comparison.combination.is_none() => comparison.emit(d, p, 0),
        (p, q) => {
            let results = comparison.results(d, q.is_some());
            [p].into_iter().chain(q).zip(results).for_each(|(to, from)| copy(d, to, from));
        }
    }
    Ok(())
}

pub(super) fn set(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&[U16, S16, U32, S32, F32, F16, F16x2, Bf16, Bf16x2])?;
    let (comparison, target) = Comparison::take(d)?;
    let packed = comparison.is_packed();
    let truth = match (ty, packed) {
        (U32 | S32, true) => 0xffff,
        (_, false) if ty.is_integer() => u64::MAX,
        (F16x2 | Bf16x2, true) | (F32 | F16 | Bf16, false) => Floats::plain(ty).format.one(),
        _ => return Err(bad_form()),
    };
    let (target, results) = (d.target(target, ty)?, comparison.results(d, packed));
    d.apply(each(move |[low, high, ..]| (low * truth) | (high * truth) << 16), target, &results);
    Ok(())
}

pub(super) fn select(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&TYPES[..11])?;
    if d.name == "selp" {
        let rule = by_width!(ty, T, |a: T, b: T, first: bool| if first { a } else { b });
        return d.compute(rule, ty, &[ty, ty, Pred]);
    }
    let floats = Floats::take(d, &[S32, F32])?;
    let rule = each(move |[a, b, c, _]| {
        let first = if floats.ty == S32 {
            c as i32 >= 0
        } else {
            floats.format.value(floats.input(c)) >= 0.0
        };
        if first { a } else { b }
    });
    d.compute(rule, ty, &[ty, ty, floats.ty])
}

pub(super) fn test(d: &mut Decoder<'_>) -> Result<()> {
    /// Takes a value, and whether it is subnormal in its own format.
    type Test = fn(f64, bool) -> bool;
    const TESTS: [(&str, Test); 6] = [
        ("finite", |value, _| value.is_finite()),
        ("infinite", |value, _| value.is_infinite()),
        ("number", |value, _| !value.is_nan()),
        ("notanumber", |value, _| value.is_nan()),
        // PTX counts zeros as normal.
        ("normal", |value, subnormal| value.is_finite() && !subnormal),
        ("subnormal", |_, subnormal| subnormal),
    ];
    let Floats { ty, format, .. } = Floats::plain(d.ty(&[F32, F64])?);
    let test = d.choice(&TESTS).ok_or_else(bad_form)?;
    d.compute(each(move |[a, ..]| test(format.value(a), format.flush(a) != a).into()), Pred, &[ty])
}
