//! The SSE and SSE2 instructions that LLVM has no portable form of, lane by lane.
//!
//! Every x86-64 processor has them, so crates use them without asking.

// Not `libm`, whose square root is the very assembly that these rows stand for.
use crate::maths::exact;

use super::x86::{Cpu, instructions};

/// A row gives its operands as values of any plain type, and its result replaces the first.
macro_rules! functions {
    ($($($name:expr),+ => |$($arg:ident: $ty:ty),*| $result:expr;)*) => {
        instructions! {$(
            $($name),+ => |cpu, a, b, c| {
                let [$($arg,)* ..] = [a, b, c];
                $(let $arg: $ty = cpu.read($arg);)*
                cpu.write(a, $result);
            };
        )*}
    };
}

/// As `array::from_fn`, with no loop that the optimiser would first have to unroll.
macro_rules! lanes {
    (2, $($f:tt)*) => { lanes!([0 1], $($f)*) };
    (4, $($f:tt)*) => { lanes!([0 1 2 3], $($f)*) };
    (8, $($f:tt)*) => { lanes!([0 1 2 3 4 5 6 7], $($f)*) };
    (16, $($f:tt)*) => { lanes!([0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15], $($f)*) };
    ([$($lane:literal)*], |$i:ident| $value:expr) => {
        [$({
            let $i: usize = $lane;
            $value
        }),*]
    };
}

#[inline(always)]
fn with_first<T, const N: usize>(mut lanes: [T; N], first: T) -> [T; N] {
    lanes[0] = first;
    lanes
}

/// One of the eight comparisons that an immediate names. The last four deny the first four.
#[inline(always)]
fn compare<T: PartialOrd>(x: T, y: T, predicate: u64) -> bool {
    let holds = match predicate & 3 {
        0 => x == y,
        1 => x < y,
        2 => x <= y,
        _ => x.partial_cmp(&y).is_none(),
    };
    holds != (predicate & 4 != 0)
}

/// A whole float as an integer. Out of range, and for a NaN, x86 gives the least integer.
macro_rules! integer {
    ($x:expr, $float:ty => $int:ty) => {{
        let x = $x;
        let least = <$int>::MIN as $float;
        if x >= least && x < -least { x as $int } else { <$int>::MIN }
    }};
}

macro_rules! floats {
    ($($set:literal $all:literal $one:literal: [$float:ty; $n:tt], $mask:ty, $rint:path;)*) => {$(
        // The second operand wins unless the first is strictly better, as it never is with a NaN.
        floats!(@pick $set $all $one [$float; $n], "min" <, "max" >);
        floats!(@order $set $one [$float; $n], "eq" ==, "neq" !=, "lt" <, "le" <=, "gt" >, "ge" >=);
        floats!(@convert $set $one [$float; $n], "cvt" $rint, "cvtt" core::convert::identity);
        functions! {
            concat!($set, ".cmp.", $all) => |a: [$float; $n], b: [$float; $n], how: u64|
                lanes!($n, |i| -<$mask>::from(compare(a[i], b[i], how)));
            concat!($set, ".cmp.", $one) => |a: [$float; $n], b: [$float; $n], how: u64|
                with_first(a, bytemuck::cast(-<$mask>::from(compare(a[0], b[0], how))));
        }
    )*};
    (@pick $set:literal $all:literal $one:literal $ty:tt, $($name:literal $better:tt),*) => {$(
        floats!(@better $set $all $one $ty, $name $better);
    )*};
    (@better $set:literal $all:literal $one:literal [$float:ty; $n:tt], $name:literal $better:tt) => {
        functions! {
            concat!($set, ".", $name, ".", $all) => |a: [$float; $n], b: [$float; $n]|
                lanes!($n, |i| if a[i] $better b[i] { a[i] } else { b[i] });
            concat!($set, ".", $name, ".", $one) => |a: [$float; $n], b: [$float; $n]|
                with_first(a, if a[0] $better b[0] { a[0] } else { b[0] });
        }
    };
    (@order $set:literal $one:literal [$float:ty; $n:tt], $($name:literal $holds:tt),*) => {
        functions! {$(
            concat!($set, ".comi", $name, ".", $one), concat!($set, ".ucomi", $name, ".", $one)
                => |a: $float, b: $float| u64::from(a $holds b);
        )*}
    };
    (@convert $set:literal $one:literal [$float:ty; $n:tt], $($name:literal $round:path),*) => {
        functions! {$(
            concat!($set, ".", $name, $one, "2si")
                => |a: $float| i64::from(integer!($round(a), $float => i32));
            concat!($set, ".", $name, $one, "2si64") => |a: $float| integer!($round(a), $float => i64);
        )*}
    };
}

floats! {
    "sse" "ps" "ss": [f32; 4], i32, exact::rintf;
    "sse2" "pd" "sd": [f64; 2], i64, exact::rint;
}

