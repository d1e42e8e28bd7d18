//! Code that was written for an AArch64 host, against the host's own processor.

#![allow(unnecessary_transmutes, clippy::missing_transmute_annotations, clippy::useless_transmute)]

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::mem::transmute;

use crate::differential::{Bits, log, noise, on_gpu, same};
use crate::pairs;

#[test]
fn the_processor_has_no_features_to_detect() {
    #[target_feature(enable = "crc")]
    fn checksum(n: u32) -> u32 {
        __crc32w(n, n)
    }
    let pages = on_gpu(&[3u32], |&n, log| {
        // The build would fail if this were not dropped.
        if is_aarch64_feature_detected!("crc") {
            // SAFETY: the processor has the instruction.
            log!(log, unsafe { checksum(n) });
        }
        std::hint::spin_loop();
        log!(log, is_aarch64_feature_detected!("neon"), is_aarch64_feature_detected!("aes"), n);
    });
    assert_eq!(pages.unwrap()[0][..3], [1, 0, 3]);
}

/// Logs what some intrinsics give for the same bits, as a type that holds all of the result's.
macro_rules! intrinsics {
    ($log:ident, $args:tt -> $bits:ty: $($name:ident $(<$n:literal>)?)*) => {
        $(log!($log, transmute::<_, $bits>(intrinsics!(@call $name $(<$n>)? $args)));)*
    };
    (@call $name:ident $(<$n:literal>)? ($($arg:expr),*)) => { $name$(::<$n>)?($(transmute($arg)),*) };
}

/// Vectors with the extremes of every width of lane, and with small counts of either sign.
fn vectors() -> Vec<[u128; 2]> {
    let extremes = [
        0,
        u128::MAX,
        0x7fff_ffff_ffff_ffff_8000_0000_0000_0000,
        0x8000_0000_7fff_ffff_8000_7fff_807f_0080,
        0x0040_00c0_0020_003f_00ff_0007_00f1_0001,
        0x1f10_0f08_e0f8_2040_0000_0021_0000_00c1,
    ];
    let random = noise(4).into_iter().map(|[high, low]| u128::from(high) << 64 | u128::from(low));
    pairs(&Vec::from_iter(extremes.into_iter().chain(random)))
}

#[test]
fn integer_lanes() {
    // SAFETY: every AArch64 processor has NEON, and each value is as large as its bits.
    same(&vectors(), |&[a, b], log| unsafe {
        let (low, high) = (a as u64, b as u64);
        intrinsics!(log, (a, b) -> u128:
            vpaddq_u32 vpmaxq_s16 vpmaxq_u8 vpminq_s32 vpminq_u32 vabdq_s16 vabdq_u32
            vhaddq_s32 vhaddq_u32 vrhaddq_s32 vrhaddq_u16 vhsubq_s32 vhsubq_u32
            vshlq_s64 vshlq_u16 vrshlq_s32 vrshlq_u64 vqshlq_s16 vqshlq_u64 vqrshlq_s64 vqrshlq_u32
            vuqaddq_s32 vsqaddq_u64 vqdmulhq_s32 vqrdmulhq_s16 vsliq_n_u32<5> vsliq_n_s64<63>);
        intrinsics!(log, (a) -> u128:
            vpaddlq_s16 vpaddlq_u32 vclsq_s16 vqabsq_s64 vqnegq_s32 vqshluq_n_s32<3> vrshrq_n_u64<64>);
        intrinsics!(log, (a) -> u64:
            vqmovn_s64 vqmovn_u32 vqmovun_s32 vrshrn_n_u64<32> vqshrn_n_s32<4> vqshrn_n_u64<9>
            vqrshrn_n_s64<1> vqrshrn_n_u32<16> vqshrun_n_s64<20> vqrshrun_n_s32<7>
            vaddlvq_s32 vaddlvq_u32);
        intrinsics!(log, (a) -> u16: vaddlvq_s8 vaddlvq_u8);
        intrinsics!(log, (a, b) -> u64: vraddhn_u32 vrsubhn_s64);
        intrinsics!(log, (low, high) -> u128: vqdmull_s32 vmull_p8);
        intrinsics!(log, (low, high) -> u64: vmul_p8 vqaddd_s64 vqaddd_u64 vqsubd_s64 vqsubd_u64);
        log!(log, vabsd_s64(low as i64), vqmovnd_s64(low as i64), vqdmulls_s32(a as i32, b as i32));
    });
}

