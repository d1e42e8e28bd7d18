//! `llc` refuses an integer of over 64 bits, and silently rounds any other odd width up. This holds
//! an integer of any width in legal ones, and does its arithmetic there.

use super::code::{Code, word};
use crate::llvm::{Opcode, Predicate, Relation, Type, Value};

/// An integer, an address or a float.
#[derive(Clone)]
pub struct Number {
    pub bits: u32,
    /// From the lowest up. Any bits past `bits` are zero. A float is its own one limb.
    pub limbs: Vec<Value>,
}

impl From<Value> for Number {
    /// A value of a legal type.
    fn from(value: Value) -> Self {
        let bits = value.bits().unwrap_or(if value.ty() == Type::f32() { 32 } else { 64 });
        Self { bits, limbs: vec![value] }
    }
}

/// The type of each limb of an integer.
pub fn limb_type(bits: u32) -> Type {
    Type::int(if bits == 1 { 1 } else { bits.next_power_of_two().clamp(8, 64) })
}

impl Number {
    /// A constant whose words repeat `fill` once `words` ends.
    pub fn of_words(bits: u32, words: &[u64], fill: u64) -> Self {
        let limb = |at: u32| {
            let used = u64::MAX >> 64u32.saturating_sub(bits - at * 64);
            limb_type(bits).constant((words.get(at as usize).unwrap_or(&fill) & used) as i64)
        };
        Self { bits, limbs: (0..bits.div_ceil(64)).map(limb).collect() }
    }

    /// A constant of the same width.
    pub fn like(&self, value: i64) -> Self {
        Self::of_words(self.bits, &[value as u64], (value >> 63) as u64)
    }

    /// The value of one that needs only one limb.
    pub fn only(&self) -> Value {
        self.limbs[0]
    }

    /// The number whose limbs each come from a limb of both.
    fn zip_with(&self, other: &Self, limb: impl Fn(Value, Value) -> Value) -> Self {
        let limbs = self.limbs.iter().zip(&other.limbs).map(|(&a, &b)| limb(a, b)).collect();
        Self { bits: self.bits, limbs }
    }

    fn top(&self) -> Value {
        self.limbs[self.limbs.len() - 1]
    }

    /// How many bits of the top limb are past its width.
    fn spare(&self) -> i64 {
        let held = self.top().bits().unwrap_or(self.bits) * self.limbs.len() as u32;
        (held - self.bits).into()
    }
}

impl Code {
    /// The number that some limbs hold, whatever lies past its width.
    fn masked(&self, bits: u32, mut limbs: Vec<Value>) -> Number {
        let top = limbs.len() - 1;
        limbs[top] = self.op(Opcode::And, limbs[top], Number::of_words(bits, &[], !0).top());
        Number { bits, limbs }
    }

    /// The limbs, with the sign in the spare bits if it is `signed`.
    fn extended(&self, number: &Number, signed: bool) -> Vec<Value> {
        let mut limbs = number.limbs.clone();
        if signed {
            let raised = self.op_by(Opcode::Shl, number.top(), number.spare());
            limbs[number.limbs.len() - 1] = self.op_by(Opcode::AShr, raised, number.spare());
        }
        limbs
    }

    /// An integer, cut or extended to a width.
    pub fn fit(&self, number: &Number, bits: u32, signed: bool) -> Number {
        if bits == number.bits {
            return number.clone();
        } else if number.bits == 1 {
            let zero = Number::of_words(bits, &[], 0);
            return self.choose(number.only(), &zero.like(if signed { -1 } else { 1 }), &zero);
        } else if bits == 1 {
            let low = self.op_by(Opcode::And, number.only(), 1);
            return self.is(low, Relation::Unequal, low.ty().zero()).into();
        }
        let signed = signed && bits > number.bits;
        let width = bits.next_power_of_two().clamp(8, 64);
        let limbs = self.extended(number, signed).into_iter().take(bits.div_ceil(64) as usize);
        let mut limbs: Vec<_> = limbs.map(|limb| self.resize(limb, width, signed)).collect();
        while limbs.len() < bits.div_ceil(64) as usize {
            let top = limbs[limbs.len() - 1];
            limbs.push(if signed { self.op_by(Opcode::AShr, top, 63) } else { word(0) });
        }
        if signed || bits < number.bits { self.masked(bits, limbs) } else { Number { bits, limbs } }
    }

