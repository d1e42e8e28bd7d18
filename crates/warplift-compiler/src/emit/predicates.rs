//! Turns a predicate into code that gives what its evaluation on the host gives.

use warplift_abi::predicate::{Operator, Size, Term};

use crate::llvm::{Builder, Opcode, Relation, Type, Value};

/// A 64-bit number, which means nothing unless `is_defined` is true.
#[derive(Clone, Copy)]
struct Operand {
    number: Value,
    is_defined: Value,
}

/// Whether a valid predicate holds, given an entry's parameters and a way to read a launch's size.
pub fn holds(
    builder: &Builder,
    terms: &[Term],
    params: &[Value],
    read_size: impl Fn(Size) -> Value,
) -> Value {
    let mut stack = Vec::new();
    let pop = |stack: &mut Vec<_>| stack.pop().expect("the predicate is valid");
    for term in terms {
        let operand = match *term {
            Term::Number(number) => defined(builder, Type::int(64).constant(number as i64)),
            Term::Param { index, .. } => defined(builder, params[index as usize]),
            Term::Size(size) => defined(builder, read_size(size)),
            Term::Apply(operator) => {
                let right = pop(&mut stack);
                apply(builder, operator, pop(&mut stack), right)
            }
        };
        stack.push(operand);
    }
    is_true(builder, pop(&mut stack))
}

fn defined(builder: &Builder, value: Value) -> Operand {
    let number = match value.ty().is_pointer() {
        true => builder.cast(Opcode::PtrToInt, value, Type::int(64)),
        false => builder.resize(value, 64, false),
    };
    Operand { number, is_defined: Type::int(1).constant(1) }
}

fn apply(builder: &Builder, operator: Operator, left: Operand, right: Operand) -> Operand {
    let and = |a, b| builder.binary(Opcode::And, a, b);
    let both = and(left.is_defined, right.is_defined);
    // In 128 bits nothing overflows, and a negative difference is too large for 64.
    let checked = |opcode| {
        let [a, b] = [left, right].map(|side| builder.resize(side.number, 128, false));
        let result = builder.binary(opcode, a, b);
        let most = Type::int(128).wide_constant(u64::MAX.into());
        let fits = builder.is(result, Relation::AtMost, most);
        Operand { number: builder.resize(result, 64, false), is_defined: and(both, fits) }
    };
    let relation = |relation| and(both, builder.is(left.number, relation, right.number));
    let logic = |opcode| builder.binary(opcode, is_true(builder, left), is_true(builder, right));
    let truth = match operator {
        Operator::Add => return checked(Opcode::Add),
        Operator::Sub => return checked(Opcode::Sub),
        Operator::Mul => return checked(Opcode::Mul),
        Operator::Rem => {
            // Dividing by zero is undefined behaviour, even if nothing uses the result.
            let divides = is_true(builder, right);
            let divisor = builder.select(divides, right.number, Type::int(64).constant(1));
            let number = builder.binary(Opcode::URem, left.number, divisor);
            return Operand { number, is_defined: and(both, divides) };
        }
        Operator::Equal => relation(Relation::Equal),
        Operator::Unequal => relation(Relation::Unequal),
        Operator::Less => relation(Relation::Less),
        Operator::AtMost => relation(Relation::AtMost),
        Operator::Greater => relation(Relation::Greater),
        Operator::AtLeast => relation(Relation::AtLeast),
        Operator::And => logic(Opcode::And),
        Operator::Or => logic(Opcode::Or),
    };
    defined(builder, truth)
}

fn is_true(builder: &Builder, operand: Operand) -> Value {
    let is_set = builder.is(operand.number, Relation::Unequal, Type::int(64).zero());
    builder.binary(Opcode::And, operand.is_defined, is_set)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use warplift_abi::predicate::{Inputs, Predicate};

    use super::*;
    use crate::llvm::Module;

    const PARAM_SIZES: [u32; 4] = [1, 2, 4, 8];

    struct Launch {
        params: [u64; 4],
        sizes: [u32; 7],
    }

    impl Inputs for Launch {
        fn param(&self, index: usize, _: usize) -> u64 {
            self.params[index]
        }

        fn size(&self, size: Size) -> u32 {
            self.sizes[size as usize]
        }
    }

    /// Mostly a number at which arithmetic of this many bytes changes its behaviour.
    fn number(random: &mut Rng, bytes: u32) -> u64 {
        let edge = random.choice([0, 0, 2, 1 << 31, 1 << 32, 1 << 63, u64::MAX]).unwrap();
        let near = edge.wrapping_add_signed(random.i64(-1..=1));
        (if random.u8(..8) == 0 { random.u64(..) } else { near }) & u64::MAX >> (64 - 8 * bytes)
    }

    fn expression(random: &mut Rng, depth: u32) -> Vec<Term> {
        let index = random.u32(..4);
        match random.u8(..3) {
            _ if depth != 0 && random.u8(..4) != 0 => {
                let operator = Term::Apply(Operator::from_number(random.u32(..12)).unwrap());
                let [left, right] = [(); 2].map(|()| expression(random, depth - 1));
                [left, right, vec![operator]].concat()
            }
            0 => vec![Term::Number(number(random, 8))],
            1 => vec![Term::Param { index, size: PARAM_SIZES[index as usize] }],
            _ => vec![Term::Size(Size::from_number(random.u32(..7)).unwrap())],
        }
    }

    /// With constant inputs, LLVM folds the code as it is built, and so acts as the device.
    #[test]
    fn the_code_agrees_with_the_host() {
        crate::testing::toolchain();
        let module = Module::new("test");
        let function = module.add_function("entry", Type::void().function(&[]));
        let builder = Builder::at_end(function.add_block());
        let constant = |bytes: u32, value: u64| Type::int(8 * bytes).constant(value as i64);
        let mut outcomes = [0; 3];
        for seed in 0..20_000 {
            let random = &mut Rng::with_seed(seed);
            let launch = Launch {
                params: PARAM_SIZES.map(|bytes| number(random, bytes)),
                sizes: [(); 7].map(|()| number(random, 4) as u32),
            };
            let params = [0, 1, 2, 3].map(|at| constant(PARAM_SIZES[at], launch.params[at]));
            let terms = expression(random, 3);
            let code =
                holds(&builder, &terms, &params, |size| constant(4, launch.size(size).into()));
            let predicate = Predicate(&terms);
            let on_host = predicate.holds(&launch);
            assert_eq!(code.as_int().map(|bit| bit != 0), Some(on_host), "seed {seed}: {terms:?}");
            outcomes[usize::from(on_host)] += 1;
            outcomes[2] += u32::from(terms.len() > 1 && predicate.sides(&launch).is_none());
        }
        assert!(outcomes.iter().all(|&count| count > 1000), "false, true, overflow: {outcomes:?}");
    }
}
