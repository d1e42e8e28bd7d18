//! Float arithmetic and conversions in every rounding mode, against LLVM's software floats.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use warplift_sim::{Device, Module};

use crate::harness::{Buffer, HEADER, REGISTERS, args, launch, random};

const CASES: usize = 8192;
const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

/// Operands that favour the ends of the range, close exponents, and fractions with long runs.
fn operands<F: Float>() -> Vec<u64> {
    let (fraction_bits, sign) = (F::PRECISION as u32 - 1, 1u64 << (F::BITS - 1));
    let (fractions, exponents) = ((1 << fraction_bits) - 1, sign >> fraction_bits);
    let operand = |(choice, bits): (u64, u64)| {
        let near = (choice >> 8) % 4;
        let exponent = match choice % 8 {
            0 => near,
            1 => exponents - 1 - near,
            2 | 3 => (choice >> 16) % exponents,
            4 => exponents / 2 + (choice >> 16) % u64::from(fraction_bits + 3),
            _ => exponents / 2 - 2 + near,
        };
        let shift = (choice >> 32) % u64::from(fraction_bits + 1);
        let fraction = [bits, bits, bits << shift, fractions >> shift, !0 << shift, 0]
            [(choice >> 48) as usize % 6];
        bits & sign | exponent << fraction_bits | fraction & fractions
    };
    random(1).zip(random(2)).map(operand).take(4 * CASES).collect()
}

/// Runs `instruction` on each group of four of `inputs`, of which it takes `arity`.
fn run(instruction: &str, arity: usize, (to, from): (usize, usize), inputs: &[u64]) -> Vec<u64> {
    let letter = |bits: usize| ["h", "r", "d"][bits / 32];
    let (a, b) = (letter(from), letter(to));
    let loads: String =
        (1..=arity).map(|i| format!("ld.b{from} {a}{i}, [d7+{}];", 8 * i - 8)).collect();
    let sources: String = (1..=arity).map(|i| format!(", {a}{i}")).collect();
    let ptx = format!(
        "{HEADER} .entry k(.param .u64 data) {{ {REGISTERS}
        mov.u32 r6, %ctaid.x; mov.u32 r7, %tid.x; mad.lo.u32 r7, r6, 256, r7;
        ld.param.u64 d7, [data]; mad.wide.u32 d7, r7, 32, d7;
        {loads} {instruction} {b}0{sources}; cvt.u64.u{to} d0, {b}0; st.u64 [d7], d0; }}"
    );
    let device = Device::default();
    let (module, data) = (Module::load(&device, &ptx).unwrap(), Buffer::new(&device, inputs));
    launch(&module, "k", CASES as u32 / 256, 256, args![data.address]).unwrap();
    data.read().into_iter().step_by(4).collect()
}

fn check<To: Float>(
    instruction: &str,
    arity: usize,
    from: usize,
    inputs: &[u64],
    expected: impl Fn(&[u64]) -> To,
) {
    for (case, found) in inputs.chunks(4).zip(run(instruction, arity, (To::BITS, from), inputs)) {
        let (found, expected) = (float::<To>(found), expected(case));
        let agree = found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
        assert!(
            agree,
            "{instruction} {:#x?} gave {:#x}, not {:#x}",
            &case[..arity],
            found.to_bits(),
            expected.to_bits()
        );
    }
}

fn float<F: Float>(bits: u64) -> F {
    F::from_bits(bits.into())
}

fn arithmetic<F: Float>(ty: &str, modes: usize) {
    let inputs = &operands::<F>();
    for &(mode, round) in &MODES[..modes] {
        let check = |name: &str, arity, expected: &dyn Fn(F, F, F) -> F| {
            let expected = |x: &[u64]| expected(float(x[0]), float(x[1]), float(x[2]));
            check(&format!("{name}.{mode}.{ty}"), arity, F::BITS, inputs, expected);
        };
        check("add", 2, &|a, b, _| a.add_r(b, round).value);
        check("sub", 2, &|a, b, _| a.sub_r(b, round).value);
        check("mul", 2, &|a, b, _| a.mul_r(b, round).value);
        check("fma", 3, &|a, b, c| a.mul_add_r(b, c, round).value);
        if F::BITS > 16 {
            check("div", 2, &|a, b, _| a.div_r(b, round).value);
        }
    }
}

#[test]
fn arithmetic_is_correctly_rounded() {
    arithmetic::<Single>("f32", 4);
    arithmetic::<Double>("f64", 4);
    arithmetic::<Half>("f16", 1);
    arithmetic::<BFloat>("bf16", 1);
}

#[test]
fn square_roots_are_correctly_rounded() {
    for (mode, round) in MODES {
        check(&format!("sqrt.{mode}.f64"), 1, 64, &operands::<Double>(), |x| {
            let square = f64::from_bits(x[0]);
            let root = square.sqrt();
            // Scaling keeps the residue from underflowing.
            let scale = if square < 1.0 { 2f64.powi(200) } else { 1.0 };
            let excess = (root * scale).mul_add(root * scale, -square * scale * scale);
            float::<Double>(
                match round {
                    Round::TowardZero | Round::TowardNegative if excess > 0.0 => root.next_down(),
                    Round::TowardPositive if excess < 0.0 => root.next_up(),
                    _ => root,
                }
                .to_bits(),
            )
        });
    }
}

fn conversion<To: Float, From: FloatConvert<To>>(to: &str, from: &str) {
    let narrows = To::BITS < From::BITS;
    for &(mode, round) in &MODES[..if narrows { 4 } else { 1 }] {
        let instruction =
            if narrows { format!("cvt.{mode}.{to}.{from}") } else { format!("cvt.{to}.{from}") };
        let expected = |x: &[u64]| float::<From>(x[0]).convert_r(round, &mut false).value;
        check::<To>(&instruction, 1, From::BITS, &operands::<From>(), expected);
    }
}

fn from_integers<F: Float>(ty: &str) {
    let inputs: &Vec<u64> =
        &random(3).map(|bits| (bits as i64 >> (bits % 64)) as u64).take(4 * CASES).collect();
    for (mode, round) in MODES {
        for (from, bits, number) in [
            ("s64", 64, (|x| (x as i64).into()) as fn(u64) -> i128),
            ("u64", 64, |x| x.into()),
            ("s32", 32, |x| (x as i32).into()),
            ("u32", 32, |x| (x as u32).into()),
        ] {
            check(&format!("cvt.{mode}.{ty}.{from}"), 1, bits, inputs, |x| {
                F::from_i128_r(number(x[0]), round).value
            });
        }
    }
}

#[test]
fn conversions_are_correctly_rounded() {
    conversion::<Single, Double>("f32", "f64");
    conversion::<Half, Double>("f16", "f64");
    conversion::<Half, Single>("f16", "f32");
    conversion::<BFloat, Single>("bf16", "f32");
    conversion::<Double, Single>("f64", "f32");
    conversion::<Single, Half>("f32", "f16");
    conversion::<Single, BFloat>("f32", "bf16");
    from_integers::<Half>("f16");
    from_integers::<Single>("f32");
    from_integers::<Double>("f64");
}
