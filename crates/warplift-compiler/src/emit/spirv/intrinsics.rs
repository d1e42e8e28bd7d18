//! `llc` refuses many of LLVM's intrinsics, aborts on some, and takes none at an odd width. This
//! spells each out in plain arithmetic and OpenCL's library.

use super::code::Code;
use super::integers::Number;
use crate::llvm::{Opcode, Outcomes, Relation, Type, Value};

/// The function of OpenCL's library that an intrinsic is, if any.
fn library_function(intrinsic: &str) -> Option<&str> {
    Some(match intrinsic {
        "sqrt" | "fma" | "floor" | "ceil" | "trunc" | "round" | "rint" => intrinsic,
        "ldexp" | "exp2" | "log2" | "sin" | "cos" => intrinsic,
        "fmuladd" => "fma",
        "nearbyint" | "roundeven" => "rint",
        "minnum" => "fmin",
        "maxnum" => "fmax",
        _ => return None,
    })
}

impl Code {
    /// An intrinsic's results for one lane, if it is known. `name` has no `llvm.` and no types, and
    /// `bits` is the width of the first result.
    pub fn intrinsic(&self, name: &str, args: &[Number], bits: u32) -> Option<Vec<Number>> {
        use Opcode::*;
        let first = args.first()?;
        let signed = name.starts_with('s');
        if let Some(function) = library_function(name) {
            let args: Vec<_> = args.iter().map(Number::only).collect();
            return Some(vec![self.library(function, &args).into()]);
        }
        if let Some(operation) = name.strip_suffix(".with.overflow") {
            return Some(self.checked(Opcode::named(&operation[1..])?, signed, args));
        }
        Some(vec![match name {
            "uadd.sat" | "sadd.sat" => self.saturating(Add, signed, args),
            "usub.sat" | "ssub.sat" => self.saturating(Sub, signed, args),
            "umin" | "smin" => self.choose(self.less(first, &args[1], signed), first, &args[1]),
            "umax" | "smax" => self.choose(self.less(first, &args[1], signed), &args[1], first),
            "ucmp" | "scmp" => {
                let [below, above] = [(first, &args[1]), (&args[1], first)]
                    .map(|(a, b)| self.fit(&self.less(a, b, signed).into(), bits, false));
                self.compute(Sub, &above, &below)
            }
            "abs" => self.negate_if(self.is_negative(first), first),
            "ctpop" | "ctlz" | "cttz" => self.count(name, first),
            "bswap" => self.swap_bytes(first),
            "bitreverse" => self.reverse_bits(first),
            "fshl" | "fshr" => self.funnel(name == "fshl", args),
            "ptrmask" => self.compute(And, first, &args[1]),
            "expect" | "expect.with.probability" => first.clone(),

            "fabs" => self.with_sign(first, And, &self.magnitude_bits(first)),
            "copysign" => {
                let sign = self.compute(And, &self.to_bits(&args[1]), &self.least(first.bits));
                self.with_sign(&self.with_sign(first, And, &self.magnitude_bits(first)), Or, &sign)
            }
            "canonicalize" => self.binary(FMul, first.only(), first.only().ty().real(1.0)).into(),
            "minimum" | "maximum" | "minimumnum" | "maximumnum" => self.extreme(name, args),
            "is.fpclass" => self.classify(first, args[1].only().as_int()?).into(),
            "fptoui.sat" | "fptosi.sat" => self.clamp(first, bits, name == "fptosi.sat")?,
            _ => return None,
        }])
    }

    /// The least signed integer, which is a sign bit alone.
    pub fn least(&self, bits: u32) -> Number {
        self.compute_by(Opcode::Shl, &Number::of_words(bits, &[1], 0), i64::from(bits) - 1)
    }

    fn magnitude_bits(&self, like: &Number) -> Number {
        self.compute_by(Opcode::Xor, &self.least(like.bits), -1)
    }

