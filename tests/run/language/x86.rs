//! Code that was written for the x86 host, against the host's own processor.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

use crate::differential::{Bits, log, noise, on_gpu, same};
use crate::pairs;

#[test]
fn the_processor_has_no_features_to_detect() {
    let pages = on_gpu(&[3u64], |&n, log| {
        // The build would fail if these were not dropped.
        if is_x86_feature_detected!("avx2") || __cpuid(1).ecx != 0 {
            // SAFETY: every x86-64 processor has the instruction.
            log!(log, unsafe { _rdtsc() });
        }
        log!(log, is_x86_feature_detected!("sse2"), is_x86_feature_detected!("avx512f"), n);
    });
    assert_eq!(pages.unwrap()[0][..3], [1, 0, 3]);
}

/// Logs what some intrinsics give for the same arguments, as a type that holds all its bits.
macro_rules! intrinsics {
    ($log:ident, $args:tt -> $bits:ty: $($name:ident)*) => {
        $(log!($log, transmute::<_, $bits>($name $args));)*
    };
}

#[test]
#[expect(clippy::missing_transmute_annotations, clippy::useless_transmute)]
fn float_lanes() {
    let values = [0.0, -0.0, 2.5, -3.5, 0.7, 2147483647.5, -2147483648.0, 1e19, f64::NAN];
    // Narrowing a NaN on the device could change its payload.
    let values = values.map(|x| [x.to_bits(), (x as f32).to_bits().into()]);
    // SAFETY: every x86-64 processor has SSE2, and each result is as large as its bits.
    same(&pairs(&values), |pair, log| unsafe {
        let [x, y] = pair.map(|[_, single]| f32::from_bits(single as u32));
        let (a, b) = (_mm_setr_ps(x, y, 1.5, -0.0), _mm_set1_ps(y));
        intrinsics!(log, (a, b) -> u128:
            _mm_min_ps _mm_max_ps _mm_min_ss _mm_max_ss _mm_cmpeq_ps _mm_cmplt_ps _mm_cmple_ps
            _mm_cmpunord_ps _mm_cmpneq_ps _mm_cmpnlt_ps _mm_cmpnle_ps _mm_cmpord_ps _mm_cmpge_ss
            _mm_andnot_ps _mm_unpacklo_ps);
        intrinsics!(log, (a, b) -> i32:
            _mm_comieq_ss _mm_comineq_ss _mm_comilt_ss _mm_ucomile_ss _mm_ucomigt_ss _mm_comige_ss);
        intrinsics!(log, (a) -> u128: _mm_cvtps_epi32 _mm_cvttps_epi32);
        intrinsics!(log, (a) -> i32: _mm_cvtss_si32 _mm_cvttss_si32 _mm_movemask_ps);
        intrinsics!(log, (a) -> i64: _mm_cvtss_si64 _mm_cvttss_si64);
        // Processors approximate these in their own ways.
        let rough = |lanes| (_mm_cvtss_f32(lanes) * 8.0).round().bits();
        log!(
            log,
            rough(_mm_rcp_ps(a)),
            rough(_mm_rsqrt_ps(a)),
            rough(_mm_rcp_ss(b)),
            rough(_mm_rsqrt_ss(b))
        );

        let [x, y] = pair.map(|[double, _]| f64::from_bits(double));
        log!(log, _mm_cvtss_f32(_mm_cvtsd_ss(a, _mm_set1_pd(y))).bits());
        let (a, b) = (_mm_setr_pd(x, y), _mm_set1_pd(y));
        intrinsics!(log, (a, b) -> u128:
            _mm_min_pd _mm_max_pd _mm_min_sd _mm_max_sd _mm_cmplt_pd _mm_cmpneq_pd _mm_cmpord_sd);
        intrinsics!(log, (a, b) -> i32: _mm_comieq_sd _mm_ucomineq_sd _mm_comigt_sd);
        intrinsics!(log, (a) -> u128: _mm_cvtpd_epi32 _mm_cvttpd_epi32);
        intrinsics!(log, (a) -> i32: _mm_cvtsd_si32 _mm_cvttsd_si32 _mm_movemask_pd);
        intrinsics!(log, (a) -> i64: _mm_cvtsd_si64 _mm_cvttsd_si64);
    });
}

