//! What only newer GPUs have. Here: rounding modes, narrow floats and packed integers.

mod barriers;
mod clusters;
mod dependent;
mod half_crate;
#[path = "../harness.rs"]
mod harness;
mod matrices;
mod mma;
mod multicast;
mod tiles;
mod wgmma;

use std::array::from_fn;
use std::fmt::Debug;

use harness::{check_threads, line, stream};
use warplift::convert::*;
use warplift::dotprod::*;
use warplift::float::*;
use warplift::prmt::*;
use warplift::tcgen05::{
    cvt_f32x2_bf16x2 as pack_bf16, f32_pair_to_packed_bf16, f32_to_bf16_rne, pack_bf16_pair,
};
use warplift::{DeviceCopy, atomic, bf16, bf16x2, f16, f16x2};

/// Compares in 64 threads, if the device is at least `arch`.
#[track_caller]
fn check<T: DeviceCopy<How> + Send + PartialEq + Debug, How>(
    arch: i32,
    device: impl Fn(u32) -> T + Copy + Send,
    host: impl Fn(u32) -> T,
) {
    if is_at_least(arch) {
        check_threads(line(1, 64, 0), device, host);
    }
}

/// Whether the device is at least `arch`. If not, it says that the test is skipped.
fn is_at_least(arch: i32) -> bool {
    let (major, minor) = stream().context().compute_capability().unwrap();
    if major * 10 + minor < arch {
        println!("skipped: this needs sm_{arch}");
    }
    major * 10 + minor >= arch
}

/// Whether the driver reads the PTX of CUDA 12.`minor`. If not, it says that the test is skipped.
fn has_cuda_12(minor: u32) -> bool {
    let empty = format!(".version 8.{minor}\n.target sm_75\n.address_size 64\n");
    match stream().context().load_module_from_ptx_src(&empty) {
        Err(error) if error.is_unsupported_ptx_version() => {
            println!("skipped: this needs a driver for CUDA 12.{minor}");
            false
        }
        loaded => loaded.map(|_| true).unwrap(),
    }
}

fn noise(i: u32) -> u32 {
    (i + 1).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b)
}

/// A float from 1 to 2 in size, with either sign.
fn float(i: u32) -> f32 {
    f32::from_bits(noise(i) & 0x807f_ffff | 0x3f80_0000)
}

/// To nearest, towards zero, down and up.
fn roundings(exact: f64) -> [f32; 4] {
    let near = exact as f32;
    let down = if f64::from(near) > exact { near.next_down() } else { near };
    let up = if f64::from(near) < exact { near.next_up() } else { near };
    [near, if exact < 0.0 { up } else { down }, down, up]
}

#[test]
fn each_rounding_goes_its_own_way() {
    let device = |i| {
        let (a, b) = (float(i), float(i + 64));
        [
            [add_rn_f32(a, b), add_rz_f32(a, b), add_rm_f32(a, b), add_rp_f32(a, b)],
            [mul_rn_f32(a, b), mul_rz_f32(a, b), mul_rm_f32(a, b), mul_rp_f32(a, b)],
            [div_rn_f32(a, b), div_rz_f32(a, b), div_rm_f32(a, b), div_rp_f32(a, b)],
            [fma_rn_f32(a, b, a), fma_rz_f32(a, b, a), fma_rm_f32(a, b, a), fma_rp_f32(a, b, a)],
            [rcp_rn_f32(a), rcp_rz_f32(a), rcp_rm_f32(a), rcp_rp_f32(a)],
            [
                sqrt_rn_f32(a.abs()),
                sqrt_rz_f32(a.abs()),
                sqrt_rm_f32(a.abs()),
                sqrt_rp_f32(a.abs()),
            ],
        ]
    };
    check(75, device, |i| {
        let (a, b) = (f64::from(float(i)), f64::from(float(i + 64)));
        [a + b, a * b, a / b, a * b + a, a.recip(), a.abs().sqrt()].map(roundings)
    });
    let device = |i| {
        let a = float(i);
        let tiny = mul_rn_ftz_f32(a, f32::MIN_POSITIVE / 4.0);
        [add_rp_f64(a.into(), 1e-30), add_rn_sat_f32(a, -0.5).into(), tiny.into()]
    };
    check(75, device, |i| {
        [f64::from(float(i)).next_up(), (float(i) - 0.5).clamp(0.0, 1.0).into(), 0.0]
    });
}

