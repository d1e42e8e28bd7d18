//! A kernel's panic has the CPU's message, and costs almost nothing until it happens.

use std::cell::RefCell;
use std::fmt;
use std::hint::black_box;

use warplift::*;

use crate::harness::{line, panics_as_cpu, stream, try_threads};

#[derive(Debug, PartialEq)]
enum Shape {
    Dot,
    Line(u32, i8),
    Box { width: f32, label: Label },
}

#[derive(Debug, PartialEq)]
struct Label(char);

fn shape(i: u32) -> Shape {
    match i % 3 {
        0 => Shape::Dot,
        1 => Shape::Line(i, -3),
        _ => Shape::Box { width: i as f32, label: Label('\n') },
    }
}

/// Formats into a second writer while the panic's message is being formatted.
struct Counted(u32);

impl fmt::Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        struct Length(usize);
        impl fmt::Write for Length {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.0 += text.len();
                Ok(())
            }
        }
        let mut length = Length(0);
        fmt::write(&mut length, format_args!("{:04}", self.0))?;
        write!(f, "{} has {} digits", self.0, length.0)
    }
}

#[inline(never)]
#[track_caller]
fn blames_its_caller(i: u32) -> u32 {
    assert!(i < 5, "too large");
    i
}

#[inline(never)]
fn in_a_call(i: u32) -> u32 {
    [1, 2, 3][i as usize]
}

cases! { panics_as_cpu:
    bounds_check: |i| [1, 2, 3][i as usize];
    bounds_check_in_a_call: in_a_call;
    slice_range: |i| [1, 2, 3][1..i as usize][0];
    copy_lengths: |i| { let mut to = [0; 3]; to.copy_from_slice(&[i; 9][..i as usize % 10]); to[0] };
    string_boundary: |i| "aé"[..i as usize - 35].len() as u32;
    division_by_zero: |i| 100 / (i - 37);
    literal: |_| panic!("plain {{text}}");
    unwrap_of_none: |i| i.checked_sub(100).unwrap();
    expect_of_none: |i| i.checked_sub(100).expect("large enough");
    unwrap_of_an_error: |i| u8::try_from(i * 100).unwrap().into();
    assertion: |i| { assert!(i < 10); i };
    unequal_numbers: |i| { assert_eq!(i, 5, "at {}", i + 1); i };
    unequal_enums: |i| { assert_eq!(Some(shape(i)), Some(shape(i + 1))); i };
    unreachable_code: |i| unreachable!("{i}");
    borrowed_twice: |i| { let cell = RefCell::new(i); let _held = cell.borrow(); *cell.borrow_mut() };
    tracked_caller: |i| blames_its_caller(i) + 1;
    location_in_memory: |i| black_box(blames_its_caller as fn(u32) -> u32)(i);
    integers: |i| panic!("{:+05} {:#x} {:<4}|{:*^9b} {:o} {:X?} {:e}", i, -(i as i8), i as u16, i, i, [i], i * 100);
    wide_integers: |i| panic!("{} {} {:x}", u128::MAX - u128::from(i), i128::MIN + i128::from(i), -i128::from(i));
    floats: |i| panic!("{} {:?} {:8.3} {:E} {}", i as f32 / 7.0, f64::from(i), -(i as f32), 1e9 * f64::from(i), f32::NAN);
    counts_from_arguments: |i| panic!("[{0:1$.2$}] [{0}]", i as f32, i as usize - 27, i as usize % 5);
    text: |i| panic!("{:>6} {:?} {:?} {:.2} {}", i > 3, "a\"\n", char::from(i as u8), &"xyz"[..i as usize % 34], 'é');
    pretty: |i| panic!("{:#?}", shape(i + 1));
    own_writer: |i| panic!("{}", Counted(i));
    trait_object: |i| panic!("{}", *black_box(&(&Counted(i) as &dyn fmt::Display)));
    any_payload: |i| std::panic::panic_any(i);
}

#[cuda_module]
mod kernels {
    use super::*;

    // Nothing here formats on the device, so there is no stack frame.
    // ptx panic_cheap: no \.local|core__fmt|prototype
    // sass panic_cheap: no STL|LDL|\bR(3[2-9]|[4-9][0-9]|[0-9]{3})\b
    #[kernel]
    pub fn panic_cheap(input: &[u32], scale: f32, mut out: DisjointSlice<u8>) {
        let Some((element, index)) = out.get_mut_indexed() else { return };
        let x = input[index.get()];
        assert!(scale > 0.0, "the scale is {scale:.2} at {}", index.get());
        assert_eq!(x % 2, 0, "{x:#x} is odd");
        assert_ne!(x.checked_sub(7), Some(3));
        assert!(shape(x) != Shape::Dot, "{:?}", shape(x + 1));
        let first = input[1..].first().expect("two inputs");
        *element = u8::try_from(x / first).unwrap();
    }

    // ptx panic_unchecked: no out_of_bounds
    #[kernel(unchecked_indexing)]
    pub fn panic_unchecked(input: &[u32], mut out: DisjointSlice<u32>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            *element = input[index.get()];
        }
    }
}

#[test]
fn a_kernel_that_could_panic_gives_its_answer() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let input = DeviceBuffer::from_host(&stream, &[8, 2, 20]).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, 3).unwrap();
    module.panic_cheap_checked(&stream, line(1, 32, 0), &input, 1.0, &mut out).unwrap();
    assert_eq!(out.to_host_vec(&stream).unwrap(), [4, 1, 10]);
}

#[test]
fn many_threads_give_one_whole_report_in_both_forms() {
    let error = try_threads(line(8, 128, 0), |i| -> u32 { panic!("<{i}:{i}>") }).unwrap_err();
    for report in [format!("{error}"), format!("{error:?}")] {
        let whole = |i: u32| {
            let place = format!("block ({}, 0, 0), thread ({}, 0, 0)", i / 128, i % 128);
            report.contains(&format!("<{i}:{i}>")) && report.contains(&place)
        };
        assert!((0..1024).any(whole) && report.contains(file!()), "{report}");
    }
}

#[test]
fn a_long_message_says_that_it_was_cut() {
    let long = |i: u32| -> u32 { panic!("{:?}", black_box([i + 7; 2000])) };
    let report = try_threads(line(1, 1, 0), long).unwrap_err().to_string();
    assert!(report.contains("[7, 7, 7, ") && report.contains("cut"), "{report}");
}

#[test]
fn a_panic_while_formatting_keeps_the_first_place() {
    struct Fragile(u32);
    impl fmt::Display for Fragile {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            [1][self.0 as usize].fmt(f)
        }
    }
    let (fails, place) = (|i: u32| -> u32 { panic!("before {}", Fragile(i + 1)) }, line!());
    let report = try_threads(line(1, 1, 0), fails).unwrap_err().to_string();
    assert!(
        report.contains("before ") && report.contains(&format!("panics.rs:{place}")),
        "{report}"
    );
}

#[test]
fn a_kernel_can_read_its_own_location() {
    crate::harness::same_as_cpu(|_| {
        let here = black_box(std::panic::Location::caller());
        [here.line(), here.column(), here.file().len() as u32]
    });
}
