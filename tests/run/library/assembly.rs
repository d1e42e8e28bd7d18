//! Inline PTX.

use warplift::ptx_asm;

use crate::harness::{check_threads, line};

fn plus<const N: i32>(mut x: i32) -> i32 {
    // SAFETY: it only computes.
    unsafe {
        ptx_asm!("add.s32 %0, %0, %1;", inout("+r") x, in("n") N, options(register_only, may_diverge))
    };
    x
}

#[test]
fn operands_of_every_kind() {
    const WIDE: &[u8; 6] = b".wide\0";
    let device = |i: u32| {
        let (lane, wide, half, loaded): (u32, u64, u16, u32);
        let mut floats = [0.5, i as f32];
        let mut double = 3.0;
        let cell = [i + 7];
        // SAFETY: the only access is a load of `cell`.
        unsafe {
            ptx_asm!("mov.u32 %0, %%laneid;", out("=r") lane);
            ptx_asm!("mul%1.u32 %0, %2, %3;", out("=l") wide, in("C") WIDE, in("r") i, in("r") u32::MAX);
            ptx_asm!(
                "{ fma.rn.f32 %0, %0, %3, %0; bra $L_over; trap; $L_over: neg.f64 %2, %2; not.b16 %1, %4; }",
                inout("+f") floats[1], out("=h") half, inout("+d") double,
                in("f") floats[0], in("h") i as u16, options(register_only),
            );
            ptx_asm!("ld.u32 %0, [%1];", out("=r") loaded, in("l") cell.as_ptr(), clobber("memory"));
        }
        let less = plus::<-4>(i as i32);
        [
            lane.into(),
            wide as f64,
            floats[1].into(),
            half.into(),
            double,
            loaded.into(),
            less.into(),
        ]
    };
    check_threads(line(1, 64, 0), device, |i| {
        let x = f64::from(i);
        [x % 32.0, x * f64::from(u32::MAX), x * 1.5, 65535.0 - x, -3.0, x + 7.0, x - 4.0]
    });
}
