//! The inline attributes mean what they say.

use warplift::*;

use crate::harness::{line, stream};

// It keeps its signature, though every call passes the same second argument and ignores the third.
// ptx run__compiler__inlining__never: 3 \.param \.b32 \S+_param_
// ptx run__compiler__inlining__never: 1 fma\.rn
#[inline(never)]
fn never(x: f32, factor: f32, _unused: u32) -> f32 {
    x * factor + 1.0
}

#[inline(never)]
fn always_four() -> u32 {
    4
}

struct Counter(u32);

impl Counter {
    #[inline(never)]
    fn next(&self) -> u32 {
        self.0 + 1
    }
}

/// Repeats a statement 1,024 times, which is past any threshold of the inliner's.
macro_rules! huge {
    ($x:ident) => { huge!($x, x x x x x x x x x x) };
    ($x:ident,) => { $x = ($x ^ $x >> 3).wrapping_mul(0x9e37_79b1) };
    ($x:ident, $first:tt $($rest:tt)*) => { huge!($x, $($rest)*); huge!($x, $($rest)*) };
}

#[inline(always)]
fn huge_always(mut x: u32) -> u32 {
    huge!(x);
    x
}

#[inline]
fn huge_hinted(mut x: u32) -> u32 {
    huge!(x);
    x
}

#[inline]
fn small_hinted(x: u32) -> u32 {
    x + 3
}

#[device]
fn times<const N: u32>(x: u32) -> u32 {
    x.wrapping_mul(N * 1000 + 1)
}

#[inline(never)]
#[device]
fn outside<const N: u32>(x: u32) -> u32 {
    x + N
}

#[device]
#[inline(never)]
fn inside<const N: u32>(x: u32) -> u32 {
    x * N
}

fn mixed(i: u32) -> u32 {
    let twice = (never(i as f32, 2.0, 0) + never(1.0, 2.0, 0)) as u32;
    let closure = identity(
        #[inline(never)]
        |x: u32| x ^ i,
    );
    twice + always_four() + Counter(i).next() + closure(9) + small_hinted(i)
}

fn identity<F>(f: F) -> F {
    f
}

#[cuda_module]
mod kernels {
    use super::*;

    // ptx inline_never: 2 call.*inlining__never,
    // ptx inline_never: 1 call.*inlining__always_four,
    // ptx inline_never: 1 call.*Counter.*next
    // ptx inline_never: 1 call.*mixed.*closure
    // ptx inline_never: no small_hinted
    #[kernel]
    pub fn inline_never(mut out: DisjointSlice<u32>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            *element = mixed(index.get() as u32);
        }
    }

    // ptx inline_huge: no call.*huge_always
    // ptx inline_huge: 2 call.*huge_hinted
    #[kernel]
    pub fn inline_huge(mut out: DisjointSlice<u32>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            *element = huge_hinted(huge_hinted(huge_always(index.get() as u32)));
        }
    }

    // ptx inline_generic: 1 \b4001\b
    // ptx inline_generic: 1 \b8001\b
    // ptx inline_generic: no call.*times
    // ptx inline_generic: 2 call.*(outside|inside)_3_
    #[kernel]
    pub fn inline_generic(mut out: DisjointSlice<[u32; 4]>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            let i = index.get() as u32;
            *element = [times::<4>(i), times::<8>(i), outside::<3>(i), inside::<3>(i)];
        }
    }
}

#[test]
fn results_do_not_depend_on_inlining() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let config = line(1, 32, 0);
    let mut out = DeviceBuffer::zeroed(&stream, 32).unwrap();
    module.inline_never_checked(&stream, config, &mut out).unwrap();
    assert_eq!(out.to_host_vec(&stream).unwrap(), (0..32).map(mixed).collect::<Vec<_>>());
    module.inline_huge_checked(&stream, config, &mut out).unwrap();
    let thrice = |i| huge_hinted(huge_hinted(huge_hinted(i)));
    assert_eq!(out.to_host_vec(&stream).unwrap(), (0..32).map(thrice).collect::<Vec<_>>());
}

#[test]
fn const_arguments_give_distinct_instances() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, 3).unwrap();
    module.inline_generic_checked(&stream, line(1, 3, 0), &mut out).unwrap();
    assert_eq!(out.to_host_vec(&stream).unwrap()[2], [8002, 16002, 5, 6]);
}