functions! {
    // Processors differ in these, and promise 12 bits.
    "sse.rcp.ps" => |a: [f32; 4]| lanes!(4, |i| 1.0 / a[i]);
    "sse.rcp.ss" => |a: [f32; 4]| with_first(a, 1.0 / a[0]);
    "sse.rsqrt.ps" => |a: [f32; 4]| lanes!(4, |i| 1.0 / exact::sqrtf(a[i]));
    "sse.rsqrt.ss" => |a: [f32; 4]| with_first(a, 1.0 / exact::sqrtf(a[0]));

    "sse2.cvtps2dq" => |a: [f32; 4]| lanes!(4, |i| integer!(exact::rintf(a[i]), f32 => i32));
    "sse2.cvttps2dq" => |a: [f32; 4]| lanes!(4, |i| integer!(a[i], f32 => i32));
    "sse2.cvtpd2dq" => |a: [f64; 2]|
        [integer!(exact::rint(a[0]), f64 => i32), integer!(exact::rint(a[1]), f64 => i32), 0, 0];
    "sse2.cvttpd2dq" => |a: [f64; 2]| [integer!(a[0], f64 => i32), integer!(a[1], f64 => i32), 0, 0];
    "sse2.cvtsd2ss" => |a: [f32; 4], b: f64| with_first(a, b as f32);

    "sse2.pmadd.wd" => |a: [i16; 8], b: [i16; 8]| {
        let product = |i: usize| i32::from(a[i]).wrapping_mul(b[i].into());
        lanes!(4, |i| product(2 * i).wrapping_add(product(2 * i + 1)))
    };
    "sse2.psad.bw" => |a: [u8; 16], b: [u8; 16]| {
        let sum = |half: usize| lanes!(8, |i| u32::from(a[8 * half + i].abs_diff(b[8 * half + i])));
        lanes!(2, |half| u64::from(sum(half).into_iter().fold(0, u32::wrapping_add)))
    };
    "ssse3.pshuf.b.128" => |a: [u8; 16], b: [u8; 16]| {
        let all = u128::from_le_bytes(a);
        lanes!(16, |i| if b[i] < 128 { all.wrapping_shr(u32::from(b[i]) << 3) as u8 } else { 0 })
    };

    "sqrtss" => |a: [f32; 4], b: f32| with_first(a, exact::sqrtf(b));
    "sqrtsd" => |a: [f64; 2], b: f64| with_first(a, exact::sqrt(b));

    // Constant-time code writes these in assembly, to hide them from the optimiser.
    "pand" => |a: [u64; 2], b: [u64; 2]| lanes!(2, |i| a[i] & b[i]);
    "por" => |a: [u64; 2], b: [u64; 2]| lanes!(2, |i| a[i] | b[i]);
    "pxor" => |a: [u64; 2], b: [u64; 2]| lanes!(2, |i| a[i] ^ b[i]);
    "pcmpeqb" => |a: [u8; 16], b: [u8; 16]| lanes!(16, |i| -i8::from(a[i] == b[i]));
    "pmovmskb" => |_a: u64, b: [u8; 16]|
        lanes!(16, |i| u64::from(b[i] >> 7) << i).into_iter().fold(0, |all, bit| all | bit);
}

/// The count is the low 64 bits of a vector, and a large one shifts everything out.
macro_rules! shifts {
    ($($name:literal: [$lane:ty; $n:tt], $shift:ident;)*) => {
        functions! {$(
            $name => |a: [$lane; $n], count: u64| lanes!($n, |i| a[i].$shift(count.min(64) as u32));
        )*}
    };
}

shifts! {
    "sse2.psll.w": [u16; 8], unbounded_shl;
    "sse2.psll.d": [u32; 4], unbounded_shl;
    "sse2.psll.q": [u64; 2], unbounded_shl;
    "sse2.psrl.w": [u16; 8], unbounded_shr;
    "sse2.psrl.d": [u32; 4], unbounded_shr;
    "sse2.psrl.q": [u64; 2], unbounded_shr;
    "sse2.psra.w": [i16; 8], unbounded_shr;
    "sse2.psra.d": [i32; 4], unbounded_shr;
}

macro_rules! packs {
    ($($name:literal: [$wide:ty; $half:literal] => [$narrow:ty; $n:tt];)*) => {
        functions! {$(
            $name => |a: [$wide; $half], b: [$wide; $half]| lanes!($n, |i| {
                let lane = if i < $half { a } else { b }[i % $half];
                lane.max(<$narrow>::MIN.into()).min(<$narrow>::MAX.into()) as $narrow
            });
        )*}
    };
}

packs! {
    "sse2.packsswb.128": [i16; 8] => [i8; 16];
    "sse2.packuswb.128": [i16; 8] => [u8; 16];
    "sse2.packssdw.128": [i32; 4] => [i16; 8];
}
