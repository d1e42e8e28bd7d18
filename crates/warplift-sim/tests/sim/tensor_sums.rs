//! The bits of tensor-core sums on each architecture. Each case isolates one part of the rule in
//! `docs/contributing/simulator.md`, and its answer is worked out from that.

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use warplift_sim::{Device, Module, Properties};
use warplift_test_support::nvidia::check_quickly;

use crate::harness::{Buffer, args, launch};

const INFINITY: f64 = f64::INFINITY;

fn two(exponent: i32) -> f64 {
    2f64.powi(exponent)
}

/// The bytes of a value that `ty` holds exactly. A NaN is the one that a GPU makes.
fn encode(ty: &str, value: f64) -> Vec<u8> {
    fn bytes<F: Float>(value: f64) -> Vec<u8>
    where
        Double: FloatConvert<F>,
    {
        let mut is_inexact = false;
        let narrow: F = Double::from_bits(value.to_bits().into()).convert(&mut is_inexact).value;
        assert!(value.is_nan() || !is_inexact, "{value:e}");
        let bits = if value.is_nan() { (1 << (F::BITS - 1)) - 1 } else { narrow.to_bits() };
        bits.to_le_bytes()[..F::BITS / 8].to_vec()
    }
    match ty {
        "f16" => bytes::<Half>(value),
        "bf16" => bytes::<BFloat>(value),
        "e4m3" => bytes::<Float8E4M3FN>(value),
        "e5m2" => bytes::<Float8E5M2>(value),
        _ => bytes::<Single>(value),
    }
}

/// A multiply with 32 bytes in each row of A. All rows of A are equal, and so are all columns of B.
#[derive(Clone, Copy, Debug)]
struct Multiply {
    architecture: u32,
    instruction: &'static str,
    input: &'static str,
    c: &'static str,
    d: &'static str,
}

fn on(architecture: u32, instruction: &'static str, input: &'static str) -> Multiply {
    Multiply { architecture, instruction, input, c: "f32", d: "f32" }
}

impl Multiply {
    fn in_halves(self) -> Self {
        Self { c: "f16", d: "f16", ..self }
    }

    /// It reads A's row at `data`, B's column at 64 bytes after that, and C at 128.
    fn ptx(self) -> String {
        let Self { architecture, instruction, input, c, d } = self;
        let list = |name, count| {
            format!("{{{}}}", Vec::from_iter((0..count).map(|n| format!("{name}{n}"))).join(","))
        };
        let count = |ty, sums: usize| sums * encode(ty, 0.0).len() / 4;
        let [before, after] = [("c", c), ("d", d)]
            .map(|(name, ty)| list(name, count(ty, if instruction == "wmma" { 8 } else { 4 })));
        let (k, a) = (32 / encode(input, 0.0).len(), "{a0,a0,a1,a1}");
        let types = format!("{d}.{input}.{input}");
        let code = match instruction {
            "mma" => format!(
                "mma.sync.aligned.m16n8k{k}.row.col.{types}.{c} {after}, {a}, {{b0,b1}}, {before};"
            ),
            // This metadata keeps the last two of each four.
            "mma.sp" => format!(
                "mov.b32 word, 0xeeeeeeee;
                mma.sp::ordered_metadata.sync.aligned.m16n8k{}.row.col.{types}.{c}
                    {after}, {a}, {{b0,b1,b2,b3}}, {before}, word, 0;",
                2 * k
            ),
            "wmma" => {
                let [a, b] = ["a", "b"].map(|name| list(name, if input == "f16" { 8 } else { 4 }));
                let types = if input == "f16" { d } else { &types };
                format!(
                    "wmma.load.a.sync.aligned.row.m16n16k{k}.{input} {a}, [data], 0;
                    wmma.load.b.sync.aligned.col.m16n16k{k}.{input} {b}, [data+64], 0;
                    wmma.mma.sync.aligned.row.col.m16n16k{k}.{types}.{c} {after}, {a}, {b}, {before};"
                )
            }
            _ => format!(
                "mov.u32 tile, shared; mad.lo.u32 word, lane, 4, tile;
                st.shared.b32 [word], b0; st.shared.b32 [word+128], b1; bar.sync 0;
                shr.u32 tile, tile, 4; mov.b64 at, {{tile, 0}}; or.b64 at, at, 0x80000;
                wgmma.fence.sync.aligned;
                wgmma.mma_async.sync.aligned.m64n8k{k}.{types} {before}, {a}, at, 1, 1, 1{};
                wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; mov.b32 d0, c0;",
                if k == 16 { ", 0" } else { "" }
            ),
        };
        let load = |name, count, start: usize, step: usize| {
            String::from_iter(
                (0..count).map(|n| format!("ld.b32 {name}{n}, [at+{}];", start + step * n)),
            )
        };
        format!(
            ".version 8.8\n.target sm_{architecture}{}\n.address_size 64
            .entry multiply(.param .u64 input, .param .u64 output) {{
            .reg .b32 a<8>, b<8>, c<8>, d<8>, lane, word, tile; .reg .b64 data, at;
            .shared .align 128 .b8 shared[256];
            ld.param.u64 data, [input]; mov.u32 lane, %laneid;
            and.b32 word, lane, 3; mad.wide.u32 at, word, 4, data; {} {} {}
            {code}
            ld.param.u64 at, [output]; mov.u32 word, %tid.x; mad.wide.u32 at, word, 4, at;
            st.b32 [at], d0; }}",
            if instruction == "wgmma" { "a" } else { "" },
            load("a", 2, 0, 16),
            load("b", 4, 64, 16),
            load("c", 8, 128, 0),
        )
    }

