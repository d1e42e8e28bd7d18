//! What a kernel prints is what the CPU would, whole, in order and in time.

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use warplift::*;

use crate::child;
use crate::harness::{line, stream, try_threads};

#[derive(Debug)]
#[expect(dead_code, reason = "the fields are printed")]
struct Point {
    x: f64,
    tags: [Option<char>; 2],
}

#[expect(clippy::print_literal, reason = "each form of argument is tried")]
fn every_macro(i: u32) -> u32 {
    let point = Point { x: f64::from(i) + 0.1, tags: [Some('é'), None] };
    print!("{i:+05} {:#x} {:*^9b}|{:?} ", i + 255, i + 5, "a\"\n");
    println!("{:.3} {:e} {} {point:?}", point.x as f32, point.x * 1e300, u128::MAX - u128::from(i));
    println!();
    print!("");
    eprint!("to {}", "error");
    eprintln!(" {point:#?}");
    dbg!();
    dbg!(i + 1, (i, "two")).0
}

#[test]
fn every_macro_prints_as_on_the_cpu() {
    let [device, host] = printed_by!(
        assert_eq!(try_threads(line(1, 1, 0), every_macro).unwrap(), [1]),
        assert_eq!(every_macro(0), 1),
    );
    assert!(host.output.contains("+0000") && host.error.contains("i + 1 = 1"));
    assert_eq!(device, host);
}

/// Misbehaves in the middle of its text.
struct Unruly(u32);

impl fmt::Display for Unruly {
    #[expect(clippy::print_in_format_impl, reason = "that is how it misbehaves")]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:-<70}", "start")?;
        match self.0 {
            0 => println!("inner"),
            1 => panic!("unprintable"),
            _ => return Err(fmt::Error),
        }
        f.write_str("end")
    }
}

#[test]
fn display_may_print_panic_or_fail_and_earlier_text_still_arrives() {
    let run = |how: u32| {
        let show = move |i| {
            println!("before");
            gpu_printf!("also {}\n", i);
            println!("{}", Unruly(how));
            i
        };
        eprint!("{:?}", try_threads(line(1, 1, 0), show));
    };
    let [prints, panics, fails] = printed_by!(run(0), run(1), run(2));
    assert_eq!(prints.output, format!("before\nalso 0\ninner\n{:-<70}end\n", "start"));
    assert_eq!(panics.output, "before\nalso 0\n");
    assert!(panics.error.contains("unprintable"), "{panics:?}");
    assert!(
        fails.error.contains("a formatting trait implementation returned an error"),
        "{fails:?}"
    );
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn print_lines(first: usize, lines: usize, width: usize) {
        let writer = first + thread::index_1d().get();
        (0..lines).for_each(|number| println!("{}", Line { writer, number, width }));
    }

    #[kernel]
    pub fn print_raw(x: f32) {
        gpu_printf!("{:.2f}\n", x);
    }
}

/// A line that says who wrote it, at both ends of some padding.
struct Line {
    writer: usize,
    number: usize,
    width: usize,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.writer, self.number)?;
        let padding = self.width + self.writer % 60;
        (0..padding / 10).try_for_each(|_| f.write_str("é€𝄞."))?;
        write!(f, "{:_>1$}", self.writer, padding % 10)
    }
}

/// How many lines each writer has in `text`, all of which must be whole and in their order.
fn count_lines(text: &str, writers: usize, width: usize) -> Vec<usize> {
    let mut counts = vec![0; writers];
    for line in text.lines() {
        let writer: usize = line.split(' ').next().unwrap().parse().unwrap();
        assert!(line == Line { writer, number: counts[writer], width }.to_string(), "{line:.200}");
        counts[writer] += 1;
    }
    counts
}

/// A stream and kernels that are never dropped, which would print whatever was left.
fn load(buffer: Option<usize>) -> ManuallyDrop<(Arc<CudaStream>, kernels::LoadedModule)> {
    let stream = stream();
    buffer.inspect(|&bytes| stream.context().set_print_buffer_size(bytes).unwrap());
    let module = kernels::load(stream.context()).unwrap();
    ManuallyDrop::new((stream, module))
}