#[test]
#[expect(clippy::missing_transmute_annotations, clippy::useless_transmute)]
fn integer_lanes() {
    let mut inputs = noise::<4>(96);
    inputs.extend([[0x8000_8000_8000_8000; 4], [0x0080_007f_ff80_0100; 4], [0; 4], [u64::MAX; 4]]);
    // SAFETY: every x86-64 processor has SSE2, and each result is as large as its bits.
    same(&inputs, |&[w, x, y, z], log| unsafe {
        let (a, b): (__m128i, __m128i) = (transmute([w, x]), transmute([y, z & x]));
        intrinsics!(log, (a, b) -> u128:
            _mm_madd_epi16 _mm_sad_epu8 _mm_packs_epi16 _mm_packus_epi16 _mm_packs_epi32
            _mm_add_epi8 _mm_sub_epi16 _mm_adds_epi8 _mm_subs_epu8 _mm_adds_epu16 _mm_subs_epi16
            _mm_avg_epu8 _mm_avg_epu16 _mm_mulhi_epi16 _mm_mulhi_epu16 _mm_mullo_epi16 _mm_mul_epu32
            _mm_min_epu8 _mm_max_epi16 _mm_cmpeq_epi8 _mm_cmpgt_epi8 _mm_cmplt_epi16 _mm_cmpgt_epi32
            _mm_unpackhi_epi8 _mm_unpacklo_epi16 _mm_sll_epi32);
        let count = _mm_set_epi64x(-1, (z % 70) as i64);
        intrinsics!(log, (a, count) -> u128:
            _mm_sll_epi16 _mm_sll_epi32 _mm_sll_epi64 _mm_srl_epi16 _mm_srl_epi32 _mm_srl_epi64
            _mm_sra_epi16 _mm_sra_epi32);
        intrinsics!(log, (a) -> i32: _mm_movemask_epi8 _mm_cvtsi128_si32);
        log!(
            log,
            transmute::<_, [u128; 2]>([_mm_srli_si128::<3>(a), _mm_shufflelo_epi16::<27>(b)])
        );
        if warplift::on_device() || is_x86_feature_detected!("ssse3") {
            intrinsics!(log, (a, b) -> u128: _mm_shuffle_epi8);
        }
        _mm_prefetch::<_MM_HINT_T0>((&raw const w).cast());
        _mm_mfence();
    });
}

const WORDS: [u64; 8] = [0, 1, 255, 256, 0xffff_ffff, 1 << 63, 0x1234_5678_9abc_def1, u64::MAX];

#[test]
fn carries_and_borrows() {
    same(&pairs(&WORDS), |&[a, b], log| {
        let (mut wide, mut narrow) = (0, 0);
        log!(log, _addcarry_u64(a as u8, a, b, &mut wide), wide);
        log!(log, _subborrow_u64(b as u8, a, b, &mut wide), wide);
        log!(log, _addcarry_u32(a as u8, a as u32, b as u32, &mut narrow), narrow);
        log!(log, _subborrow_u32(b as u8, a as u32, b as u32, &mut narrow), narrow);
    });
}

#[test]
fn assembly_on_registers() {
    // SAFETY: each touches only the registers that it names, and no division overflows.
    same(&pairs(&WORDS), |&[a, b], log| unsafe {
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
            "# nothing";
            "add {0}, {1}", "adc {1}, 0x10";
            "add {0:x}, {1:x}", "setc {1:l}";
            "sub {0:e}, {1:e}", "sbb {1}, {1}";
            "neg {0}; sbb {1}, -3";
            "test {0:l}, {0:l}", "cmovnz {0:e}, {1:e}";
            "xor {0}, {1}", "cmovz {1:x}, {0:x}";
            "cmp {0}, {1}", "cmova {0}, {1}", "setbe {1:l}";
            "and {0:e}, 0xff0", "or {1}, {0}", "not {1:l}", "bswap {0:e}", "xchg {0:x}, {1:x}";
        }

        let (low, high): (u64, u64);
        asm!("mul {}", in(reg) b, inout("rax") a => low, out("rdx") high, options(nomem, nostack));
        log!(log, low, high);
        if b != 0 {
            let (mut low, mut high) = (!a, a % b);
            asm!("div {}", in(reg) b, inout("rax") low, inout("rdx") high, options(nomem, nostack));
            log!(log, low, high);
        }
        if let divisor @ 1.. = b as u32 {
            let (mut low, mut high) = (!a as u32, a as u32 % divisor);
            asm!("div {:e}", in(reg) divisor, inout("eax") low, inout("edx") high, options(nostack));
            log!(log, low, high);
        }

        let (mut lanes, mask): (_, u32);
        lanes = _mm_set1_epi64x(a as i64);
        asm!(
            "pcmpeqb {0}, {1}", "pxor {1}, {0}", "por {0}, {1}", "pand {1}, {0}", "pmovmskb {2:e}, {1}",
            inout(xmm_reg) lanes, inout(xmm_reg) _mm_set_epi64x(b as i64, 255) => _, out(reg) mask,
        );
        log!(log, transmute::<__m128i, u128>(lanes), mask);
    });
}