    /// A result, and whether it wrapped.
    fn checked(&self, opcode: Opcode, signed: bool, args: &[Number]) -> Vec<Number> {
        let (left, right) = (&args[0], &args[1]);
        let result = self.compute(opcode, left, right);
        let wrapped = match (opcode, signed) {
            (Opcode::Add, false) => self.less(&result, left, false),
            (Opcode::Sub, false) => self.less(left, right, false),
            (Opcode::Mul, _) => {
                let wide = |factor| self.fit(factor, 2 * left.bits, signed);
                let fits =
                    self.same(&self.compute(opcode, &wide(left), &wide(right)), &wide(&result));
                self.op_by(Opcode::Xor, fits, 1)
            }
            // The result must move the way that the right side's sign says.
            _ => {
                let (low, high) =
                    if opcode == Opcode::Add { (&result, left) } else { (left, &result) };
                self.op(Opcode::Xor, self.less(low, high, true), self.is_negative(right))
            }
        };
        vec![result, wrapped.into()]
    }

    fn saturating(&self, opcode: Opcode, signed: bool, args: &[Number]) -> Number {
        let first = &args[0];
        let both = self.checked(opcode, signed, args);
        let limit = match signed {
            true => self.choose(
                self.is_negative(first),
                &self.least(first.bits),
                &self.magnitude_bits(first),
            ),
            false => first.like(if opcode == Opcode::Add { -1 } else { 0 }),
        };
        self.choose(both[1].only(), &limit, &both[0])
    }

    /// Counts ones, leading zeros or trailing zeros. A zero has as many zeros as bits.
    fn count(&self, name: &str, number: &Number) -> Number {
        let width = if number.bits <= 32 { 32 } else { 64 };
        let padding = i64::from(number.bits.next_multiple_of(width) - number.bits);
        let mut whole = self.fit(number, number.bits.next_multiple_of(width), false);
        if name == "cttz" && padding != 0 {
            let stop = self.compute_by(Opcode::Shl, &whole.like(1), number.bits.into());
            whole = self.compute(Opcode::Or, &whole, &stop);
        }
        if name == "cttz" {
            whole.limbs.reverse();
        }
        let total = whole.limbs.iter().fold(Type::int(width).zero(), |further, &limb| {
            if name == "ctpop" {
                let ones = self.call_named(&format!("llvm.ctpop.i{width}"), limb.ty(), &[limb]);
                return self.op(Opcode::Add, ones, further);
            }
            let own = self.library(if name == "ctlz" { "clz" } else { "ctz" }, &[limb]);
            let is_zero = self.equal(limb, limb.ty().zero());
            self.op(Opcode::Add, own, self.pick(is_zero, further, limb.ty().zero()))
        });
        let total = self.op_by(Opcode::Sub, total, if name == "ctlz" { padding } else { 0 });
        self.fit(&total.into(), number.bits, false)
    }

    fn swap_bytes(&self, number: &Number) -> Number {
        self.join(&self.split(number, 8).into_iter().rev().collect::<Vec<_>>())
    }

    fn reverse_bits(&self, number: &Number) -> Number {
        use Opcode::*;
        let bits = number.bits.next_multiple_of(8);
        let mut whole = self.swap_bytes(&self.fit(number, bits, false));
        for (distance, byte) in [(4, 0x0f), (2, 0x33), (1, 0x55)] {
            let mask = Number::of_words(bits, &[], u64::from_ne_bytes([byte; 8]));
            let up = self.compute_by(Shl, &self.compute(And, &whole, &mask), distance);
            let down = self.compute(And, &self.compute_by(LShr, &whole, distance), &mask);
            whole = self.compute(Or, &up, &down);
        }
        self.slice(&whole, bits - number.bits, number.bits)
    }

    /// Shifts two numbers as one, and gives the upper half of a shift left or the lower of one right.
    fn funnel(&self, left: bool, args: &[Number]) -> Number {
        use Opcode::*;
        let bits = i64::from(args[0].bits);
        let distance = match args[0].bits.is_power_of_two() {
            true => self.compute_by(And, &args[2], bits - 1),
            false => self.compute_by(URem, &args[2], bits),
        };
        let (kept, towards, other, away) =
            if left { (&args[0], Shl, &args[1], LShr) } else { (&args[1], LShr, &args[0], Shl) };
        let rest = self.compute(Sub, &distance.like(bits - 1), &distance);
        let incoming = self.compute(away, &self.compute_by(away, other, 1), &rest);
        self.compute(Or, &self.compute(towards, kept, &distance), &incoming)
    }