#[test]
fn float_lanes() {
    let values = [0.0, -0.0, 2.5, -3.5, 0.7, 2147483647.5, -1e19, 3e38, f64::INFINITY, f64::NAN];
    // Narrowing a NaN on the device could change its payload.
    let values = values.map(|x| [x.to_bits(), (x as f32).to_bits().into()]);
    // SAFETY: every AArch64 processor has NEON, and each value is as large as its bits.
    same(&pairs(&values), |pair, log| unsafe {
        macro_rules! floats {
            ($args:tt -> $lanes:ty: $($name:ident $(<$n:literal>)?)*) => {$(
                let lanes: $lanes = transmute(intrinsics!(@call $name $(<$n>)? $args));
                log.set_source(stringify!($name));
                lanes.iter().for_each(|lane| std::hash::Hash::hash(&lane.bits(), log));
            )*};
        }
        let [x, y] = pair.map(|[_, single]| f32::from_bits(single as u32));
        let (a, b) = ([x, y, 1.5, -0.0], [y; 4]);
        floats!((a, b) -> [f32; 4]:
            vmaxq_f32 vminq_f32 vpmaxq_f32 vpminnmq_f32 vpmaxnmq_f32 vpaddq_f32 vabdq_f32
            vmulxq_f32 vrecpsq_f32 vrsqrtsq_f32);
        floats!((a) -> [f32; 1]: vaddvq_f32 vmaxvq_f32 vminvq_f32);
        floats!((a) -> [f32; 4]: vcvtq_n_f32_s32<3> vcvtq_n_f32_u32<32>);
        intrinsics!(log, (a, b) -> u128: vcageq_f32 vcagtq_f32);
        intrinsics!(log, (a) -> u128:
            vcvtnq_s32_f32 vcvtnq_u32_f32 vcvtaq_s32_f32 vcvtaq_u32_f32 vcvtq_s32_f32
            vcvtq_n_s32_f32<4> vcvtq_n_u32_f32<32>);

        let [x, y] = pair.map(|[double, _]| f64::from_bits(double));
        let (a, b) = ([x, y], [y, 0.25]);
        floats!((a, b) -> [f64; 2]: vmaxq_f64 vpminq_f64 vrecpsq_f64 vrsqrtsq_f64);
        floats!((a) -> [f64; 1]: vaddvq_f64);
        intrinsics!(log, (a) -> u128: vcvtmq_s64_f64 vcvtmq_u64_f64 vcvtpq_s64_f64 vcvtpq_u64_f64);

        // A kernel's estimates are exact, and the processor's have 8 bits.
        let x = (x as f32).abs().clamp(0.1, 9.0);
        let is_near = |estimate: f32, exact: f32| (estimate / exact - 1.0).abs() < 0.004;
        log!(log, is_near(vrecpes_f32(x), 1.0 / x), is_near(vrsqrtes_f32(x), 1.0 / x.sqrt()));
    });
}

#[test]
fn tables_and_interleaved_memory() {
    // SAFETY: each access is within `memory`, and each value is as large as its bits.
    same(&vectors(), |&[a, b], log| unsafe {
        intrinsics!(log, (a, b) -> u128: vqtbl1q_u8);
        intrinsics!(log, ([a, !a, b], b) -> u128: vqtbl3q_u8);
        intrinsics!(log, (b as u64, [a, !a], b as u64) -> u64: vqtbx2_u8);

        let mut memory = [a, b, !a, !b, a ^ b];
        let at = memory.as_mut_ptr().cast::<u8>();
        intrinsics!(log, (at.add(4)) -> [u128; 2]: vld2q_u32 vld2q_f64 vld2q_dup_u16);
        intrinsics!(log, (at) -> [u64; 3]: vld3_u8 vld3_dup_u32);
        intrinsics!(log, (at, [b; 4]) -> [u128; 4]: vld4q_lane_u32<2>);
        vst3q_u16(at.add(2).cast(), transmute([b, a, !b]));
        log!(log, memory);
        vst1q_u32_x2(at.add(12).cast(), transmute([!a, b]));
        vst2q_lane_u8::<9>(at.add(70), transmute([a, b]));
        log!(log, memory);
    });
}

#[test]
fn assembly_on_registers() {
    let words = [0, 1, 0xff00, 1 << 32, u64::MAX, 0x9e37_79b9_7f4a_7c15, 0x1234_5678_7f4a_7c15];
    // SAFETY: each touches only the registers that it names.
    same(&pairs(&words), |&[a, b], log| unsafe {
        /// Logs what some assembly leaves in its operands, which start as `a` and `b`.
        macro_rules! run {
            ($($($line:literal),+;)*) => {$({
                let (mut x, mut y) = (a, b);
                asm!($($line,)+ "/* {0} {1} */", inout(reg) x, inout(reg) y, options(nomem, nostack));
                log.set_source(concat!($($line, "; "),+));
                std::hash::Hash::hash(&(x, y), log);
            })*};
        }
        run! {
            "// nothing", "# still nothing";
            "add {0:w}, {0:w}, {1:w}", "sub {1}, {1}, #0x10 // a comment";
            "tst {0:w}, 0xff", "csel {0:w}, {1:w}, {0:w}, NE", "csdb";
            "cmp {0}, {1}", "cset {0}, hi", "csetm {1:w}, lo";
            "cmp {0:w}, {1:w}; csel {0}, {0}, xzr, ls; cset {1}, eq";
            "umaddl {0}, {0:w}, {1:w}, {1}", "umulh {1}, {0}, {1}", "madd {0:w}, {0:w}, {1:w}, {0:w}";
            "eor {0}, {0}, {1}", "mvn {1:w}, {1:w}", "bic {0}, {0}, {1}", "neg {1}, {0}";
            "mov {0:w}, #-2", "and {1}, {1}, {0}", "orr {0}, {0}, {1}", "mul {1}, {1}, {0}", "dmb ish";
        }
        let mut lanes = vdupq_n_u64(a);
        asm!("/* {:v} */", inout(vreg) lanes, options(nomem, nostack));
        let other = vcombine_u64(vdup_n_u64(b), vdup_n_u64(a >> 8));
        asm!(
            "cmeq {0:v}.16b, {0:v}.16b, {1:v}.16b", "eor {1:v}.16b, {1:v}.16b, {0:v}.16b",
            "shrn {1:v}.8b, {1:v}.8h, #4", "orr {0:v}.16b, {0:v}.16b, {1:v}.16b",
            inout(vreg) lanes, inout(vreg) other => _, options(nomem, nostack),
        );
        let (mut x, mut y) = (a as f64, b as f32);
        asm!(
            "fsqrt {0:d}, {0:d}", "fmadd {1:s}, {1:s}, {2:s}, {1:s}", "frintn {1:s}, {1:s}",
            inout(vreg) x, inout(vreg) y, in(vreg) 0.3f32, options(nomem, nostack),
        );
        log!(log, transmute::<_, u128>(lanes), x.bits(), y.bits());
    });
}