#[test]
fn bytes_are_picked_and_multiplied() {
    let device = |i| {
        let (a, b) = (noise(i), noise(i + 64));
        let sums = [
            dp4a_u32(a, b, i),
            dp4a_s32(a, b, -9) as u32,
            dp2a_u32(a, b, i),
            dp2a_s32(a, b, 0) as u32,
        ];
        [
            sums,
            [prmt(a, b, 0x7250), prmt_f4e(a, b, i), prmt_b4e(a, b, i), prmt_rc8(a, i)],
            [prmt_rc16(a, i), prmt_ecl(a, i), prmt_ecr(a, i), 0],
        ]
    };
    check(75, device, |i| {
        let bytes = (u64::from(noise(i + 64)) << 32 | u64::from(noise(i))).to_le_bytes();
        let halves = [noise(i) as u16, (noise(i) >> 16) as u16];
        let dot = |n, a: &dyn Fn(usize) -> i32, signed: bool| {
            let b =
                |k: usize| if signed { i32::from(bytes[4 + k] as i8) } else { bytes[4 + k].into() };
            (0..n).map(|k| a(k) * b(k)).sum::<i32>() as u32
        };
        let pick =
            |from: &dyn Fn(usize) -> usize| u32::from_le_bytes(from_fn(|k| bytes[from(k) % 8]));
        let s = i as usize % 4;
        [
            [
                dot(4, &|k| bytes[k].into(), false) + i,
                dot(4, &|k| (bytes[k] as i8).into(), true).wrapping_sub(9),
                dot(2, &|k| halves[k].into(), false) + i,
                dot(2, &|k| (halves[k] as i16).into(), true),
            ],
            [pick(&|k| [0, 5, 2, 7][k]), pick(&|k| s + k), pick(&|k| 8 + s - k), pick(&|_| s)],
            [pick(&|k| s % 2 * 2 + k % 2), pick(&|k| k.max(s)), pick(&|k| k.min(s)), 0],
        ]
    });
}

#[test]
fn pairs_of_integers_are_compared_by_halves() {
    use warplift::{i16x2::*, int::*};
    let device = |i| {
        let (a, b) = (noise(i), noise(i + 64));
        let whole = [min_relu_s32(a as i32, b as i32), max_relu_s32(a as i32, b as i32)];
        let least = [min_s16x2(a, b), min_u16x2(a, b), min_relu_s16x2(a, b), whole[0] as u32];
        [least, [max_s16x2(a, b), max_u16x2(a, b), max_relu_s16x2(a, b), whole[1] as u32]]
    };
    check(90, device, |i| {
        let (a, b) = (noise(i), noise(i + 64));
        [i32::min, i32::max].map(|pick| {
            let halves = |read: fn(u32) -> i32, floor: i32| {
                let half = |shift| pick(read(a >> shift), read(b >> shift)).max(floor) as u16;
                u32::from(half(16)) << 16 | u32::from(half(0))
            };
            let signed = |bits| i32::from(bits as i16);
            [
                halves(signed, i32::MIN),
                halves(|bits| (bits as u16).into(), 0),
                halves(signed, 0),
                pick(a as i32, b as i32).max(0) as u32,
            ]
        })
    });
}

/// Small whole numbers, whose sums and products are exact in both 16-bit formats.
fn pairs(i: u32) -> [[f32; 2]; 2] {
    from_fn(|n| from_fn(|half| (noise(i) >> (8 * n + 4 * half) & 15) as f32 - 7.0))
}

