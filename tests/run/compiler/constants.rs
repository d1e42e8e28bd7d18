//! Constants are read-only globals, and statics keep their bytes and their pointers.

use std::hint::black_box;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use warplift::*;

use crate::harness::{line, same_as_cpu, stream};

const PAIR: (u8, u64) = (200, 0x0123_4567_89ab_cdef);
const WHOLE: &(u8, u64) = &PAIR;
const NESTED: &&[&u16] = &[&3, &4, &5].as_slice();
const TABLE: [f32; 256] = {
    let (mut table, mut i) = ([0.0; 256], 0);
    while i < 256 {
        table[i] = (i * i) as f32;
        i += 1;
    }
    table
};

// ptx run__compiler__constants__\w+: no \.local
// ptx run__compiler__constants__literal: 1 const_[0-9a-f]{16}
#[inline(never)]
fn literal() -> &'static u32 {
    &42
}

#[inline(never)]
fn field() -> &'static u64 {
    &WHOLE.1
}

#[inline(never)]
fn whole() -> &'static (u8, u64) {
    WHOLE
}

#[inline(never)]
fn option(some: bool) -> &'static Option<u32> {
    if some { &Some(9) } else { &None }
}

#[inline(never)]
fn raw() -> *const u64 {
    &PAIR.1
}

#[inline(never)]
fn nested() -> &'static &'static [&'static u16] {
    NESTED
}

static RECORD: (u64, u32) = (1, 2);
static INTERIOR: &u32 = &RECORD.1;

static LAUNCHES: AtomicU32 = AtomicU32::new(10);
static mut LAST: [u32; 2] = [5, 6];

#[cuda_module]
mod kernels {
    use super::*;

    // ptx constant_table: no \.local
    // ptx constant_table: 1 ld\.global\.nc\.b32
    #[kernel]
    pub fn constant_table(mut out: DisjointSlice<f32>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            *element = TABLE[index.get() % 256];
        }
    }

    // ptx constant_counter: some run__compiler__constants__LAUNCHES\b
    #[kernel]
    pub fn constant_counter() {
        // SAFETY: the launch has one thread.
        unsafe { LAST[1] = LAST[0] + LAUNCHES.fetch_add(1, Relaxed) };
    }
}

#[test]
fn promoted_references_outlive_their_helpers() {
    same_as_cpu(|i| {
        // SAFETY: it points to a constant.
        let raw = unsafe { *raw() };
        let some = option(i % 2 == 0).unwrap_or(1);
        [(*literal()).into(), *field(), raw, some.into(), (*nested()[i as usize % 3]).into()]
    });
}

#[test]
fn interior_pointers_compare_as_on_the_host() {
    same_as_cpu(|_| {
        let offset = std::ptr::from_ref(field()).addr() - std::ptr::from_ref(whole()).addr();
        let statics = std::ptr::eq(*black_box(&INTERIOR), &RECORD.1);
        [offset, std::ptr::eq(field(), &whole().1).into(), statics.into()]
    });
}

#[test]
fn a_table_is_indexed_where_it_lies() {
    let stream = stream();
    let mut out = DeviceBuffer::zeroed(&stream, 256).unwrap();
    let module = kernels::load(stream.context()).unwrap();
    module.constant_table_checked(&stream, line(1, 256, 0), &mut out).unwrap();
    assert_eq!(out.to_host_vec(&stream).unwrap(), TABLE);
}

#[test]
fn statics_persist_and_the_host_reads_and_writes_them() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let launch = || module.constant_counter_checked(&stream, line(1, 1, 0)).unwrap();
    let image = module.as_cuda_module();
    launch();
    launch();
    assert_eq!(image.read_global::<[u32; 2]>("constants::LAST").unwrap(), [5, 16]);
    // SAFETY: any two numbers are a valid value.
    unsafe { image.write_global("constants::LAST", &[100u32, 0]) }.unwrap();
    launch();
    assert_eq!(image.read_global::<[u32; 2]>("constants::LAST").unwrap(), [100, 112]);
}