    /// Checks that `c` and the `products`, each `(k, a, b)`, give `expected`. A sparse multiply's
    /// `k` counts only the elements that A keeps.
    #[track_caller]
    fn gives(self, c: f64, products: &[(usize, f64, f64)], expected: f64) {
        let mut data = [0; 144];
        let mut put = |start: usize, index: usize, bytes: Vec<u8>| {
            data[start + index * bytes.len()..][..bytes.len()].copy_from_slice(&bytes);
        };
        for &(k, a, b) in products {
            put(0, k, encode(self.input, a));
            let row = if self.instruction == "mma.sp" { k / 2 * 4 + 2 + k % 2 } else { k };
            put(64, row, encode(self.input, b));
        }
        let filling = |ty, value, size| encode(ty, value).into_iter().cycle().take(size);
        put(128, 0, filling(self.c, c, 16).collect());
        let device = Device::new(Properties::of(self.architecture).unwrap());
        let (input, output) = (Buffer::new(&device, &data), Buffer::<u32>::zeroed(&device, 128));
        let module = Module::load(&device, &self.ptx()).unwrap();
        launch(&module, "multiply", 1, 128, args![input.address, output.address]).unwrap();
        let expected: u32 =
            bytemuck::pod_read_unaligned(&Vec::from_iter(filling(self.d, expected, 4)));
        for found in output.read() {
            assert!(found == expected, "{self:?} gives {found:#x}, and not {expected:#x}");
        }
    }
}

/// Two to the power of `exponent` at each of `places`.
fn powers(exponent: i32, places: impl IntoIterator<Item = usize>) -> Vec<(usize, f64, f64)> {
    places.into_iter().map(|k| (k, two(exponent / 2), two(exponent - exponent / 2))).collect()
}

#[test]
fn the_kernels_are_valid() {
    for instruction in ["mma", "mma.sp", "wmma", "wgmma"] {
        check_quickly(&on(90, instruction, "bf16").ptx()).unwrap();
    }
}

#[test]
fn terms_are_cut_below_the_largest_exponent() {
    let next = 1.0 + two(-23);
    let older = [(75, "wmma"), (80, "mma"), (86, "mma.sp"), (89, "wmma")].map(|form| (form, 24));
    let newer = [(90, "mma"), (90, "wgmma"), (100, "wmma"), (120, "mma.sp")].map(|form| (form, 25));
    for ((architecture, instruction), kept) in older.into_iter().chain(newer) {
        let multiply = on(architecture, instruction, "f16");
        let count = 1 << (kept - 23);
        multiply.gives(1.0, &powers(-kept, 0..count), next);
        multiply.gives(1.0, &powers(-kept - 1, 0..2 * count), 1.0);
        // Both the terms and the sum go towards zero.
        multiply.gives(-1.0, &powers(-kept - 1, [0]), -1.0);
        multiply.gives(-1.0, &powers(-kept, [0]), two(-24) - 1.0);
        multiply.gives(1.0, &powers(-kept, 1..count), 1.0);
    }
}

#[test]
fn a_product_has_the_sum_of_its_factors_exponents() {
    let multiply = on(90, "mma", "f16");
    let small = two(-25);
    multiply.gives(small, &[(0, 1.5, 1.5), (1, -1.5, 1.5)], small);
    multiply.gives(small, &[(0, 2.0, 1.125), (1, -1.5, 1.5)], 0.0);
    // The subnormal has the exponent -14, so this product's is 1.
    multiply.gives(small, &[(0, two(-24), two(15))], two(-9));
    multiply.gives(small, &[(0, two(-9), 1.0)], two(-9) + small);
    multiply.gives(two(-40), &[(0, 0.0, two(15))], two(-40));
}

#[test]
fn each_group_of_products_is_rounded_by_itself() {
    for (multiply, group, depth) in [
        (on(75, "wmma", "f16"), 8, 16),
        (on(80, "mma", "bf16"), 8, 16),
        (on(80, "mma.sp", "f16"), 8, 16),
        (on(89, "mma", "tf32"), 4, 8),
        (on(90, "mma", "bf16"), 16, 16),
        (on(90, "mma.sp", "f16"), 16, 16),
        (on(90, "wgmma", "tf32"), 8, 8),
        (on(90, "wmma", "tf32"), 4, 8),
        (on(120, "mma", "e5m2"), 32, 32),
    ] {
        for k in 1..depth {
            let expected = if k < group { 1.0 + two(-23) } else { 1.0 };
            multiply.gives(1.0, &powers(-24, [0, k]), expected);
        }
    }
}