macro_rules! halves {
    ($($test:ident $arch:literal: $pack:ident $unpack:ident, $module:ident::{$($two:ident),*; $($one:ident),*; $($three:ident),*}, $scalar:path;)*) => {$(
        #[test]
        fn $test() {
            use $module::*;
            let device = |i| {
                let [a, b] = pairs(i).map(|[low, high]| $pack(low, high));
                let lesser = u32::from($scalar(a as u16, b as u16)) * 0x1_0001;
                [$($two(a, b),)* $($one(a),)* $($three(a, b, a),)* lesser].map($unpack).map(<[f32; 2]>::from)
            };
            check($arch, device, |i| {
                let [low, high] = [0, 1].map(|half| {
                    let [a, b] = pairs(i).map(|pair| pair[half]);
                    let magnitude = a.abs().max(b.abs()) * a.signum() * b.signum();
                    let lesser = pairs(i)[0][0].min(pairs(i)[1][0]);
                    [a + b, a - b, a * b, a.min(b), magnitude, -a, a.abs(), a * b + a, (a * b + a).max(0.0), lesser]
                });
                from_fn(|k| [low[k], high[k]])
            });
        }
    )*};
}

halves! {
    pairs_of_f16 86: cvt_f16x2_f32 cvt_f32x2_f16x2, f16x2::{
        add_f16x2, sub_f16x2, mul_f16x2, min_f16x2, max_xorsign_abs_f16x2; neg_f16x2, abs_f16x2;
        fma_f16x2, fma_relu_f16x2
    }, f16::min_f16;
    pairs_of_bf16 90: pack_bf16 cvt_f32x2_bf16x2, bf16x2::{
        add_bf16x2, sub_bf16x2, mul_bf16x2, min_bf16x2, max_xorsign_abs_bf16x2; neg_bf16x2, abs_bf16x2;
        fma_bf16x2, fma_relu_bf16x2
    }, bf16::min_bf16;
}

#[test]
fn conversions_round_and_saturate() {
    let device = |i| {
        let (a, b) = (float(i), float(i + 64));
        [
            pack_bf16(a, b),
            cvt_rz_bf16x2_f32(a, b),
            cvt_rna_tf32_f32(a),
            cvt_rn_satfinite_tf32_f32(a * f32::INFINITY),
            cvt_rn_satfinite_e4m3x2_f32(1.0, a.abs() * 1e9).into(),
            cvt_rn_f16x2_e5m2x2(cvt_rn_satfinite_e5m2x2_f16x2(0xc000_3c00 | i)),
        ]
    };
    check(90, device, |i| {
        let (a, b) = (float(i), float(i + 64));
        [
            pack_bf16_pair(f32_to_bf16_rne(a), f32_to_bf16_rne(b)),
            f32_pair_to_packed_bf16(a, b),
            (a.to_bits() + 0x1000) & !0x1fff,
            a.to_bits() & 1 << 31 | 0x7f7f_e000,
            0x7e38,
            0xc000_3c00,
        ]
    });
    let ties =
        [0x3f80_8000, 0x3f81_8000, 0x7fff_ffff].map(|bits| f32_to_bf16_rne(f32::from_bits(bits)));
    assert_eq!(ties, [0x3f80, 0x3f82, 0x7fff]);
}

#[test]
fn packed_atomics_add_both_halves() {
    static SUMS: [atomic::DeviceAtomicU32; 2] = [const { atomic::DeviceAtomicU32::new(0) }; 2];
    let device = |_| {
        let at = SUMS.as_ptr().cast::<u32>().cast_mut();
        // SAFETY: both words are in global memory, and every access is atomic.
        unsafe {
            atomic::atom_add_f16x2(at, cvt_f16x2_f32(1.0, -2.0));
            atomic::atom_add_bf16x2(at.add(1), pack_bf16(0.5, 2.0));
        }
        warplift::sync_threads();
        let [halves, brains] = SUMS.each_ref().map(|sum| sum.load(atomic::AtomicOrdering::Relaxed));
        [cvt_f32x2_f16x2(halves), cvt_f32x2_bf16x2(brains)].map(<[f32; 2]>::from)
    };
    check(90, device, |_| [[64.0, -128.0], [32.0, 128.0]]);
}