    pub fn choose(&self, condition: Value, then: &Number, otherwise: &Number) -> Number {
        then.zip_with(otherwise, |a, b| self.pick(condition, a, b))
    }

    /// Any of LLVM's operations on two integers.
    pub fn compute(&self, opcode: Opcode, left: &Number, right: &Number) -> Number {
        use Opcode::*;
        let bits = left.bits;
        let signed = matches!(opcode, SDiv | SRem | AShr);
        let limbs = match opcode {
            And | Or | Xor => return left.zip_with(right, |a, b| self.op(opcode, a, b)),
            // SPIR-V has no arithmetic on truth values.
            _ if bits == 1 => {
                let [left, right] = [left, right].map(|operand| self.fit(operand, 8, signed));
                return self.fit(&self.compute(opcode, &left, &right), 1, false);
            }
            Shl | LShr | AShr => self.shift(opcode, self.extended(left, signed), right.only()),
            _ if bits <= 64 => {
                let [left, right] = [left, right].map(|operand| self.extended(operand, signed)[0]);
                vec![self.op(opcode, left, right)]
            }
            Add | Sub => self.carry_through(opcode, &left.limbs, &right.limbs),
            Mul => self.multiply(&left.limbs, &right.limbs),
            _ => return self.divide(matches!(opcode, URem | SRem), signed, left, right),
        };
        self.masked(bits, limbs)
    }

    /// The same, with a constant on the right.
    pub fn compute_by(&self, opcode: Opcode, left: &Number, right: i64) -> Number {
        self.compute(opcode, left, &left.like(right))
    }

    fn carry_through(&self, opcode: Opcode, left: &[Value], right: &[Value]) -> Vec<Value> {
        let step = |a: Value, b: Value| {
            let result = self.op(opcode, a, b);
            let wrapped = match opcode {
                _ if result == a || result == b && opcode == Opcode::Add => Type::int(1).zero(),
                Opcode::Add => self.is(result, Relation::Less, a),
                _ => self.is(a, Relation::Less, b),
            };
            (result, wrapped)
        };
        let mut carry = word(0);
        let limb = |(&a, &b)| {
            let (partial, first) = step(a, b);
            let (result, second) = step(partial, carry);
            carry = self.pick(self.op(Opcode::Or, first, second), word(1), word(0));
            result
        };
        left.iter().zip(right).map(limb).collect()
    }

    fn multiply(&self, left: &[Value], right: &[Value]) -> Vec<Value> {
        let mut sum = vec![word(0); left.len()];
        for (i, &a) in left.iter().enumerate() {
            for (j, &b) in right[..left.len() - i].iter().enumerate() {
                if a == word(0) || b == word(0) {
                    continue;
                }
                let product = [self.op(Opcode::Mul, a, b), self.library("u_mul_hi", &[a, b])];
                let term: Vec<_> =
                    product.into_iter().chain([word(0)].repeat(left.len())).collect();
                let upper = self.carry_through(Opcode::Add, &sum[i + j..], &term);
                sum.splice(i + j.., upper);
            }
        }
        sum
    }

    /// A shift that has a result for any distance, as LLVM may have moved it out of its guard.
    fn shift(&self, opcode: Opcode, mut limbs: Vec<Value>, distance: Value) -> Vec<Value> {
        use Opcode::*;
        let within = self.op_by(And, distance, i64::from(distance.bits().unwrap_or(64)) - 1);
        if let [only] = limbs[..] {
            return vec![self.op(opcode, only, within)];
        }
        // The limbs are put in the order in which each takes bits from the next.
        let (towards, away) = if opcode == Shl { (Shl, LShr) } else { (LShr, Shl) };
        let fill =
            if opcode == AShr { self.op_by(AShr, limbs[limbs.len() - 1], 63) } else { word(0) };
        if opcode == Shl {
            limbs.reverse();
        }
        let at = |limbs: &[Value], index: usize| limbs.get(index).copied().unwrap_or(fill);
        let len = limbs.len();
        for step in (0..).map(|power| 1 << power).take_while(|&step| step < len) {
            let far =
                self.is(self.op_by(And, distance, step as i64 * 64), Relation::Unequal, word(0));
            let moved = |index| self.pick(far, at(&limbs, index + step), limbs[index]);
            limbs = (0..len).map(moved).collect();
        }
        let limb = |index: usize| {
            let next = at(&limbs, index + 1);
            let incoming = match within.as_int() {
                Some(0) => word(0),
                Some(within) => self.op_by(away, next, 64 - within),
                None => self.op(away, self.op_by(away, next, 1), self.op_by(Xor, within, 63)),
            };
            self.op(Or, self.op(towards, limbs[index], within), incoming)
        };
        let mut shifted: Vec<_> = (0..limbs.len()).map(limb).collect();
        if opcode == Shl {
            shifted.reverse();
        }
        shifted
    }