#[test]
fn calls_stay_whole_and_in_order_among_threads_and_streams() {
    let [printed] = printed_by!({
        // The rounds wrap around the ring buffer several times.
        let (stream, module) = &*load(Some(256 << 10));
        let write = |first: usize| {
            let stream = stream.context().new_stream().unwrap();
            for round in 0..5 {
                module
                    .print_lines_checked(&stream, line(2, 40, 0), first + round * 80, 3, 30)
                    .unwrap();
                stream.synchronize().unwrap();
            }
        };
        std::thread::scope(|scope| {
            _ = [0, 400, 800].map(|first| scope.spawn(move || write(first)))
        });
    });
    assert_eq!(printed.error, "");
    assert_eq!(count_lines(&printed.output, 1200, 30), [3; 1200]);
}

#[test]
fn one_call_can_be_long() {
    let [printed] = printed_by!({
        let (stream, module) = &*load(None);
        module.print_lines_checked(stream, line(1, 2, 0), 0, 1, 100_000).unwrap();
        stream.synchronize().unwrap();
    });
    assert_eq!(count_lines(&printed.output, 2, 100_000), [1; 2]);
}

#[test]
fn a_full_buffer_is_reported_and_then_used_again() {
    let [printed] = printed_by!({
        let (stream, module) = &*load(Some(4096));
        let late = stream.context().set_print_buffer_size(1 << 20).unwrap_err();
        assert!(late.to_string().contains("before the kernels are loaded"));
        // One call that can't fit, then too many, then a few.
        for (writer, lines, width) in [(0, 1, 9000), (1, 100, 60), (2, 20, 60)] {
            module.print_lines_checked(stream, line(1, 1, 0), writer, lines, width).unwrap();
            stream.synchronize().unwrap();
        }
    });
    assert_eq!(count_lines(&printed.output, 3, 60), [0, 32, 20]);
    let notices: Vec<_> = printed.error.lines().collect();
    assert_eq!(notices.len(), 2, "{notices:?}");
    assert!(notices[0].contains("4096 bytes") && notices[0].contains("set_print_buffer_size"));
}

#[test]
fn every_kind_of_wait_prints() {
    let [printed] = printed_by!({
        let (stream, module) = &*load(None);
        let event = || stream.record_event(None).unwrap();
        let buffer = DeviceBuffer::from_host(stream, &[0_u8]).unwrap();
        let waits: [&dyn Fn(); 6] = [
            &|| stream.synchronize().unwrap(),
            &|| stream.context().synchronize().unwrap(),
            &|| stream.fork().unwrap().synchronize().unwrap(),
            &|| event().synchronize().unwrap(),
            &|| _ = std::iter::repeat(&event()).any(|event| event.query().unwrap()),
            &|| drop(buffer.to_host_vec(stream).unwrap()),
        ];
        for wait in waits {
            module.print_raw_checked(stream, line(1, 1, 0), 0.5).unwrap();
            print!("(");
            wait();
            print!(")");
        }
    });
    assert_eq!(printed.output, "(0.50\n)".repeat(6));
}

#[test]
fn the_test_harness_captures_it() {
    if child::part().is_some() {
        let (stream, module) = &*load(None);
        module.print_raw_checked(stream, line(1, 1, 0), 987.65).unwrap();
        return stream.synchronize().unwrap();
    }
    for (flag, shown) in [("--quiet", false), ("--show-output", true)] {
        let ran =
            child::command(test_name!(), 0).arg(flag).env_remove("RUST_TEST_NOCAPTURE").output();
        assert_eq!(String::from_utf8(ran.unwrap().stdout).unwrap().contains("987.65"), shown);
    }
}

#[test]
fn printing_numbers_needs_little_stack() {
    let stream = stream();
    let before = stream.context().stack_size().unwrap();
    try_threads(line(1, 1, 0), |i| println!("{i:>4}")).unwrap();
    let after = stream.context().stack_size().unwrap();
    assert!(after <= before.max(5 << 10), "each thread has {after} bytes");
}
