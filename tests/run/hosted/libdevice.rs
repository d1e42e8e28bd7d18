//! A program that declares libdevice's functions links, though the host has none.

use std::hint::black_box;

use crate::child;
use crate::harness::{check_threads, line};

unsafe extern "C" {
    safe fn __nv_floorf(x: f32) -> f32;
    safe fn __nv_fmod(x: f64, y: f64) -> f64;
    safe fn __nv_saturatef(x: f32) -> f32;
}

fn by_name(i: u32) -> [f32; 3] {
    let x = i as f32 / 4.0 - 2.0;
    [__nv_floorf(x), __nv_fmod(x.into(), 1.5) as f32, __nv_saturatef(x)]
}

#[test]
fn the_device_has_them() {
    check_threads(line(1, 32, 0), by_name, |i| {
        let x = i as f32 / 4.0 - 2.0;
        [x.floor(), x % 1.5, x.clamp(0.0, 1.0)]
    });
}

#[test]
fn the_host_stops_with_a_message() {
    if child::part().is_some() {
        black_box(by_name(black_box(1)));
        return;
    }
    let ran = child::command(test_name!(), 0).arg("--nocapture").output().unwrap();
    assert!(!ran.status.success());
    assert!(String::from_utf8_lossy(&ran.stderr).contains("exists only on the device"));
}
