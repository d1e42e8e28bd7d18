//! Two addresses whose narrow signed indices differ by wrapping are both right.

use std::hint::black_box;

use crate::harness::same_as_cpu;

static TABLE: [u8; 256] = {
    let (mut table, mut at) = ([0; 256], 0);
    while at < table.len() {
        table[at] = at as u8;
        at += 1;
    }
    table
};

/// What lies at each of two offsets from the table's middle.
#[inline(always)]
fn around_the_middle(offsets: [i8; 2]) -> [u8; 2] {
    let middle = black_box(TABLE.as_ptr().wrapping_add(128));
    // SAFETY: the table reaches as far as an `i8` does on both sides.
    offsets.map(|offset| unsafe { middle.offset(offset.into()).read() })
}

#[test]
fn a_condition_and_its_opposite() {
    same_as_cpu(|i| around_the_middle([-i8::from(i % 7 < 3), -i8::from(i % 7 >= 3)]));
}

#[test]
fn a_byte_and_a_sum_that_wraps() {
    same_as_cpu(|i| around_the_middle([(i * 4) as i8, ((i * 4) as i8).wrapping_add(100)]));
}

#[test]
fn a_word_and_a_sum_that_wraps() {
    same_as_cpu(|i| {
        let (start, first) = (black_box(TABLE.as_ptr()), (i << 26) as i32);
        let ends = [first, first.wrapping_add(100), first.wrapping_add(i32::MAX), first ^ i32::MIN];
        black_box(ends.map(|end| start.wrapping_offset(end as isize)))
            .map(|end| end.addr().wrapping_sub(start.addr()))
    });
}