#[test]
fn halves_round_to_nearest() {
    let (tie, next) = ((0, two(-11), 1.0), 1.0 + two(-10));
    let past_tie = [tie, (1, two(-12), two(-13))];
    for instruction in ["mma", "wmma", "wgmma"] {
        let multiply = on(90, instruction, "f16").in_halves();
        multiply.gives(1.0, &[tie], 1.0);
        multiply.gives(next, &[tie], 1.0 + two(-9));
        multiply.gives(1.0, &past_tie, next);
        multiply.gives(0.0, &[(0, 1.5 * two(-12), two(-12))], two(-23));
        multiply.gives(65504.0, &[(0, 15.0, 1.0)], 65504.0);
        multiply.gives(65504.0, &[(0, 16.0, 1.0)], INFINITY);
    }
    on(80, "mma", "f16").in_halves().gives(1.0, &past_tie, 1.0);
    on(80, "mma", "f16").in_halves().gives(1.0, &powers(-11, [0, 8]), 1.0);
    // With a wider C, the sum is an `f32` first.
    Multiply { d: "f16", ..on(90, "wmma", "f16") }.gives(1.0, &past_tie, 1.0);
    Multiply { c: "f16", ..on(90, "wmma", "f16") }.gives(1.0, &past_tie, 1.0 + two(-11));
}

#[test]
fn eight_bit_floats_keep_thirteen_bits_on_ada_and_in_wgmma() {
    for input in ["e4m3", "e5m2"] {
        for (multiply, group) in [(on(89, "mma", input), 16), (on(90, "wgmma", input), 32)] {
            multiply.gives(1.0, &powers(-13, [0]), 1.0 + two(-13));
            multiply.gives(1.0, &powers(-14, [0, 1]), 1.0);
            multiply.gives(1.0 + two(-14), &[], 1.0);
            multiply.gives(1.0 + two(-13), &[(0, 1.0, 1.0)], 2.0);
            for k in [15, 16, 31] {
                let products = [(0, 8.0, 1.0), (1, -8.0, 1.0), (k, two(-6), two(-6))];
                multiply.gives(0.0, &products, if k < group { 0.0 } else { two(-12) });
            }
        }
        on(120, "mma", input).gives(1.0, &powers(-14, [0]), 1.0 + two(-14));
    }
}

#[test]
fn eight_bit_floats_become_halves_where_mma_lacks_them() {
    let three_quarters = [(0, 1.5 * two(-12), two(-12))];
    for multiply in [on(90, "mma", "e5m2"), on(90, "mma.sp", "e5m2"), on(100, "mma", "e5m2")] {
        multiply.gives(1.0, &three_quarters, 1.0 + two(-23));
        for k in 2..32 {
            let products = [(0, 1.0, 1.0), (1, -1.0, 1.0), (k, two(-14), two(-14))];
            multiply.gives(0.0, &products, if k % 4 < 2 { 0.0 } else { two(-28) });
        }
    }
    on(120, "mma", "e5m2").gives(1.0, &three_quarters, 1.0);
}

#[test]
fn extreme_and_special_values() {
    for multiply in [on(80, "mma", "bf16"), on(90, "wgmma", "bf16"), on(90, "mma", "tf32")] {
        let huge = two(100);
        multiply.gives(1.0, &[(0, huge, huge), (1, -huge, huge)], 0.0);
        multiply.gives(-two(127), &[(0, -two(127), 1.0)], -INFINITY);
        multiply.gives(two(-149), &powers(-140, [0]), two(-140) + two(-149));
        multiply.gives(-0.0, &[(0, -two(-80), two(-80))], 0.0);
        multiply.gives(1.0, &[(0, INFINITY, -1.0), (1, huge, huge)], -INFINITY);
        multiply.gives(INFINITY, &[(0, INFINITY, -1.0)], f64::NAN);
        multiply.gives(1.0, &[(0, INFINITY, 0.0)], f64::NAN);
        multiply.gives(1.0, &[(0, 0.0, f64::NAN)], f64::NAN);
        multiply.gives(f64::NAN, &[], f64::NAN);
        // However small the terms are, no bit below this one is kept.
        let lowest = if multiply.architecture == 80 { -156 } else { -158 };
        let less = |exponent| [(0, two(-74), two(-75)), (1, -two(-80), two(exponent + 80))];
        multiply.gives(0.0, &less(lowest), 0.0);
        multiply.gives(0.0, &less(lowest - 1), two(-149));
    }
    on(89, "mma", "e4m3").in_halves().gives(1.0, &[(0, f64::NAN, 1.0)], f64::NAN);
}