    /// A float's bits, or an integer itself.
    pub fn to_bits(&self, number: &Number) -> Number {
        match number.only().bits() {
            Some(_) => number.clone(),
            None => self.cast(Opcode::BitCast, number.only(), Type::int(number.bits)).into(),
        }
    }

    /// Changes a float as bits, which keeps a NaN's payload on every device.
    pub fn with_sign(&self, float: &Number, opcode: Opcode, mask: &Number) -> Number {
        let changed = self.compute(opcode, &self.to_bits(float), mask);
        self.cast(Opcode::BitCast, changed.only(), float.only().ty()).into()
    }

    /// The lesser or the greater of two floats, where -0 is less than 0.
    fn extreme(&self, name: &str, args: &[Number]) -> Number {
        let a = args[0].only();
        let b = args[1].only();
        let least = name.starts_with("min");
        let usual = self.library(if least { "fmin" } else { "fmax" }, &[a, b]);
        let merge = if least { Opcode::Or } else { Opcode::And };
        let tie = self.with_sign(&args[0], merge, &self.to_bits(&args[1]));
        let number = self.pick(self.compare_floats(a, Outcomes::EQUAL, b), tie.only(), usual);
        if name.ends_with("num") {
            return number.into();
        }
        self.pick(self.compare_floats(a, Outcomes::UNORDERED, b), a.ty().real(f64::NAN), number)
            .into()
    }

    /// Whether a float is in any of the classes that LLVM's mask names.
    fn classify(&self, float: &Number, classes: i64) -> Value {
        let bits = self.to_bits(float);
        let size = self.compute(Opcode::And, &bits, &self.magnitude_bits(float)).only();
        let normal: i64 = 1 << if float.bits == 32 { 23 } else { 52 };
        let most = i64::MAX >> (64 - float.bits);
        let negative = self.is_negative(&bits);
        let infinity = most & -normal;
        let quiet = infinity + normal / 2;
        // Each range of sizes, and the bits of the mask that stand for it with each sign.
        let rows = [
            (infinity + 1, quiet - 1, 0, 0),
            (quiet, most, 1, 1),
            (infinity, infinity, 2, 9),
            (normal, infinity - 1, 3, 8),
            (1, normal - 1, 4, 7),
            (0, 0, 5, 6),
        ];
        let wanted = |bit: u32| Type::int(1).constant(classes >> bit & 1);
        rows.into_iter().fold(Type::int(1).zero(), |any, (low, high, minus, plus)| {
            let span = size.ty().constant(high - low);
            let within = self.is(self.op_by(Opcode::Sub, size, low), Relation::AtMost, span);
            let asked = self.pick(negative, wanted(minus), wanted(plus));
            self.op(Opcode::Or, any, self.op(Opcode::And, within, asked))
        })
    }

    /// A float as an integer of at most 64 bits, if it is in range.
    pub fn truncate(&self, float: Value, bits: u32, signed: bool) -> Option<Number> {
        let opcode = if signed { Opcode::FPToSI } else { Opcode::FPToUI };
        let whole =
            (bits <= 64).then(|| self.cast(opcode, float, Type::int(bits.next_multiple_of(32))));
        Some(self.fit(&whole?.into(), bits, false))
    }

    /// The same, or else the nearest end of the range, and 0 for a NaN.
    fn clamp(&self, float: &Number, bits: u32, signed: bool) -> Option<Number> {
        let x = float.only();
        let ty = float.only().ty();
        let zero = Number::of_words(bits, &[], 0);
        let least = if signed { self.least(bits) } else { zero.clone() };
        let end = 2f64.powi(bits as i32 - i32::from(signed));
        let low =
            self.compare_floats(x, Outcomes::AT_MOST, ty.real(if signed { -end } else { 0.0 }));
        let high = self.compare_floats(x, Outcomes::AT_LEAST, ty.real(end));
        let number = self.choose(low, &least, &self.truncate(x, bits, signed)?);
        let number = self.choose(high, &self.compute_by(Opcode::Xor, &least, -1), &number);
        Some(self.choose(self.compare_floats(x, Outcomes::UNORDERED, x), &zero, &number))
    }
}
