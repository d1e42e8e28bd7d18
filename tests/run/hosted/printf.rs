//! `gpu_printf!` and `gpu_assert!`.

use warplift::*;

use crate::harness::{line, try_threads};

#[derive(Clone, Copy)]
enum Level {
    High = 7,
}

fn every_form(zero: u32) -> [i32; 3] {
    let n = zero as i32 + 37;
    let x = f64::from(zero) + 1234.5678;
    let name = &"éclair"[zero as usize..];
    gpu_printf!("[{}] [{:6}] [{:-6}] [{:06}] [{:+}] [{: }] [{:.4d}]\n", n, n, n, -n, n, n, n);
    gpu_printf!("{:x} {:#X} {:#o} {:b} {:c} {:p} {:x}\n", n, 250u8, n, n, 'λ', 4096usize, -n);
    gpu_printf!("{:f} {:.2f} {:-9.1f}| {:e} {:.1E} {:f}\n", x, x as f32, x, x, -x, n);
    gpu_printf!("{:g} {:G} {:g} {:a} {:08f}\n", x, x * 1e9, x / 1e7, 1.5, f64::INFINITY);
    gpu_printf!("{} {} {:.1} {:+08.2} {:d}\n", 0.1f32 + zero as f32, 2.5, x, x, x);
    gpu_printf!("{} {} {} {} {}\n", n > 0, Level::High, u64::MAX, i128::MIN, name);
    gpu_printf!("[{:8s}] [{:-4.2s}] [{:*.*f}] [{:*}]\n", name, "xyz", 8, 1, x, -4, n);
    [gpu_printf!("{{100%}}"), gpu_printf!(" {}", 1,), gpu_printf!(" {:*}\n", 2, 3)]
}

#[test]
fn formats_as_c_does_on_the_device_and_the_host() {
    let [device, host] = printed_by!(
        assert_eq!(try_threads(line(1, 1, 0), every_form).unwrap(), [[0, 1, 2]]),
        assert_eq!(every_form(0), [0, 1, 2]),
    );
    let expected = "\
        [37] [    37] [37    ] [-00037] [+37] [ 37] [0037]\n\
        25 0XFA 045 100101 λ 0x1000 ffffffffffffffdb\n\
        1234.567800 1234.57 1234.6   | 1.234568e+03 -1.2E+03 37.000000\n\
        1234.57 1.23457E+12 0.000123457 0x1.8p+0      inf\n\
        0.1 2.5 1234.6 +1234.57 1234\n\
        1 7 18446744073709551615 -170141183460469231731687303715884105728 éclair\n\
        [  éclair] [xy  ] [  1234.6] [37  ]\n\
        {100%} 1  3\n";
    assert_eq!(device.output, expected);
    assert_eq!(device, host);
}

#[test]
fn an_assertion_with_a_message_has_its_own_code() {
    let run = |which: u32| {
        let check = move |i| {
            gpu_assert!(i != which);
            gpu_assert!(i + 10 != which, "plain {text}");
            gpu_assert!(i + 20 != which, "thread {} of {}", i, 4);
            i
        };
        print!("{:?}", try_threads(line(1, 4, 0), check));
    };
    let [bare, plain, formatted, none] = printed_by!(run(1), run(12), run(23), run(99));
    for (printed, code, message) in [
        (bare, "DriverError(719,", ":\nassertion failed: i != which)"),
        (plain, "DriverError(710,", ":\nplain {text})"),
        (formatted, "DriverError(710,", ":\nthread 3 of 4)"),
    ] {
        assert!(
            [code, message, file!()].iter().all(|part| printed.output.contains(part)),
            "{printed:?}"
        );
    }
    assert_eq!(none.output, "Ok([0, 1, 2, 3])");
}
