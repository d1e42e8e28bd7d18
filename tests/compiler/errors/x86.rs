use std::arch::asm;
use std::arch::x86_64::*;

use warplift::prelude::*;

#[kernel]
fn time_stamp(out: *mut u64) {
    unsafe { *out = _rdtsc() };
}

#[kernel]
fn wide_lanes(lanes: *mut __m256) {
    unsafe { *lanes = _mm256_rcp_ps(*lanes) };
}

#[kernel]
fn memory_operand(word: *mut u64) {
    unsafe { asm!("add qword ptr [{}], 1", in(reg) word) };
}

#[kernel]
fn detected(lanes: *mut __m256) {
    if is_x86_feature_detected!("avx") {
        unsafe { *lanes = _mm256_rcp_ps(*lanes) };
    }
}

fn main() {}
