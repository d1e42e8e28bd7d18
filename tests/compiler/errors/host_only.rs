use std::cell::Cell;

use warplift::prelude::*;

thread_local!(static SEEN: Cell<u32> = const { Cell::new(0) });

#[inline(never)]
fn settings() -> bool {
    std::fs::File::open("settings").is_ok()
}

fn configured(x: u32) -> u32 {
    if settings() { x } else { 0 }
}

#[kernel]
fn files(mut out: DisjointSlice<u32>) {
    if let Some((element, _)) = out.get_mut_indexed() {
        *element = configured(1);
    }
}

#[kernel]
fn threads(x: u32) {
    std::thread::yield_now();
    SEEN.set(x);
    std::thread::yield_now();
}

#[kernel]
fn assembly() {
    unsafe { std::arch::asm!("syscall") };
}

#[kernel]
fn foreign() {
    unsafe extern "C" {
        safe fn getpid() -> i32;
    }
    getpid();
}

#[kernel]
fn guarded() {
    if !on_device() {
        settings();
    }
}

use std::arch::x86_64;

#[kernel]
fn time_stamp(out: *mut u64) {
    unsafe { *out = x86_64::_rdtsc() };
}

#[kernel]
fn wide_lanes(lanes: *mut x86_64::__m256) {
    unsafe { *lanes = x86_64::_mm256_rcp_ps(*lanes) };
}

#[kernel]
fn memory_operand(word: *mut u64) {
    unsafe { std::arch::asm!("add qword ptr [{}], 1", in(reg) word) };
}

#[kernel]
fn detected(lanes: *mut x86_64::__m256) {
    if is_x86_feature_detected!("avx") {
        unsafe { *lanes = x86_64::_mm256_rcp_ps(*lanes) };
    }
}

fn main() {}