    /// Divides a bit at a time. A program's own divisions are calls by now, so LLVM made this one.
    fn divide(&self, remainder: bool, signed: bool, left: &Number, right: &Number) -> Number {
        use Opcode::*;
        let bits = left.bits;
        let [first, second] = [left, right]
            .map(|operand| if signed { self.is_negative(operand) } else { Type::int(1).zero() });
        let divisor = self.fit(&self.negate_if(second, right), 2 * bits + 1, false);
        let divisor = self.compute_by(Shl, &divisor, bits.into());
        // The remainder grows in the upper half, and the quotient in the lower.
        let start = self.fit(&self.negate_if(first, left), divisor.bits, false);
        let end = self.repeat(&[&[word(bits.into())], &start.limbs[..]].concat(), |state| {
            let both = Number { bits: divisor.bits, limbs: state[1..].to_vec() };
            let both = self.compute_by(Shl, &both, 1);
            let reduced = self.compute_by(Or, &self.compute(Sub, &both, &divisor), 1);
            let both = self.choose(self.less(&both, &divisor, false), &both, &reduced);
            let iterations = self.op_by(Sub, state[0], 1);
            let again = self.is(iterations, Relation::Unequal, word(0));
            ([&[iterations], &both.limbs[..]].concat(), again)
        });
        let both = Number { bits: divisor.bits, limbs: end[1..].to_vec() };
        match remainder {
            true => self.negate_if(first, &self.slice(&both, bits, bits)),
            false => self.negate_if(self.op(Xor, first, second), &self.slice(&both, 0, bits)),
        }
    }

    pub fn negate_if(&self, condition: Value, number: &Number) -> Number {
        self.choose(condition, &self.compute(Opcode::Sub, &number.like(0), number), number)
    }

    pub fn is_negative(&self, number: &Number) -> Value {
        self.less(number, &number.like(0), true)
    }

    pub fn less(&self, left: &Number, right: &Number, signed: bool) -> Value {
        self.test(left, Predicate { relation: Relation::Less, signed }, right)
    }

    pub fn same(&self, left: &Number, right: &Number) -> Value {
        self.test(left, Predicate { relation: Relation::Equal, signed: false }, right)
    }

    /// Any comparison. The highest limbs that differ decide it.
    pub fn test(&self, left: &Number, predicate: Predicate, right: &Number) -> Value {
        let [left, right] = [left, right].map(|operand| {
            let number = self.fit(operand, operand.bits.max(2), predicate.signed);
            self.extended(&number, predicate.signed)
        });
        let decide = |at: usize| {
            let signed = predicate.signed && at == left.len() - 1;
            self.compare(left[at], Predicate { signed, ..predicate }, right[at])
        };
        (1..left.len()).fold(decide(0), |lower, at| {
            self.pick(self.equal(left[at], right[at]), lower, decide(at))
        })
    }

    /// Some of a number's bits.
    pub fn slice(&self, number: &Number, start: u32, bits: u32) -> Number {
        self.fit(&self.compute_by(Opcode::LShr, number, start.into()), bits, false)
    }

    /// A number in pieces of one width, the lowest first.
    pub fn split(&self, number: &Number, bits: u32) -> Vec<Number> {
        (0..number.bits / bits).map(|at| self.slice(number, at * bits, bits)).collect()
    }

    /// Numbers side by side, the lowest first.
    pub fn join(&self, pieces: &[Number]) -> Number {
        let bits = pieces.iter().map(|piece| piece.bits).sum();
        let mut whole = Number::of_words(bits, &[], 0);
        let mut start = 0;
        for piece in pieces {
            let moved = self.compute_by(Opcode::Shl, &self.fit(piece, bits, false), start);
            whole = self.compute(Opcode::Or, &whole, &moved);
            start += i64::from(piece.bits);
        }
        whole
    }
}
