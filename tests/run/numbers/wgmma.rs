//! `wgmma`, on every layout of shared memory.

use std::array::from_fn;
use std::hint::black_box;

use warplift::barrier::fence_proxy_async_shared_cta;
use warplift::wgmma::{self, *};
use warplift::{DynamicSharedArray, sync_threads};

use super::matrices::{self, B, Kind};
use crate::harness::{check_threads, line, stream};

/// Each matrix has 64 lines of this many bytes, which takes four `wgmma` steps along k.
const LINE_BYTES: u32 = 128;
const BYTES: u32 = 64 * LINE_BYTES;

/// A matrix in shared memory, in blocks that are `swizzle` bytes wide, or 16 with none.
#[derive(Clone, Copy)]
struct Stored {
    kind: Kind,
    /// 0 for `a`, and 1 for `b`.
    side: u32,
    swizzle: u32,
    is_transposed: bool,
}

impl Stored {
    fn width(self) -> u32 {
        self.swizzle.max(16)
    }

    /// Where a byte lies before it is swizzled.
    fn at(self, row: u32, byte: u32) -> u32 {
        self.side * BYTES + (byte / self.width() * 64 + row) * self.width() + byte % self.width()
    }

    /// # Safety
    /// The whole block must call it.
    #[inline(never)]
    unsafe fn fill(self, thread: u32) {
        let size = self.kind.bits() / 8;
        for index in (thread..BYTES).step_by(128) {
            let (row, byte) = (index / LINE_BYTES, index % LINE_BYTES);
            let (line, k) =
                if self.is_transposed { (byte / size, row) } else { (row, byte / size) };
            let bits = self.kind.encode(self.kind.value(self.side * B + line, k));
            let plain = self.at(row, byte);
            let swizzled = plain ^ (plain / 128 % (self.width() / 16) * 16);
            // SAFETY: each thread has its own bytes.
            unsafe { *memory(swizzled) = (bits >> (byte % size * 8)) as u8 };
        }
        // SAFETY: it only orders.
        unsafe { fence_proxy_async_shared_cta() };
        sync_threads();
    }

    fn descriptor(self, step: u32) -> u64 {
        let (block, eight) = (64 * self.width(), 8 * self.width());
        let start = if self.is_transposed { self.at(16 * step, 0) } else { self.at(0, 32 * step) };
        let (leading, stride) =
            if self.is_transposed && self.swizzle == 0 { (eight, block) } else { (block, eight) };
        // SAFETY: it is in shared memory.
        unsafe { make_smem_desc_swizzled(memory(start), leading, stride, self.swizzle) }
    }
}

fn memory(offset: u32) -> *mut u8 {
    DynamicSharedArray::<u8, 1024>::offset(offset as usize)
}

/// Checks that `multiply`, given the thread and the two matrices, gives twice their product.
#[track_caller]
fn check(
    kind: Kind,
    transposed: [bool; 2],
    multiply: impl Fn(u32, Stored, Stored) -> [[i32; 8]; 4] + Copy + Send,
) {
    if stream().context().compute_capability().unwrap() != (9, 0) {
        return println!("skipped: this needs sm_90a");
    }
    for swizzle in [0, 32, 64, 128] {
        let device = move |thread| {
            let [a, b] = [0, 1].map(|side| Stored {
                kind,
                side,
                swizzle,
                is_transposed: transposed[side as usize],
            });
            // SAFETY: the whole block calls it.
            [a, b].into_iter().for_each(|matrix| unsafe { matrix.fill(thread) });
            multiply(thread, a, b)
        };
        let sum = |(row, column): (usize, usize)| {
            let term = |k| kind.value(row as u32, k) * kind.value(B + column as u32, k);
            2 * (0..8 * LINE_BYTES / kind.bits()).map(term).sum::<i32>()
        };
        let host = |thread| from_fn(|i| from_fn(|j| sum(acc_coords(thread as usize, i, j))));
        check_threads(line(1, 128, 2 * BYTES), device, host);
    }
}

/// Runs the four steps with one in flight. Their count is hidden, so that the accumulators pass
/// through a loop's phi nodes, and the optimiser is tempted to move the doubling above the wait.
#[inline(always)]
fn pipeline<S: Copy + Default>(
    double: impl Fn(S) -> i32,
    step: impl Fn(&mut [[S; 8]; 4], u32),
) -> [[i32; 8]; 4] {
    let mut acc = [[S::default(); 8]; 4];
    for index in 0..black_box(4) {
        wgmma_fence();
        step(&mut acc, index);
        wgmma_commit_group();
        wgmma_wait_group::<1>();
    }
    wgmma_wait_group::<0>();
    acc.map(|row| row.map(&double))
}

macro_rules! stored {
    ($($test:ident: $kind:ident, $a:literal, $b:literal;)*) => {$(
        #[test]
        fn $test() {
            check(matrices::$kind, [$a, $b], |_, a, b| {
                // SAFETY: the whole group calls it, on matrices that it has filled.
                pipeline(|sum| (sum + sum) as _, |acc, step| unsafe {
                    wgmma_mma::<wgmma::$kind, $a, $b, _>(acc, a.descriptor(step), b.descriptor(step), true)
                })
            });
        }
    )*};
}

stored! {
    bf16_along_k: Bf16, false, false;
    f16_transposed: F16, true, true;
    tf32_along_k: Tf32, false, false;
    s8_along_k: S8, false, false;
}

#[test]
fn from_registers_into_accumulators_on_the_stack() {
    check(Kind::Bf16, [false, true], |thread, a, b| {
        let mut acc = [[f32::NAN; 8]; 4];
        for step in 0..4 {
            let at = |row, k| 2 * a.kind.value(thread / 32 * 16 + row, 16 * step + k);
            let (held, acc) = (a.kind.fragment(thread % 32, 2, at), black_box(&mut acc));
            wgmma_fence();
            // SAFETY: the whole group calls it, and waits before `held` changes.
            unsafe {
                wgmma_mma_from_registers::<Bf16, true, _>(acc, held, b.descriptor(step), step > 0)
            };
            wgmma_commit_group();
            wgmma_wait_group::<0>();
        }
        acc.map(|row| row.map(|sum| sum as i32))
    });
}
